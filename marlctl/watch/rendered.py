"""A PettingZoo environment, as it draws itself."""

import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PIL import Image, ImageOps

from marlctl.watch.canvas import HEIGHT, WIDTH
from marlctl.watch.scene import Scene
from marlctl_shared.config import EnvSettings
from marlctl_shared.envs import pettingzoo_source
from marlctl_shared.envs.pettingzoo.adapter import ParallelAdapter
from marlctl_shared.envs.singles import Singles
from marlctl_shared.errors import InputError
from marlctl_shared.lane import Moment
from marlctl_shared.users_code import users_code

_USUAL_FPS = 10
_LEAST_FRAME_MS = 20  # browsers slow down anything shorter


def alone(adapter: ParallelAdapter) -> Singles:
    """A batch whose one team is always this environment."""
    return Singles(lambda: adapter, adapter.spec, repeats_itself=False, most_parked=1)


class RenderedScene(Scene):
    def __init__(self, settings: EnvSettings) -> None:
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # for pygame, which most of them draw with
        self._task, source = settings.task, pettingzoo_source(settings)
        self._refusal, asked = "", source.arguments | {"render_mode": "rgb_array"}
        try:
            adapter = ParallelAdapter(replace(source, arguments=asked))
        except InputError as error:  # it may draw arrays without being asked
            adapter, self._refusal = ParallelAdapter(source), f"\nWith render_mode: {error}"
        self.env, self._own = alone(adapter), adapter.env
        fps = getattr(self._own, "metadata", {}).get("render_fps") or _USUAL_FPS
        self.frame_ms = max(10 * round(100 / fps), _LEAST_FRAME_MS)

    def pictures(self, moments: Iterator[Moment]) -> Iterator[tuple[int, Image.Image]]:
        for step, _ in enumerate(moments):
            picture = Image.fromarray(self._render()).convert("RGB")
            is_small = picture.width <= WIDTH / 2 and picture.height <= HEIGHT / 2
            resampling = Image.Resampling.NEAREST if is_small else Image.Resampling.BILINEAR
            yield step, ImageOps.contain(picture, (WIDTH, HEIGHT), resampling)

    def _render(self) -> np.ndarray:
        try:
            with users_code("render()"):
                drawn = self._own.render()
                pixels = np.asarray(drawn)
        except InputError as error:
            raise self._cannot_draw(str(error)) from error
        is_image = pixels.size and pixels.ndim == 3 and pixels.shape[2] in (3, 4)
        if not (is_image and pixels.dtype.kind in "iu" and 0 <= pixels.min() <= pixels.max() <= 255):
            found = f"{pixels.dtype} of shape {pixels.shape}" if pixels.ndim else f"{drawn!r:.40}"
            raise self._cannot_draw(f"render() returned {found}")
        return pixels.astype(np.uint8)

    def _cannot_draw(self, reason: str) -> InputError:
        return InputError(
            f"{self._task} cannot be drawn. Its factory must take render_mode='rgb_array', and its render() "
            f"must then return uint8 [height, width, 3]. Here, {reason}.{self._refusal}"
        )
