"""What the engines share whose teams are rows of plain arrays."""

from abc import ABC, abstractmethod

import numpy as np

from marlctl_shared.envs.base import TimeStep


class BatchedEnv(ABC):
    _time_step: TimeStep
    _memory: dict[str, np.ndarray]  # everything that the future depends on, with `reward` among it

    @abstractmethod
    def _allocate(self, n_teams: int) -> None:
        """Make `_time_step` and `_memory` anew."""

    @abstractmethod
    def restart(self, teams: np.ndarray, seeds: np.ndarray) -> TimeStep: ...

    def prepare(self) -> None:  # noqa: B027
        """These engines have no slow start-up."""

    def reset(self, seeds: np.ndarray) -> TimeStep:
        if len(seeds) != len(self._time_step.reward):
            self._allocate(len(seeds))
        return self.restart(np.arange(len(seeds)), seeds)

    def save(self) -> dict[str, np.ndarray]:
        return {name: array.copy() for name, array in self._memory.items()}

    def scores(self) -> dict[str, np.ndarray]:
        return {}

    def close(self) -> None:  # noqa: B027
        """These engines start no process."""

    def _recall(self, saved: dict[str, np.ndarray]) -> None:
        self._allocate(len(saved["reward"]))
        for name, array in self._memory.items():
            array[:] = saved[name]
