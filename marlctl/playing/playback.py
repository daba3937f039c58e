"""Playing a trained policy greedily in this process."""

import sys
from collections.abc import Sequence
from pathlib import Path

import torch

from marlctl.playing.trained import Trained, open_trained
from marlctl_shared.envs.base import TeamEnv
from marlctl_shared.envs.guarded import Guarded
from marlctl_shared.errors import InputError
from marlctl_shared.lane import Lane
from marlctl_shared.protocol import Role, Ticket
from marlctl_shared.run_folder import RunFolder


def open_without_game(run_dir: Path, checkpoint: str, assignments: Sequence[str], done: str) -> Trained:
    """`done` says what happens to the policy, such as "drawn"."""
    torch.set_num_threads(1)
    env = RunFolder(run_dir).read_config().env
    trained = open_trained(run_dir, checkpoint, "embedded" if env.engine == "sc2" else None, assignments)
    if trained.config.env.engine == "sc2":
        raise InputError(f"a battle can only be {done} on the embedded simulator, not on StarCraft II")
    if env.engine == "sc2":
        print(
            f"note: this policy was trained on StarCraft II, but can only be {done} on the embedded "
            "simulator, where battles go differently",
            file=sys.stderr,
        )
    return trained


def greedy_lane(trained: Trained, env: TeamEnv, seed: int, teams: int = 1, steps: int = 0) -> Lane:
    """One episode for each team or, given `steps`, that many steps across episodes."""
    ticket = Ticket(Role.EVALUATOR, 0, 0, teams, steps, version=0, exploration=0.0, seed=seed)
    return Lane(Guarded(env, trained.config.env), trained.policy, ticket, saved={})
