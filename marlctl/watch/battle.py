"""A battle, recorded between its steps as well as at them, and then drawn from where all of it shows."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from marlctl.watch.battlefield import Battlefield
from marlctl.watch.scene import Scene
from marlctl_shared.config import EnvSettings
from marlctl_shared.envs.battle.env import BattleEnv
from marlctl_shared.envs.battle.records import DRAWN, LOOPS_PER_STEP, LOST, TIMED_OUT, UNIT, WON
from marlctl_shared.lane import Moment

LOOPS_PER_FRAME = 2
_ENDINGS = {WON: "Won", LOST: "Lost", DRAWN: "Drawn", TIMED_OUT: "Out of time"}
_DRAWN_FIELDS = (
    "x y alive health shield max_health max_shield radius name_rank is_enemy planes "
    "cooldown energy target victim hits_left hit_countdown missile_speed range blast_radius"
)
_SNAPSHOT = np.dtype([(name, UNIT[name]) for name in _DRAWN_FIELDS.split()])


class BattleScene(Scene):
    env: BattleEnv
    frame_ms = 50

    def __init__(self, settings: EnvSettings) -> None:
        self.env, self._double = (BattleEnv(settings.task, settings.reward, settings.battle) for _ in "ab")

    def pictures(self, moments: Iterator[Moment]) -> Iterator[tuple[int, Image.Image]]:
        record = self.record(moments)
        battlefield = Battlefield(self.env.map, record)
        for frame in range(len(record)):
            yield -(-frame * LOOPS_PER_FRAME // LOOPS_PER_STEP), battlefield.picture(frame)

    def record(self, moments: Iterator[Moment]) -> np.ndarray:
        """The units [frame, unit]. A double plays ever more of each step, which draws the same chances."""
        frames, under_way = [], None
        for moment in moments:
            if under_way:
                saved, actions = under_way
                for loops in range(LOOPS_PER_FRAME, LOOPS_PER_STEP, LOOPS_PER_FRAME):
                    self._double.world["loops_per_step"] = loops
                    self._double.load(saved)
                    self._double.step(actions)
                    frames.append(_snapshot(self._double))
            frames.append(_snapshot(self.env))
            under_way = (self.env.save(), moment.decision["actions"]) if moment.decision else None
        return np.stack(frames)

    def ending(self) -> str:
        return _ENDINGS[self.env.battles["outcome"][0]]


def _snapshot(env: BattleEnv) -> np.ndarray:
    return env.units[0][_DRAWN_FIELDS.split()].astype(_SNAPSHOT)
