"""What a run takes of the machine, and whether it fits beside those under way."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import psutil

from marlctl_replay.budget import experience_bytes
from marlctl_shared.config import RunConfig
from marlctl_shared.machine import machine_cores, machine_memory

_PROCESS_BYTES, _GAME_BYTES = 512 << 20, 2 << 30


class Needs(NamedTuple):
    actors: int
    """Actor processes. With none, all four services share one process."""
    cores: int
    memory: int


def needs_of(config: RunConfig, actors: int | None) -> Needs:
    """One process costs least. Separate services can replace an outside environment that crashes."""
    actors = actors or int(config.env.is_external)
    processes = actors + 4 if actors else 1  # with the evaluator, replay, learner and launcher
    games = (actors + 1) * (config.env.engine == "sc2")
    memory = processes * _PROCESS_BYTES + games * _GAME_BYTES + sum(experience_bytes(config))
    return Needs(actors, max(config.learner.threads or 1, actors), memory)


class Capacity(NamedTuple):
    cores: int
    memory: int
    jobs: int | None
    """The user's own number of runs at once, which overrides the estimates."""

    @classmethod
    def of_this_machine(cls, jobs: int | None) -> "Capacity":
        return cls(machine_cores(), min(machine_memory(), psutil.virtual_memory().available), jobs)

    def holds(self, runs: Sequence[Needs]) -> bool:
        if self.jobs or len(runs) == 1:
            return len(runs) <= (self.jobs or 1)
        return sum(run.cores for run in runs) <= self.cores and sum(run.memory for run in runs) <= self.memory

    def threads_each(self, queue: Iterable[Needs]) -> int:
        """One, and a share of the cores that are left over once the head of the queue is under way."""
        runs: list[Needs] = []
        for run in queue:
            if runs and not self.holds([*runs, run]):
                break
            runs.append(run)
        return 1 + max(self.cores - sum(run.cores for run in runs), 0) // len(runs)
