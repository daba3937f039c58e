"""A PettingZoo ParallelEnv behind the `SingleEnv` interface."""

import logging
from collections.abc import Hashable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from marlctl_shared.envs.base import EnvSpec, TimeStep, blank_time_step
from marlctl_shared.envs.pettingzoo.actions import BoxActions, action_converters
from marlctl_shared.envs.pettingzoo.observations import Observations, find_mask, state_reader
from marlctl_shared.envs.pettingzoo.source import Source
from marlctl_shared.errors import InputError, NotFinite
from marlctl_shared.users_code import users_code

log = logging.getLogger(__name__)

ByAgent = Mapping[Hashable, Any]

_SEEDS = 2**31  # what numpy.random.seed and a C int both take
_LARGEST_REWARD = float(np.finfo(np.float32).max)
_RESET_RESULT = ("observations", "infos")
_STEP_RESULT = ("observations", "rewards", "terminations", "truncations", "infos")


class ParallelAdapter:
    """Each of `possible_agents` has a row. While one is absent it sees zeros and has no choice to make."""

    def __init__(self, source: Source) -> None:
        self._source, self.env = source, source.build()
        try:
            self._read_spaces()
        except Exception:
            self.close()
            raise
        self._view = TimeStep(*(array[0, ...] for array in blank_time_step(self.spec, 1)))
        self._exists = np.arange(self.spec.n_actions) < np.array([[each.size] for each in self.converters])
        self._present: list[Hashable] = []
        self._steps = 0
        self.was_cut = False
        """Whether it was `episode_limit`, and not the environment, that ended the episode."""

    def reset(self, seed: int) -> TimeStep:
        observations, infos = _unpack("reset", self.env.reset(seed=seed % _SEEDS), _RESET_RESULT)
        self._present, self._steps, self.was_cut = list(getattr(self.env, "agents", ())), 0, False
        if not self._present:
            raise InputError("reset() must list the agents that play in env.agents, and it listed none")
        view = self._view
        view.reward[...] = view.terminated[...] = view.truncated[...] = 0
        return self._show(self._present, observations, infos)

    def step(self, actions: np.ndarray) -> TimeStep:
        acted, view, rows = self._present, self._view, self._rows
        result = self.env.step({a: self.converters[rows[a]].convert(actions[rows[a]]) for a in acted})
        observations, rewards, terminations, truncations, infos = _unpack("step", result, _STEP_RESULT)
        self._steps += 1
        view.reward[...] = self._team_reward(acted, rewards)
        self._present = shown = self._who_stays(acted, terminations, truncations)
        if not self._present:
            # The value of an agent that was only truncated goes on, and with it the team's.
            cut_short = [agent for agent in acted if not terminations.get(agent)]
            view.terminated[...], view.truncated[...] = not cut_short, bool(cut_short)
            shown = cut_short or [agent for agent in acted if agent in observations]
        elif self._steps >= self.spec.episode_limit:
            view.truncated[...] = self.was_cut = True
            _log_first_cut(self.spec.episode_limit)
        return self._show(shown, observations, infos)

    def scores(self) -> dict[str, float]:
        return {}

    def close(self) -> None:
        with suppress(Exception):
            self.env.close()

    def _read_spaces(self) -> None:
        env, agents = self.env, list(self.env.possible_agents)
        self._rows = {agent: row for row, agent in enumerate(agents)}
        if not agents or len(self._rows) < len(agents):
            raise InputError(f"possible_agents must name each agent once, and it is {agents}")
        with users_code("reset(seed=0)"):  # only then can state() be tried
            env.reset(seed=0)
        with users_code("observation_space(agent)"):
            self.observations = Observations({agent: env.observation_space(agent) for agent in agents})
        with users_code("action_space(agent)"):
            self.converters = action_converters({agent: env.action_space(agent) for agent in agents})
        with users_code("state()"):
            self.state = state_reader(env)
        self.spec = EnvSpec(
            n_agents=len(agents),
            obs_size=self.observations.size,
            state_size=self.state.size if self.state else len(agents) * self.observations.size,
            n_actions=max(converter.size for converter in self.converters),
            episode_limit=self._source.episode_limit,
            continuous=isinstance(self.converters[0], BoxActions),
            obs_image=self.observations.image,
            state_image=self.state.image if self.state else self.observations.joined_image,
        )

    def _team_reward(self, acted: list[Hashable], rewards: ByAgent) -> float:
        total = 0.0
        for agent in acted:
            try:
                reward = float(rewards[agent])
            except KeyError:
                raise InputError(f"step() gave no reward for {agent}, which acted") from None
            except (TypeError, ValueError):
                raise InputError(f"the reward of {agent} is {rewards[agent]!r}, not a number") from None
            if not abs(reward) <= _LARGEST_REWARD:
                raise NotFinite(f"the reward of {agent} is {reward} at step {self._steps}")
            total += reward
        return total / len(acted) if self._source.team_reward == "mean" else total

    def _who_stays(
        self, acted: list[Hashable], terminations: ByAgent, truncations: ByAgent
    ) -> list[Hashable]:
        listed = self.env.agents
        done = [agent for agent in (*acted, *listed) if terminations.get(agent) or truncations.get(agent)]
        staying = [agent for agent in listed if agent not in done]
        if staying and len(staying) < len(listed):
            agent = next(agent for agent in listed if agent in done)
            raise InputError(f"{agent} was terminated or truncated, so step() must remove it from env.agents")
        for agent in acted:
            if agent not in staying and agent not in done:
                raise InputError(f"{agent} left env.agents without being terminated or truncated")
        return staying

    def _show(self, agents: list[Hashable], observations: ByAgent, infos: ByAgent) -> TimeStep:
        view, spec, readers = self._view, self.spec, self.observations.readers
        if len(agents) < spec.n_agents:
            view.obs[:] = view.alive[:] = view.action_mask[:] = 0
            view.action_mask[:, 0] = not spec.continuous
        for agent in agents:
            if (row := self._rows.get(agent)) is None:
                raise InputError(f"{agent} is in env.agents but not in possible_agents")
            if (observation := observations.get(agent)) is None:
                raise InputError(f"there is no observation for {agent} at step {self._steps}")
            readers[row].write(observation, view.obs[row], spec.obs_image)
            view.alive[row], view.action_mask[row] = True, self._exists[row]
            if not spec.continuous:
                self._restrict(agent, row, observation, infos.get(agent))
        if not spec.obs_image and not np.isfinite(view.obs).all():
            raise self._not_finite(readers[np.isfinite(view.obs).all(axis=1).argmin()].what)
        if self.state:
            self.state.write(self.env.state(), view.state, spec.state_image)
            if not spec.state_image and not np.isfinite(view.state).all():
                raise self._not_finite(self.state.what)
        else:
            view.state[:] = self.observations.join(view.obs)
        return view

    def _restrict(self, agent: Hashable, row: int, observation: Any, info: Any) -> None:
        choices = self.converters[row].size
        if (mask := find_mask(agent, choices, observation, info)) is None:
            return
        if mask.any():
            self._view.action_mask[row, :choices] = mask
        elif self._present:  # once the episode is over, nobody needs an action
            raise InputError(f"the action mask of {agent} allows nothing at step {self._steps}")

    def _not_finite(self, what: str) -> NotFinite:
        return NotFinite(f"{what} holds NaN or infinity at step {self._steps}")


def _unpack(method: str, result: Any, names: tuple[str, ...]) -> Any:
    if not isinstance(result, tuple | list) or len(result) != len(names):
        got = f"{len(result)} values" if isinstance(result, tuple) else f"one {type(result).__name__}"
        raise InputError(f"{method}() must return ({', '.join(names)}), and it returned {got}")
    for name, part in zip(names, result, strict=True):
        if not isinstance(part, dict | Mapping):
            raise InputError(f"the {name} from {method}() must be a dict by agent, not {type(part).__name__}")
    return result


@cache
def _log_first_cut(limit: int) -> None:
    log.info("an episode was truncated by env.episode_limit (%d) before the environment ended it", limit)
