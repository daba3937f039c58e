"""A trained policy that plays a PettingZoo environment's dicts."""

import os
from collections.abc import Hashable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pettingzoo import ParallelEnv  # type: ignore[import-untyped]

from marlctl.parallel_env import TeamAsParallelEnv
from marlctl.playing.trained import Trained, open_trained
from marlctl_shared.envs import make_team_env, pettingzoo_source
from marlctl_shared.envs.base import blank_time_step
from marlctl_shared.envs.pettingzoo.actions import action_converters
from marlctl_shared.envs.pettingzoo.observations import Observations, find_mask
from marlctl_shared.errors import InputError

ByAgent = Mapping[Any, Any]


def load_policy(run_dir: str | os.PathLike[str], checkpoint: str | int = "last") -> "TeamPolicy":
    """`checkpoint` is "last", "best" or a kept step."""
    return TeamPolicy(open_trained(Path(run_dir).expanduser(), str(checkpoint)))


class TeamPolicy:
    """Acts greedily for a whole team, in one episode at a time."""

    def __init__(self, trained: Trained) -> None:
        self.config, self.network, self.env_steps = trained
        env = self.make_env()
        with closing(env):
            self.agents: list[Hashable] = list(env.possible_agents)
            self._readers = Observations(
                {agent: env.observation_space(agent) for agent in self.agents}
            ).readers
            self._converters = action_converters({agent: env.action_space(agent) for agent in self.agents})
        self._rows = {agent: row for row, agent in enumerate(self.agents)}
        self.reset()

    def make_env(self) -> ParallelEnv:
        """The run's task, with the settings that its evaluations had."""
        settings = self.config.env
        if settings.is_users_own:
            return pettingzoo_source(settings).build()
        return TeamAsParallelEnv(make_team_env(settings, evaluation=True), settings.task)

    @torch.inference_mode()
    def reset(self) -> None:
        """Forget the episode so far. Call it with each reset of the environment."""
        self._memory = self.network.blank_memory(1)
        self._act = self.network.player(0.0, np.random.default_rng(0))

    @torch.inference_mode()
    def act(self, observations: ByAgent, infos: ByAgent | None = None) -> dict[Any, Any]:
        """An action for each agent in `observations`. `infos` is needed only if it holds the action masks."""
        if not isinstance(observations, Mapping):
            raise InputError(
                f"act() takes a dict of observations by agent, not {type(observations).__name__}"
            )
        spec = self.network.spec
        seen = blank_time_step(spec, 1)
        seen.action_mask[0, :, 0] = not spec.continuous  # an absent agent sees zeros, and has no choice
        for agent, observation in observations.items():
            if (row := self._rows.get(agent)) is None:
                raise InputError(f"the policy's agents are {self.agents}, and {agent!r} is not among them")
            self._readers[row].write(observation, seen.obs[0, row], spec.obs_image)
            size = self._converters[row].size
            mask = None if spec.continuous else find_mask(agent, size, observation, (infos or {}).get(agent))
            # Some environments mask everything for an agent that has left.
            seen.action_mask[0, row, :size] = mask if mask is not None and mask.any() else True
        if not np.isfinite(seen.obs).all():
            raise InputError("an observation holds NaN or infinity")
        actions = self._act(seen.obs, seen.action_mask, self._memory)["actions"][0]
        return {a: self._converters[self._rows[a]].convert(actions[self._rows[a]]) for a in observations}

    def __repr__(self) -> str:
        return f"<{self.config.algo} policy for {self.config.env.task}, after {self.env_steps:,} steps>"
