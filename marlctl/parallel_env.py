"""Our tasks as PettingZoo environments, for other trainers."""

import operator
import os
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv  # type: ignore[import-untyped]

from marlctl import tasks
from marlctl.settings import resolve
from marlctl_shared.config import EnvSettings
from marlctl_shared.envs import make_team_env, pettingzoo_source
from marlctl_shared.envs.base import TeamEnv, TimeStep
from marlctl_shared.errors import InputError, unknown_name

ByAgent = dict[str, Any]

_SETTINGS = [name for name in EnvSettings.model_fields if name != "task" and not name.startswith("eval_")]


def make_env(
    map: str | os.PathLike[str] | None = None, env: str | None = None, **settings: Any
) -> ParallelEnv:
    """The task that `--map` or `--env` would name. Keywords are `env` settings, such as `reward`."""
    if (map is None) == (env is None):
        raise InputError('give either map or env, as in make_env(map="3m") or make_env(env="mujoco:Ant-4x2")')
    task = str(env if map is None else map)
    for name in sorted(settings.keys() - _SETTINGS):
        raise unknown_name("setting", name, _SETTINGS)
    flags = {"algo": "mappo", "env.task": task, "env.engine": None if ":" in task else "embedded"}
    flags |= {f"env.{name}": value for name, value in settings.items()}
    chosen = resolve(None, [], flags).env
    if chosen.is_users_own:
        return pettingzoo_source(chosen).build()
    tasks.check_installed(chosen)
    return TeamAsParallelEnv(make_team_env(chosen), chosen.task)


class TeamAsParallelEnv(ParallelEnv):
    """Every agent that acts gets the team's reward, and the last infos hold the task's scores.

    With discrete actions, an observation is a dict of `observation` and `action_mask`.
    """

    def __init__(self, team: TeamEnv, name: str) -> None:
        self._team, self._spec = team, team.spec
        self._rng = np.random.default_rng()
        self.metadata, self.render_mode = {"name": name, "render_modes": []}, None
        self.episode_limit = self._spec.episode_limit
        self._rows = {f"agent_{row}": row for row in range(self._spec.n_agents)}
        self.possible_agents = list(self._rows)
        self.agents: list[str] = []
        self._seen: TimeStep | None = None
        self.state_space = _features(self._spec.state_size)
        self.observation_spaces = {agent: self._new_observation_space() for agent in self._rows}
        if self._spec.continuous:
            sizes = team.reset(np.zeros(1, np.uint64)).action_mask[0].sum(axis=1)
            self.action_spaces = {a: spaces.Box(-1, 1, (int(sizes[row]),)) for a, row in self._rows.items()}
        else:
            self.action_spaces = {agent: spaces.Discrete(self._spec.n_actions) for agent in self._rows}

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._seen = seen = self._team.reset(self._rng.integers(2**64, size=1, dtype=np.uint64))
        self.agents = list(self.possible_agents)
        return self._observe(seen, self.agents), {agent: {} for agent in self.agents}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        acted = self.agents
        if self._seen is None or not acted:
            raise RuntimeError("no episode is under way: call reset()")
        if missing := [agent for agent in acted if agent not in actions]:
            raise ValueError(f"no action was given for {', '.join(missing)}")
        infos: ByAgent = {agent: {} for agent in acted}
        if self._spec.continuous:
            joint = self._controls(actions)
        else:
            joint = self._choices(actions, self._seen.action_mask[0], infos)
        self._seen = seen = self._team.step(joint[None])

        terminations = {a: bool(seen.terminated[0] or not seen.alive[0, self._rows[a]]) for a in acted}
        truncations = {agent: bool(seen.truncated[0]) and not terminations[agent] for agent in acted}
        self.agents = [agent for agent in acted if not (terminations[agent] or truncations[agent])]
        if not self.agents:
            scores = {name: float(values[0]) for name, values in self._team.scores().items()}
            infos = {agent: info | scores for agent, info in infos.items()}
        rewards = dict.fromkeys(acted, float(seen.reward[0]))
        return self._observe(seen, acted), rewards, terminations, truncations, infos

    def state(self) -> np.ndarray:
        if self._seen is None:
            raise RuntimeError("call reset() before state()")
        return self._seen.state[0].copy()

    def close(self) -> None:
        self._team.close()

    def _new_observation_space(self) -> spaces.Space:
        image = self._spec.obs_image
        features = spaces.Box(0, 255, image, np.uint8) if image else _features(self._spec.obs_size)
        if self._spec.continuous:
            return features
        return spaces.Dict(
            observation=features, action_mask=spaces.Box(0, 1, (self._spec.n_actions,), np.int8)
        )

    def _observe(self, seen: TimeStep, agents: list[str]) -> ByAgent:
        obs, masks, rows = seen.obs[0].copy(), seen.action_mask[0].astype(np.int8), self._rows
        if image := self._spec.obs_image:
            obs = obs.reshape(-1, *image)
        if self._spec.continuous:
            return {agent: obs[rows[agent]] for agent in agents}
        return {
            agent: {"observation": obs[rows[agent]], "action_mask": masks[rows[agent]]} for agent in agents
        }

    def _choices(self, actions: ByAgent, masks: np.ndarray, infos: ByAgent) -> np.ndarray:
        """PettingZoo's own seed test ignores masks, so a masked action becomes the first available: stop."""
        joint = masks.argmax(axis=1)
        for agent in self.agents:
            row, action = self._rows[agent], operator.index(actions[agent])
            if not 0 <= action < self._spec.n_actions:
                raise ValueError(f"the action of {agent}, {action}, is not in {self.action_spaces[agent]}")
            if masks[row, action]:
                joint[row] = action
            else:
                infos[agent]["action_was_masked"] = True
        return joint

    def _controls(self, actions: ByAgent) -> np.ndarray:
        joint = np.zeros((self._spec.n_agents, self._spec.n_actions), np.float32)
        for agent in self.agents:
            action, shape = np.asarray(actions[agent], np.float32), self.action_spaces[agent].shape
            if action.shape != shape or np.isnan(action).any():
                raise ValueError(f"the action of {agent} must be numbers of shape {shape}, not {action}")
            joint[self._rows[agent], : len(action)] = action
        return joint


def _features(size: int) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, (size,))
