"""The experience store: the newest episodes, without padding, sampled by priority."""

from collections.abc import Iterator

import numpy as np

from marlctl_shared.config import RunConfig
from marlctl_shared.envs.base import EnvSpec
from marlctl_shared.experience import Batch, Episodes, Packing, row_bytes, row_layout
from marlctl_shared.wire import Arrays, group, prefixed

INDEX = np.dtype(np.int64)


class EpisodeStore:
    """Episode number n lives in slot n mod capacity, which lists its rows in a shared pool.

    Freed rows are reused first, so the pool's untouched end never becomes resident memory. They rest until
    the next insertion, because a batch is only a list of rows and the last may not have been read yet.
    """

    def __init__(self, config: RunConfig, spec: EnvSpec) -> None:
        self.settings, layout = config.replay, row_layout(config, spec)
        capacity, max_rows = config.replay.episodes, spec.episode_limit + 1
        self._most_rows, pool_rows = (
            config.replay.most_rows(spec.episode_limit),
            config.pool_rows(spec.episode_limit),
        )
        self._pool = {name: np.empty(pool_rows, kind) for name, kind in layout.items()}
        self._row_bytes = row_bytes(layout)
        self._rows = np.zeros((capacity, max_rows), INDEX)
        self._steps = np.zeros(capacity, INDEX)
        self._mass = np.zeros(capacity)  # priority ** alpha
        self._free = np.empty(pool_rows, INDEX)  # a stack
        self._resting = np.zeros(0, INDEX)
        self._free_count = self._touched_rows = self._inserted = self._dropped = 0
        self._top_mass = 1.0

    def __len__(self) -> int:
        return self._inserted - self._dropped

    @property
    def stored_bytes(self) -> int:
        return self._used_rows * self._row_bytes

    @property
    def _used_rows(self) -> int:
        return self._touched_rows - self._free_count - len(self._resting)

    def insert(self, round_: list[Episodes]) -> np.ndarray:
        """New episodes replace the oldest, with the highest priority so far. Returns their rows."""
        self._release(self._resting)
        self._resting = self._resting[:0]
        return np.concatenate([rows for episodes in round_ for rows in self._insert(episodes)])

    def _insert(self, episodes: Episodes) -> Iterator[np.ndarray]:
        start = 0
        for steps in episodes.steps.tolist():
            slot = self._inserted % self.settings.episodes
            while len(self) == self.settings.episodes or self._used_rows + steps + 1 > self._most_rows:
                self._drop_oldest()
            rows = self._rows[slot, : steps + 1] = self._allocate(steps + 1)
            for name, pool in self._pool.items():
                pool[rows] = episodes.fields[name][start : start + len(rows)]
            self._steps[slot], self._mass[slot] = steps, self._top_mass
            self._inserted += 1
            start += len(rows)
            yield rows

    def sample(self, beta: float, rng: np.random.Generator) -> tuple[np.ndarray, Batch]:
        """Episode numbers and their batch, from one draw in each equal slice of the priority mass."""
        size, mass = self.settings.batch_episodes, self._mass[: self._inserted]
        cumulative = mass.cumsum()
        draws = (np.arange(size) + rng.random(size)) * (cumulative[-1] / size)
        last = np.flatnonzero(mass)[-1]  # which takes any draw that rounding has put past the end
        slots = self._longest_first(cumulative[:last].searchsorted(draws, side="right"))

        # w = (N·P)^−β over its largest value in the batch.
        weights = (mass[slots] / mass[slots].min()) ** -beta
        newest = self._inserted - 1
        numbers = newest - (newest - slots) % self.settings.episodes
        return numbers, self._batch(slots, weights)

    def newest(self, windows: int, window_steps: int) -> Batch:
        """The fewest of the newest episodes that hold so many runs of steps, or else all."""
        slots = (self._inserted - 1 - np.arange(len(self))) % self.settings.episodes
        held = np.maximum(self._steps[slots] - window_steps + 1, 0).cumsum()
        slots = self._longest_first(slots[: held.searchsorted(windows) + 1])
        return self._batch(slots, np.ones(len(slots)))

    def _longest_first(self, slots: np.ndarray) -> np.ndarray:
        return slots[np.argsort(-self._steps[slots], kind="stable")]

    def _batch(self, slots: np.ndarray, weights: np.ndarray) -> Batch:
        steps = self._steps[slots]
        return Batch(steps, weights.astype(np.float32), {}, self._rows[slots, : steps[0] + 1].T)

    def gathered(self, batch: Batch) -> Batch:
        """With a copy of its rows in place of their indices."""
        return Batch(batch.steps, batch.weights, self.take(batch.row_at[Packing(batch.steps).coordinates]))

    def take(self, rows: np.ndarray) -> Arrays:
        return {name: pool.take(rows, axis=0) for name, pool in self._pool.items()}

    def rows_from(self, start: int, most_bytes: int) -> np.ndarray:
        """Of those that have ever been written."""
        return np.arange(
            max(start, 0), min(start + max(most_bytes // self._row_bytes, 1), self._touched_rows)
        )

    def set_priorities(self, numbers: np.ndarray, priorities: np.ndarray) -> None:
        """Episodes that have been replaced since they were sampled are passed over."""
        mass = priorities.astype(np.float64) ** self.settings.alpha
        kept = numbers >= self._dropped
        self._mass[numbers[kept] % self.settings.episodes] = mass[kept]
        self._top_mass = float(mass.max(initial=self._top_mass))

    def _drop_oldest(self) -> None:
        slot = self._dropped % self.settings.episodes
        self._resting = np.concatenate([self._resting, self._rows[slot, : self._steps[slot] + 1]])
        self._mass[slot] = 0
        self._dropped += 1

    def _release(self, rows: np.ndarray) -> None:
        self._free[self._free_count : self._free_count + len(rows)] = rows
        self._free_count += len(rows)

    def _allocate(self, count: int) -> np.ndarray:
        if (short := count - self._free_count) > 0:
            self._release(np.arange(self._touched_rows, self._touched_rows + short))
            self._touched_rows += short
        self._free_count -= count
        return self._free[self._free_count : self._free_count + count].copy()

    def state(self) -> Arrays:
        return {
            "inserted": np.array(self._inserted),
            "dropped": np.array(self._dropped),
            "top_mass": np.array(self._top_mass),
            "rows": self._rows[: self._inserted],
            "steps": self._steps,
            "mass": self._mass,
            "resting": self._resting,
            "free": self._free[: self._free_count],
            **prefixed("pool", {name: pool[: self._touched_rows] for name, pool in self._pool.items()}),
        }

    def load_state(self, state: Arrays) -> None:
        self._inserted, self._top_mass = int(state["inserted"]), float(state["top_mass"])
        self._dropped, self._rows[: self._inserted] = int(state["dropped"]), state["rows"]
        self._steps[:], self._mass[:] = state["steps"], state["mass"]
        self._release(state["free"])
        self._resting = state["resting"]
        for name, rows in group("pool", state).items():
            self._pool[name][: len(rows)] = rows
            self._touched_rows = len(rows)
