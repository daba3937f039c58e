"""From a sweep file's grids to its distinct cells, each checked as `up` would check it."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from marlctl import settings
from marlctl.overrides import DEFAULTS, Overrides
from marlctl.sameness import fingerprint, identity
from marlctl.sweep.cell import Cell, describe
from marlctl.sweep.file import Axis, Grid, read_sweep
from marlctl_shared.config import RunConfig
from marlctl_shared.errors import InputError, NoEffect

Resolver = Callable[[Overrides], RunConfig]


def load(path: Path, typed: Overrides, resolve: Resolver = settings.resolve_chosen) -> list[Cell]:
    grids, axes = read_sweep(path, typed)
    try:
        cells = _distinct_cells(grids, axes, resolve)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    _tell_apart(cells)
    return cells


def _distinct_cells(grids: list[Grid], axes: list[Axis], resolve: Resolver) -> list[Cell]:
    cells: dict[str, Cell] = {}
    effective: set[Axis] = set()
    excuses: dict[Axis, dict[str, str]] = defaultdict(dict)  # one for each algorithm
    for grid in grids:
        seeds = _seeds(grid)
        for chosen in _combinations(grid):
            config, left_out = _resolve_what_applies(chosen, resolve)
            for key, excuse in left_out.items():
                excuses[grid[key]][config.algo] = excuse
            effective |= {axis for key, axis in grid.items() if key not in left_out}
            cell = cells.setdefault(fingerprint(identity(config)), Cell(config, set()))
            if config.code_folder != cell.config.code_folder:
                raise InputError("a sweep imports each module once, so code_folder takes one value")
            cell.written |= chosen.keys() - left_out.keys()
            for seed in seeds:
                cell.steps_by_seed[seed] = max(config.steps, cell.steps_by_seed.get(seed, 0))
    for axis in axes:
        if axis not in effective:
            reasons = excuses[axis].values() or ["Every grid sets its own."]
            raise InputError("\n".join([f"{axis.place}: {axis.key} affects no run.", *reasons]))
    return list(cells.values())


def _seeds(grid: Grid) -> list[int]:
    values = grid["seed"].values if "seed" in grid else [DEFAULTS["seed"]]
    return [settings.amend(RunConfig(), {"seed": value}).seed for value in values]


def _combinations(grid: Grid) -> Iterator[Overrides]:
    keys = [key for key in grid if key != "seed"]
    for values in itertools.product(*(grid[key].values for key in keys)):
        yield dict(zip(keys, values, strict=True))


def _resolve_what_applies(chosen: Overrides, resolve: Resolver) -> tuple[RunConfig, dict[str, str]]:
    """Also gives the keys that have no effect here, each with the reason."""
    left_out: dict[str, str] = {}
    while True:
        kept = {key: value for key, value in chosen.items() if key not in left_out}
        try:
            return resolve(kept), left_out
        except NoEffect as error:
            if not (unused := [key for key in kept if f"{key}.".startswith(f"{error.key}.")]):
                raise
            left_out |= dict.fromkeys(unused, str(error))
        except InputError as error:
            algo, task = (kept.pop(key, DEFAULTS[key]) for key in ("algo", "env.task"))
            raise InputError(f"{error}\nIn: {describe(algo, task, kept)}") from None


def _tell_apart(cells: list[Cell]) -> None:
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.config.algo, cell.config.env.task].append((cell, identity(cell.config)))
    for group in groups.values():
        written = sorted({key for cell, _ in group for key in cell.written})
        varied = [key for key in written if len({repr(values.get(key)) for _, values in group}) > 1]
        for cell, values in group:
            cell.distinctions = {key: values.get(key) for key in varied if key in cell.written}
