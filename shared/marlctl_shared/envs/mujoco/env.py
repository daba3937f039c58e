"""A batch of robots behind the `TeamEnv` interface."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from marlctl_shared.envs.base import EnvSpec, TimeStep, blank_time_step
from marlctl_shared.envs.batched import BatchedEnv
from marlctl_shared.envs.mujoco.factorisation import NOTHING, Factorisation
from marlctl_shared.envs.mujoco.libraries import caught_warnings
from marlctl_shared.envs.mujoco.robot import Robot
from marlctl_shared.envs.mujoco.scenarios import Scenario
from marlctl_shared.errors import InputError


class MujocoEnv(BatchedEnv):
    """Agents see joints up to `obsk` links from their own, and act in [-1, 1].

    Observations are laid out as for `layout_obsk`, with zeros for the joints beyond `obsk`.
    The disabled agent still observes, but its joints get no torque.
    """

    def __init__(
        self, scenario: Scenario, obsk: int, disabled_agent: int | None = None, layout_obsk: int | None = None
    ) -> None:
        layout_obsk = obsk if layout_obsk is None else layout_obsk
        if obsk < 0:
            raise InputError(f"obsk must be 0 or more, not {obsk}")
        if obsk > layout_obsk:
            raise InputError(f"obsk {obsk} does not fit in observations laid out for obsk {layout_obsk}")
        self.robot = Robot(scenario)
        factorisation = Factorisation(scenario, self.robot.gym)
        self._features = factorisation.features(obsk, layout_obsk)
        self._exists = factorisation.actuators != NOTHING
        n_agents, n_actions = self._exists.shape
        self.spec = EnvSpec(
            n_agents=n_agents,
            obs_size=self._features.shape[1],
            state_size=self.robot.state_size,
            n_actions=n_actions,
            episode_limit=self.robot.episode_limit,
            continuous=True,
        )
        self._works = self._exists.copy()
        if disabled_agent is not None:
            if not 0 <= disabled_agent < n_agents:
                raise InputError(
                    f"cannot disable agent {disabled_agent}: {scenario.name} has agents 0 to {n_agents - 1}"
                )
            self._works[disabled_agent] = False
        low, high = self.robot.gym.model.actuator_ctrlrange.T
        self._centre, self._reach = (high + low) / 2, (high - low) / 2
        # For each actuator, its place among a team's flattened actions. Padding sorts first.
        self._drivers = np.argsort(factorisation.actuators, axis=None)[-len(low) :]
        self.owners = self._drivers // n_actions  # the agent of each actuator
        self._allocate(0)

    def restart(self, teams: np.ndarray, seeds: np.ndarray) -> TimeStep:
        for array in self._memory.values():
            array[teams] = 0
        with self._simulating():
            for team, seed in zip(teams.tolist(), seeds.tolist(), strict=True):
                self._time_step.state[team] = self.robot.start(self._physics[team], seed)
        return self._observe()

    def step(self, actions: np.ndarray) -> TimeStep:
        if len(self._steps) == 0:
            raise RuntimeError("call reset() before step()")
        _, state, action_mask, _, reward, terminated, truncated = self._time_step
        if actions.shape != action_mask.shape:
            raise ValueError(f"expected actions of shape {action_mask.shape}, got {actions.shape}")
        by_actuator = self.executed(actions).reshape(len(actions), -1).take(self._drivers, axis=1)
        controls = self._centre + self._reach * by_actuator
        playing = ~(terminated | truncated)
        reward[:] = 0
        advance, physics = self.robot.advance, self._physics
        with self._simulating():
            for team in np.flatnonzero(playing).tolist():
                state[team], reward[team], terminated[team] = advance(physics[team], controls[team])
        self._steps += playing
        truncated[:] = (self._steps >= self.spec.episode_limit) & ~terminated
        return self._observe()

    def executed(self, actions: np.ndarray) -> np.ndarray:
        return np.where(self._works, actions.clip(-1, 1), 0)

    def load(self, saved: dict[str, np.ndarray]) -> TimeStep:
        self._recall(saved)
        return self._observe()

    @contextmanager
    def _simulating(self) -> Iterator[None]:
        """Left alone, MuJoCo answers an unstable simulation by resetting the robot and going on."""
        with caught_warnings() as warnings:
            yield
        if warnings:
            raise self.robot.failure(warnings[0])
        if not np.isfinite(self._time_step.state).all():
            raise self.robot.failure("its state is not finite")

    def _observe(self) -> TimeStep:
        velocities = self._physics[:, self.robot.velocity_columns]
        np.concatenate((self._time_step.state, velocities), axis=1, out=self._readings[:, :NOTHING])
        self._readings.take(self._features, axis=1, out=self._time_step.obs, mode="wrap")
        return self._time_step

    def _allocate(self, n_teams: int) -> None:
        spec = self.spec
        self._physics = np.zeros((n_teams, self.robot.physics_size))
        self._steps = np.zeros(n_teams, np.int32)
        self._readings = np.zeros((n_teams, spec.state_size + self.robot.gym.model.nv + 1), np.float32)
        self._time_step = blank_time_step(self.spec, n_teams)
        self._time_step.action_mask[:], self._time_step.alive[:] = self._exists, True
        changing = ("state", "reward", "terminated", "truncated")
        self._memory = {
            "physics": self._physics,
            "steps": self._steps,
            **{name: getattr(self._time_step, name) for name in changing},
        }
