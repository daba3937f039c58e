"""Whether a policy file acts as the policy does, on the steps that the policy really meets."""

from typing import NamedTuple

import numpy as np
import torch

from marlctl.export.formats import Runner
from marlctl.export.standalone import Standalone
from marlctl.playing.playback import greedy_lane
from marlctl.playing.trained import Trained
from marlctl_shared.envs import make_team_env
from marlctl_shared.envs.labels import ENGINE_NAMES
from marlctl_shared.errors import RunError

TEAMS, STEPS_EACH = 8, 125
TOLERANCE = 1e-3
MOST_TIES = 2
"""The two round differently, so either may win where two discrete actions are all but equal in value."""


class Agreement(NamedTuple):
    matched: int
    compared: int
    engine: str

    def __str__(self) -> str:
        counts = f"{self.matched:,} of {self.compared:,} steps"
        return f"Its actions match the policy's on {counts} in the {ENGINE_NAMES[self.engine]}."


def check(run_file: Runner, trained: Trained, standalone: Standalone) -> Agreement:
    """The file keeps its own memory, so a team that strays is left out until its next episode."""
    settings, is_continuous = trained.config.env, trained.policy.spec.continuous
    env = make_team_env(settings, evaluation=True, most_teams=TEAMS)
    run_file(*standalone.blank_inputs(1))
    memory, in_step = standalone.blank_inputs(TEAMS)[2], np.ones(TEAMS, bool)
    matched = compared = 0
    for seen, teams, decision in greedy_lane(trained, env, trained.config.seed, TEAMS, STEPS_EACH).play():
        if not decision:
            memory[teams], in_step[teams] = 0, True
            continue
        actions, memory = run_file(seen.obs, seen.action_mask, memory)
        expected = standalone.action_spaces(torch.from_numpy(decision["actions"])).numpy()
        is_same = np.isclose(actions, expected, TOLERANCE * is_continuous, TOLERANCE)
        compared += int(in_step.sum())
        in_step &= is_same.reshape(TEAMS, -1).all(axis=1)
        matched += int(in_step.sum())
    if compared - matched > (0 if is_continuous else MOST_TIES):
        raise RunError(
            f"the exported policy acted differently from the original on {compared - matched:,} of "
            f"{compared:,} steps, so nothing was written"
        )
    return Agreement(matched, compared, settings.engine)
