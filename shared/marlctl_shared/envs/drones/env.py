"""A batch of drone teams behind the `TeamEnv` interface."""

import math

import numpy as np

from marlctl_shared.config import EnvSettings
from marlctl_shared.envs.base import EnvSpec, TimeStep, blank_time_step
from marlctl_shared.envs.batched import BatchedEnv
from marlctl_shared.envs.drones import camera, control, kinematics
from marlctl_shared.envs.drones.airframe import MOTION_SIZE, POSE_SIZE, POSITION, starting_motion
from marlctl_shared.envs.drones.missions import parse_mission
from marlctl_shared.envs.drones.physics import World

EPISODE_STEPS = 242
"""The benchmark's 5 s at 48 Hz, and the two steps by which its clock runs over."""


class DronesEnv(BatchedEnv):
    """Nothing is random, so seeds are ignored. The state is every drone's kinematic observation."""

    def __init__(self, settings: EnvSettings) -> None:
        self._settings, self._mission = settings, parse_mission(settings.task.removeprefix("drones:"))
        drones = self._mission.drones
        image = (settings.image_height, settings.image_width, camera.CHANNELS)
        has_cameras = settings.observation == "camera"
        self.spec = EnvSpec(
            n_agents=drones,
            obs_size=math.prod(image) if has_cameras else kinematics.SIZE,
            state_size=drones * kinematics.SIZE,
            n_actions=4 if settings.action == "velocity" else 1,
            episode_limit=EPISODE_STEPS,
            continuous=True,
            obs_image=image if has_cameras else None,
        )
        self._world = World(drones)
        self._allocate(0)

    def restart(self, teams: np.ndarray, seeds: np.ndarray) -> TimeStep:
        for array in self._memory.values():
            array[teams] = 0
        self.motion[teams] = starting_motion(self.spec.n_agents)
        self._filmed[teams] = self.motion[teams, :, :POSE_SIZE]
        return self._observe(teams)

    def step(self, actions: np.ndarray) -> TimeStep:
        seen = self._time_step
        if len(self._steps) == 0:
            raise RuntimeError("call reset() before step()")
        if actions.shape != seen.action_mask.shape:
            raise ValueError(f"expected actions of shape {seen.action_mask.shape}, got {actions.shape}")
        teams = np.flatnonzero(~seen.truncated)
        rpm = self._rotor_speeds(teams, self.executed(actions[teams]).astype(float))
        self.motion[teams] = motion = self._world.advance(self.motion[teams], rpm)
        seen.reward[:] = 0
        seen.reward[teams] = self._mission.rewards(motion[..., POSITION], self._settings.flock_axis).sum(
            axis=1
        )
        self._steps[teams] += 1
        seen.truncated[:] = self._steps >= EPISODE_STEPS
        filming = teams[self._steps[teams] % 2 == 1]  # the cameras run at half the control rate
        self._filmed[filming] = self.motion[filming, :, :POSE_SIZE]
        return self._observe(filming)

    def executed(self, actions: np.ndarray) -> np.ndarray:
        return actions.clip(-1, 1)

    def load(self, saved: dict[str, np.ndarray]) -> TimeStep:
        self._recall(saved)
        return self._observe(np.arange(len(self._steps)))

    def _rotor_speeds(self, teams: np.ndarray, actions: np.ndarray) -> np.ndarray:
        if np.isnan(actions).any():
            raise ValueError("an action is NaN")
        if self._settings.action == "thrust":
            return control.thrust_rpm(actions)
        controllers = self._controllers[teams]
        rpm = control.velocity_rpm(actions, self.motion[teams], controllers)
        self._controllers[teams] = controllers
        return rpm

    def _observe(self, filming: np.ndarray) -> TimeStep:
        """The other teams keep their last frames."""
        seen, by_drone = self._time_step, self.motion.shape[:2]
        readings = seen.state.reshape(*by_drone, kinematics.SIZE)
        kinematics.read_kinematics(self.motion, readings)
        if image := self.spec.obs_image:
            camera.photograph(self._filmed, filming, seen.obs.reshape(*by_drone, *image))
        else:
            seen.obs[:] = readings
        return seen

    def _allocate(self, n_teams: int) -> None:
        by_drone = (n_teams, self.spec.n_agents)
        self.motion = np.zeros((*by_drone, MOTION_SIZE))
        self._filmed = np.zeros(
            (*by_drone, POSE_SIZE)
        )  # the poses in the last frame, which it is redrawn from
        self._controllers = np.zeros((*by_drone, *control.MEMORY_SHAPE))
        self._steps = np.zeros(n_teams, np.int32)
        self._time_step = seen = blank_time_step(self.spec, n_teams)
        seen.action_mask[:] = seen.alive[:] = True
        self._memory: dict[str, np.ndarray] = {
            "motion": self.motion,
            "filmed": self._filmed,
            "controllers": self._controllers,
            "steps": self._steps,
            "reward": seen.reward,
            "truncated": seen.truncated,
        }
