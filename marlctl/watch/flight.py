"""Drones with their trails, recorded first and then drawn from where the whole flight shows."""

from collections.abc import Iterator

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from marlctl.watch.canvas import BACKDROP, FAINT_INK, FLOOR, HEIGHT, INK, Canvas, agent_colour, blend
from marlctl.watch.rendered import alone
from marlctl.watch.scene import Scene, real_time, sampled
from marlctl.watch.stage import Solid, Stage, disc
from marlctl_shared.config import EnvSettings
from marlctl_shared.envs import pettingzoo_source
from marlctl_shared.envs.drones.airframe import CONTROL_HZ, POSE_SIZE, POSITION, QUATERNION, ROTORS
from marlctl_shared.envs.drones.missions import TARGET_HEIGHTS, parse_mission
from marlctl_shared.envs.pettingzoo.adapter import ParallelAdapter
from marlctl_shared.lane import Moment

_ROTOR_RADIUS, _ARM_RADIUS = 0.022, 0.005
_LEAST_ROTOR_PIXELS = 5
"""In a wide view, drones are drawn larger than life."""
_TRAIL_FRAMES = 125
_MOST_IN_KEY = 6


class FlightScene(Scene):
    def __init__(self, settings: EnvSettings) -> None:
        if settings.engine == "aviary":
            adapter = ParallelAdapter(pettingzoo_source(settings))
            self.env, self._poses, rate = alone(adapter), adapter.env.poses, adapter.env.control_hz
            self._targets = np.empty((0, 3))
        else:
            from marlctl_shared.envs.drones.env import DronesEnv

            self.env = drones = DronesEnv(settings)
            self._poses, rate = lambda: drones.motion[0, :, :POSE_SIZE].copy(), CONTROL_HZ
            mission = parse_mission(settings.task.removeprefix("drones:"))
            self._targets = np.array([(0, 0, TARGET_HEIGHTS[mission.kind])])
        self._stride, self.frame_ms = real_time(1 / rate)

    def pictures(self, moments: Iterator[Moment]) -> Iterator[tuple[int, Image.Image]]:
        record = {step: self._poses() for step in sampled(moments, self._stride)}
        paths = np.stack(list(record.values()))[..., POSITION]
        stage = Stage(azimuth=20, elevation=20)
        stage.frame(np.concatenate([*paths, self._targets]), margin=0.1)
        backdrop = self._backdrop(stage)
        size = max(_LEAST_ROTOR_PIXELS / stage.scale / _ROTOR_RADIUS, 1)
        for frame, (step, poses) in enumerate(record.items()):
            canvas, solids = Canvas(backdrop), []
            for drone, axes in enumerate(Rotation.from_quat(poses[:, QUATERNION]).as_matrix()):
                colour, centre = agent_colour(drone), poses[drone, POSITION]
                trail = paths[max(frame - _TRAIL_FRAMES, 0) : frame + 1, drone]
                canvas.line(stage.on_screen(trail), blend(colour, FLOOR, 0.45), 1.5)
                plumb_line = np.array([centre, stage.on_floor(centre)])
                canvas.line(stage.on_screen(plumb_line), blend(FAINT_INK, FLOOR, 0.8))
                for rotor in centre + size * ROTORS @ axes[:, :2].T:
                    arm = Solid(np.array([centre, rotor]), size * _ARM_RADIUS, blend(colour, BACKDROP, 0.35))
                    solids += [
                        arm,
                        disc(rotor + size * 0.012 * axes[:, 2], axes, size * _ROTOR_RADIUS, colour),
                    ]
            stage.draw(canvas, solids)
            yield step, canvas.picture()

    def _backdrop(self, stage: Stage) -> Canvas:
        canvas = Canvas()
        stage.draw_floor(canvas)
        canvas.text((10, HEIGHT - 12), f"squares of {stage.square:g} m")
        if (drones := self.env.spec.n_agents) <= _MOST_IN_KEY:
            canvas.key((f"drone {drone}", agent_colour(drone)) for drone in range(drones))
        for target in stage.on_screen(self._targets):
            canvas.ring(target, 6, INK)
            canvas.text(target + np.array([26, 0]), "drone 0's target")
        return canvas
