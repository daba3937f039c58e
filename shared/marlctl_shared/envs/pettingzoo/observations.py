"""From observations and states of any space to rows of features or pixels."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from marlctl_shared.envs.base import Image
from marlctl_shared.errors import InputError

MASK = "action_mask"
_LEAST_IMAGE_SIDE = 8


class Reader:
    """Reads the values of one space. An action mask among them is no feature."""

    def __init__(self, what: str, space: Any) -> None:
        self.what, self._key = what, None
        if isinstance(space, spaces.Dict) and MASK in space.spaces:
            space = spaces.Dict({key: part for key, part in space.items() if key != MASK})
        if isinstance(space, spaces.Dict) and len(space) == 1:
            [(self._key, space)] = space.items()
        if not (isinstance(space, spaces.Space) and space.is_np_flattenable and spaces.flatdim(space)):
            raise InputError(f"{what} needs a gymnasium space of a fixed size above zero, not {space!r}")
        self.space, self.size, self.image = space, int(spaces.flatdim(space)), _image_shape(space)

    def write(self, value: Any, row: np.ndarray, image: Image | None) -> None:
        """Fill the start of the row or, if it is an image, its corner."""
        try:
            flat = self._flatten(value if self._key is None else value[self._key])
            if image and self.image:
                height, width, channels = self.image
                row.reshape(image)[:height, :width, :channels] = flat.reshape(self.image)
            else:
                row[: self.size] = flat
        except (LookupError, TypeError, ValueError) as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{self.what} does not fit its space, {self.space}: {reason}") from None

    def _flatten(self, value: Any) -> np.ndarray:
        if not isinstance(self.space, spaces.Box):
            flat = spaces.flatten(self.space, value)
            if len(flat) != self.size:
                raise ValueError(f"it has {len(flat)} numbers, not {self.size}")
            return flat
        array = np.asarray(value)
        if array.shape != self.space.shape:
            raise ValueError(
                f"its shape is {array.shape}" if array.ndim else f"it is one {type(value).__name__}"
            )
        if self.image and array.dtype.kind == "f":
            raise ValueError(f"its type is {array.dtype}")
        return array.ravel()


class Observations:
    """A team's observations, zero-padded to one size. They are images only if every agent's is."""

    def __init__(self, agent_spaces: Mapping[Hashable, Any]) -> None:
        self.readers = [Reader(f"the observation of {agent}", space) for agent, space in agent_spaces.items()]
        self.image: Image | None = None
        if all(images := [reader.image for reader in self.readers]):
            height, width, channels = np.max(np.array(images), axis=0).tolist()
            self.image = height, width, channels
        self.size = math.prod(self.image) if self.image else max(reader.size for reader in self.readers)

    @property
    def joined_image(self) -> Image | None:
        return self.image and (*self.image[:2], self.image[2] * len(self.readers))

    def join(self, rows: np.ndarray) -> np.ndarray:
        """A state for an environment that has none. Images are stacked by channel."""
        return (rows.reshape(len(rows), -1, self.image[2]).swapaxes(0, 1) if self.image else rows).ravel()


def find_mask(agent: Hashable, choices: int, observation: Any, info: Any) -> np.ndarray | None:
    for holder in (observation, info):
        if isinstance(holder, dict | Mapping) and holder.get(MASK) is not None:
            mask = np.asarray(holder[MASK])
            if mask.shape != (choices,):
                raise InputError(f"the action mask of {agent} has shape {mask.shape}, for {choices} actions")
            return mask
    return None


def state_reader(env: Any) -> Reader | None:
    """For an environment that has been reset. None if it offers no state."""
    try:
        state = env.state() if callable(getattr(env, "state", None)) else None
    except NotImplementedError:
        return None
    if state is None:
        return None
    if (space := getattr(env, "state_space", None)) is None:
        array = np.asarray(state)
        if array.dtype.kind not in "biuf":
            raise InputError(f"state() returned a {type(state).__name__}, so it needs a state_space")
        low, high, kind = (0, 255, np.uint8) if array.dtype == np.uint8 else (-np.inf, np.inf, np.float32)
        space = spaces.Box(low, high, array.shape, kind)
    return Reader("the state", space)


def _image_shape(space: Any) -> Image | None:
    if not (isinstance(space, spaces.Box) and space.dtype == np.uint8 and len(space.shape) in (2, 3)):
        return None
    height, width, channels = (*space.shape, 1)[:3]
    return (height, width, channels) if min(height, width) >= _LEAST_IMAGE_SIDE else None
