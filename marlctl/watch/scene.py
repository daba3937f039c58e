"""What a film asks of each kind of environment."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from PIL import Image

from marlctl_shared.envs.base import TeamEnv
from marlctl_shared.lane import Moment

_WANTED_FRAME_SECONDS = 0.05


class Scene(ABC):
    env: TeamEnv
    frame_ms: int  # a multiple of 10, which a GIF counts in

    @abstractmethod
    def pictures(self, moments: Iterator[Moment]) -> Iterator[tuple[int, Image.Image]]:
        """Steps and their pictures, for one team's episode. `env` stands as it is at the newest moment."""

    def ending(self) -> str:
        """How the episode that has just finished went."""
        return "Ended"


def real_time(step_seconds: float) -> tuple[int, int]:
    """The steps and the milliseconds from one frame to the next."""
    steps = max(int(_WANTED_FRAME_SECONDS / step_seconds + 1e-6), 1)
    return steps, 10 * round(100 * steps * step_seconds)


def sampled(moments: Iterator[Moment], stride: int) -> Iterator[int]:
    """The steps to draw, each as it comes: every `stride`th, and the last."""
    for step, moment in enumerate(moments):
        if step % stride == 0 or not moment.decision:
            yield step
