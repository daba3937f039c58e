"""A robot, drawn from MuJoCo's own shapes, with each limb in the colour of the agent that moves it."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from marlctl.watch.canvas import BACKDROP, FAINT_INK, HEIGHT, Canvas, agent_colour, blend
from marlctl.watch.scene import Scene, real_time, sampled
from marlctl.watch.stage import Solid, Stage, disc
from marlctl_shared.config import EnvSettings
from marlctl_shared.envs import make_team_env
from marlctl_shared.envs.mujoco.env import MujocoEnv
from marlctl_shared.envs.mujoco.libraries import mujoco
from marlctl_shared.lane import Moment

_SHAPES = mujoco.mjtGeom
_TORSO = 1  # the first body after the world
_MOST_IN_KEY = 6
_CYLINDER_SLICES = 6
# The azimuth and elevation, by how a robot's name ends, and the room around it as a share of its size.
_VIEWS = {
    "Ant": (20, 35, 0.15),
    "Swimmer": (0, 65, 0.25),
    "Reacher": (0, 75, 0.02),
    "Pusher": (150, 40, 0.15),
    "Humanoid": (40, 14, 0.3),
    "Standup": (20, 20, 0.7),
    "": (12, 14, 0.3),
}


class RobotScene(Scene):
    env: MujocoEnv

    def __init__(self, settings: EnvSettings) -> None:
        env = make_team_env(settings, evaluation=True)
        assert isinstance(env, MujocoEnv)
        self.env, self._model, self._data = env, env.robot.gym.model, env.robot.gym.data
        self._stride, self.frame_ms = real_time(env.robot.gym.dt)
        robot = env.robot.name.partition("-")[0]
        self._view = next(view for name, view in _VIEWS.items() if robot.endswith(name))
        self._travels = robot not in ("Reacher", "Pusher")

        works = env.executed(np.ones((1, env.spec.n_agents, env.spec.n_actions)))[0].any(axis=1)
        self._key = [
            (f"agent {agent}", agent_colour(agent))
            if works[agent]
            else (f"agent {agent}, disabled", blend(FAINT_INK, BACKDROP, 0.6))
            for agent in range(env.spec.n_agents)
        ]
        self._colours = [FAINT_INK] * self._model.nbody
        for joint, agent in zip(self._model.actuator_trnid[:, 0], env.owners, strict=True):
            self._colours[self._model.jnt_bodyid[joint]] = self._key[agent][1]
        if len(self._key) > _MOST_IN_KEY:
            self._key = [entry for agent, entry in enumerate(self._key) if not works[agent]]

    def pictures(self, moments: Iterator[Moment]) -> Iterator[tuple[int, Image.Image]]:
        stage = Stage(*self._view[:2])
        for step in sampled(moments, self._stride):
            solids, place = list(self._solids()), self._data.subtree_com[_TORSO] * (1, 1, 0) * self._travels
            if step == 0:
                points = np.concatenate([solid.points for solid in solids])
                stage.floor = self._data.geom_xpos[self._model.geom_type == _SHAPES.mjGEOM_PLANE][0, 2]
                stage.frame(points, self._view[2] * np.ptp(points, axis=0).max())
                start, first_focus = place, stage.focus
            stage.focus = first_focus + place - start
            canvas = Canvas()
            stage.draw_floor(canvas)
            stage.draw(canvas, solids)
            canvas.key(self._key)
            if self._travels:
                canvas.text((10, HEIGHT - 12), f"{place[0] - start[0]:z.1f} m")
            yield step, canvas.picture()

    def _solids(self) -> Iterator[Solid]:
        """gymnasium's robots are made of these shapes alone."""
        model, data = self._model, self._data
        for geom in np.flatnonzero(model.geom_rgba[:, 3]):
            shape, (radius, half_length, _) = model.geom_type[geom], model.geom_size[geom]
            centre, axes = data.geom_xpos[geom], data.geom_xmat[geom].reshape(3, 3)
            colour = self._colours[model.geom_bodyid[geom]]
            along = axes[:, 2] * half_length * (shape != _SHAPES.mjGEOM_SPHERE)
            if shape == _SHAPES.mjGEOM_CYLINDER:
                for height in np.linspace(-1, 1, _CYLINDER_SLICES):
                    shade = colour if height == 1 else blend(colour, BACKDROP, 0.45)
                    yield disc(centre + height * along, axes, radius, shade)
            elif shape != _SHAPES.mjGEOM_PLANE:
                yield Solid(np.array([centre - along, centre + along]), radius, colour)
