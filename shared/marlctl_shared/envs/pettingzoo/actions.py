"""From a policy's actions to those of each agent's own space."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from marlctl_shared.errors import InputError

_MOST_CHOICES = np.iinfo(np.int16).max  # as experience stores them
_WIDEST_RANGE = 1e30  # some environments write "no bound" as float32's largest number


class DiscreteActions:
    def __init__(self, space: spaces.Discrete) -> None:
        self.size, self.start = int(space.n), int(space.start)

    def convert(self, action: np.ndarray) -> int:
        return int(action) + self.start


class BoxActions:
    """Stretches [-1, 1] to a Box's bounds. A dimension without two bounds is not scaled."""

    def __init__(self, space: spaces.Box) -> None:
        self.size, self._space = math.prod(space.shape), space
        self.low, self.high = space.low.ravel().astype(float), space.high.ravel().astype(float)
        self.bounded = self.high - self.low < _WIDEST_RANGE
        low, high = np.where(self.bounded, self.low, -1), np.where(self.bounded, self.high, 1)
        self.centre, self.reach = ((high + low) / 2).clip(self.low, self.high), (high - low) / 2

    def convert(self, action: np.ndarray) -> np.ndarray:
        values = (self.centre + self.reach * action[: self.size]).clip(self.low, self.high)
        if self._space.dtype.kind != "f":
            values = values.round()
        return values.astype(self._space.dtype).reshape(self._space.shape)


def action_converters(agent_spaces: Mapping[Hashable, Any]) -> list[DiscreteActions | BoxActions]:
    converters = {agent: _converter(agent, space) for agent, space in agent_spaces.items()}
    example = {type(converter): agent for agent, converter in converters.items()}
    if len(example) > 1:
        raise InputError(
            f"the actions of {example[DiscreteActions]} are discrete and those of {example[BoxActions]} are "
            "continuous. A team's must be all Discrete or all Box."
        )
    return list(converters.values())


def _converter(agent: Hashable, space: Any) -> DiscreteActions | BoxActions:
    if isinstance(space, spaces.Discrete):
        if space.n > _MOST_CHOICES:
            raise InputError(f"{agent} has {space.n:,} actions, and the limit is {_MOST_CHOICES:,}")
        return DiscreteActions(space)
    if isinstance(space, spaces.Box) and math.prod(space.shape):
        return BoxActions(space)
    advice = ""
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        advice = ". Number the combinations in one Discrete, and decode them with numpy.unravel_index."
    raise InputError(
        f"the action space of {agent} must be gymnasium's Discrete or Box, not {space!r}{advice}"
    )
