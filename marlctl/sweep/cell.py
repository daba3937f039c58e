"""A cell of a sweep: one choice of settings, which is trained once for each of its seeds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from marlctl.overrides import Overrides
from marlctl_shared.config import RunConfig


@dataclass(eq=False)
class Cell:
    config: RunConfig
    written: set[str]
    """The keys that the user gave it."""
    steps_by_seed: dict[int, int] = field(default_factory=dict)
    distinctions: Overrides = field(default_factory=dict)
    """What tells it from the other cells of its algorithm and task."""

    @property
    def label(self) -> str:
        return describe(self.config.algo, self.config.env.task, self.distinctions)


class Run(NamedTuple):
    cell: Cell
    config: RunConfig


def runs_of(cells: list[Cell]) -> list[Run]:
    """Seed by seed, so that an interrupted sweep has whole seeds of every cell."""
    seeds = dict.fromkeys(seed for cell in cells for seed in cell.steps_by_seed)
    return [
        Run(cell, cell.config.model_copy(update={"seed": seed, "steps": cell.steps_by_seed[seed]}))
        for seed in seeds
        for cell in cells
        if seed in cell.steps_by_seed
    ]


def describe(algo: str, task: str, settings: Overrides) -> str:
    return ", ".join([f"{algo} on {task}", *(f"{key}={value}" for key, value in settings.items())])
