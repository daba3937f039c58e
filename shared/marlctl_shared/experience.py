"""How experience is laid out, from the actor's recording to the learner's batch.

An episode of T steps is T + 1 rows. Row t holds what the team saw at t, the actions that it then took and
what they earned; the last row holds only the final view. Nothing is padded to the episode limit.
An on-policy ticket also cuts episodes where it ends. Each piece is laid out as a truncated episode.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from marlctl_shared.config import RunConfig
from marlctl_shared.envs.base import EnvSpec
from marlctl_shared.wire import Arrays, group, prefixed

RowLayout = dict[str, np.dtype]
"""Each field's type and shape within one row."""
_MOST_MIRRORED_ON_A_CPU = 5 << 28
"""The largest replay, in bytes, of which the learner keeps a copy in the machine's own memory."""


def row_layout(config: RunConfig, spec: EnvSpec) -> RowLayout:
    def per_agent(kind: DTypeLike, *shape: int) -> np.dtype:
        return np.dtype((kind, (spec.n_agents, *shape)))

    # A policy gradient must see exactly what the actor saw, or PPO's ratio would not start at 1.
    seen = config.replay.dtype if config.replays else "float32"
    layout = {
        "obs": per_agent("uint8" if spec.obs_image else seen, spec.obs_size),
        "action_mask": per_agent(bool, spec.n_actions),
        "actions": per_agent(np.float32, spec.n_actions) if spec.continuous else per_agent(np.int16),
        "reward": np.dtype(np.float32),
        "terminated": np.dtype(bool),
    }
    if config.reads_state:
        layout["state"] = np.dtype(("uint8" if spec.state_image else seen, (spec.state_size,)))
    if config.is_ppo or config.auxiliary:
        layout["alive"] = per_agent(bool)
    if config.is_ppo:
        layout["log_probs"] = per_agent(np.float32, spec.n_actions if spec.continuous else 1)
    if config.policy.memory_size:
        layout["memory"] = per_agent(np.float32, config.policy.memory_size)  # from before the row
    if config.auxiliary and spec.continuous:
        layout["executed"] = layout["actions"]
    return layout


def row_bytes(layout: RowLayout) -> int:
    return sum(kind.itemsize for kind in layout.values())


def mirror_bytes(config: RunConfig, spec: EnvSpec, room: int | None = None) -> int:
    """The most that the learner's copy of the replay can take, or 0 if it keeps none. `room` is a GPU's."""
    if room is None:  # then both copies count toward the budget
        budget = config.replay.max_bytes
        room = min(_MOST_MIRRORED_ON_A_CPU, budget // 2) if budget else _MOST_MIRRORED_ON_A_CPU
    size = config.pool_rows(spec.episode_limit) * row_bytes(row_layout(config, spec))
    # A user's own algorithm is promised plain batches.
    return size if config.replays and not config.extends and size <= room else 0


class Episodes(NamedTuple):
    """Episodes, one after another."""

    steps: np.ndarray  # [episode]
    fields: Arrays  # [row, ...]


class Batch(NamedTuple):
    """Episodes for one update, longest first."""

    steps: np.ndarray  # [episode]
    weights: np.ndarray  # [episode] importance weights
    fields: Arrays  # [row, ...]: just these episodes' rows in the order of `Packing(steps)`, or a whole pool
    pool_rows: np.ndarray | None = None  # [time, episode], for a pool

    @property
    def row_at(self) -> np.ndarray:
        """[time, episode]: where each row is in `fields`."""
        return Packing(self.steps).row_at if self.pool_rows is None else self.pool_rows

    def as_arrays(self) -> Arrays:
        arrays = {"steps": self.steps, "weights": self.weights, **prefixed("fields", self.fields)}
        return arrays if self.pool_rows is None else arrays | {"pool_rows": self.pool_rows}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["steps"], arrays["weights"], group("fields", arrays), arrays.get("pool_rows"))


@dataclass(frozen=True)
class Packing:
    """The time-major order of a batch: all rows of time 0, then the fewer rows of time 1, and so on.

    Filler rows bring the total to one of a few sizes, since torch builds a kernel for each new shape of a
    convolution. They repeat the first row, and no loss reads them.
    """

    steps: np.ndarray  # [episode], descending

    @cached_property
    def present(self) -> np.ndarray:
        """[time, episode]: whether there is such a row."""
        return np.arange(self.steps[0] + 1)[:, None] <= self.steps

    @cached_property
    def counts(self) -> np.ndarray:
        """[time]: how many rows each time has."""
        return self.present.sum(axis=1)

    @cached_property
    def real_rows(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        """The time and the episode of every row, filler included."""
        granule = 1 << max(self.real_rows.bit_length() - 6, 3)  # 32 sizes an octave
        filler = np.zeros(-self.real_rows % granule, np.int64)
        time, episode = np.nonzero(self.present)
        return np.concatenate([time, filler]), np.concatenate([episode, filler])

    @cached_property
    def row_at(self) -> np.ndarray:
        """[time, episode]: the row's index, or that of some real row where there is none."""
        return self.present.cumsum().reshape(self.present.shape) - 1

    def previous(self, values: np.ndarray, first: int) -> np.ndarray:
        """For every row, `values` at the time before in its episode; `first` at time 0."""
        time, episode = self.coordinates
        shifted = values[self.row_at[time - 1, episode]]
        shifted[time == 0] = first
        return shifted
