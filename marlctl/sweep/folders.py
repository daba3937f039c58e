"""Each run's folder: SWEEP/TASK/ALGO,KEY=VALUE/seedN.

A run that exists is known by its settings, not by its name, so it is still found when the grid grows.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from marlctl.overrides import Overrides
from marlctl.plugins import SOURCE
from marlctl.sameness import fingerprint, identity
from marlctl.sweep.cell import Cell, runs_of
from marlctl_shared.config import RunConfig
from marlctl_shared.errors import InputError
from marlctl_shared.run_folder import LAUNCHER, RunFolder

_HARDWARE = ("learner.device", "learner.precision")
"""A run's folder says what `auto` came to."""
_MAX_NAME_LENGTH = 120


@dataclass(eq=False)
class PlacedRun:
    cell: Cell
    config: RunConfig
    folder: RunFolder

    @property
    def name(self) -> str:
        """Within the sweep's folder."""
        return "/".join(self.folder.path.parts[-3:])

    @property
    def steps_reached(self) -> int:
        return (self.folder.read_summary() or self.folder.read_progress()).get("env_steps", 0)

    def prepare(self) -> None:
        """After this, `marlctl resume` starts it or carries it on."""
        with self.folder.lock(LAUNCHER):
            config = self.config
            if self.folder.config.exists():
                before = self.folder.read_config()
                if difference := _difference(config, before):  # someone else has used it since it was placed
                    raise InputError(difference)
                hardware = before.learner.model_dump(include={"device", "precision"})
                config = config.model_copy(update={"learner": config.learner.model_copy(update=hardware)})
            self.folder.write_config(config)


def place(cells: list[Cell], sweep_dir: Path) -> tuple[list[PlacedRun], list[Path]]:
    """The runs in order, and the run folders there that are none of them. Writes nothing."""
    if (sweep_dir.exists() and not sweep_dir.is_dir()) or RunFolder(sweep_dir).config.exists():
        raise InputError(f"{sweep_dir} is a file or a single run's folder. Choose another --sweep-dir.")
    paths = [path.parent for path in sorted(sweep_dir.glob("*/*/seed*/config.yaml"))]
    unclaimed = {path: RunFolder(path).read_config() for path in paths}
    runs = runs_of(cells)
    claimed = _claim([run.config for run in runs], unclaimed)
    # A cell's new seeds join those that it has.
    homes = {run.cell: path.parent for run, path in zip(runs, claimed, strict=True) if path}
    homes = _new_homes(cells, sweep_dir, taken=set(homes.values())) | homes
    for cell, home in homes.items():
        for path in sorted(unclaimed.keys() & home.glob("seed*")):
            if difference := _difference(cell.config, unclaimed[path]):
                raise _in_use(path, difference)
    placed = []
    for (cell, config), found in zip(runs, claimed, strict=True):
        folder = RunFolder(found or homes[cell] / f"seed{config.seed}")
        if not (found or folder.is_unused()):
            raise _in_use(folder.path, "it holds something else")
        placed.append(PlacedRun(cell, config, folder))
    return placed, list(unclaimed)


def _in_use(path: Path, problem: str) -> InputError:
    advice = "Undo the change, move that folder away, or choose another --sweep-dir."
    return InputError(f"{path} is in use: {problem}. {advice}")


def _claim(configs: list[RunConfig], unclaimed: dict[Path, RunConfig]) -> list[Path | None]:
    """The folder that each already has, if any, which is taken out of `unclaimed`."""
    alike = defaultdict(list)
    for path, config in unclaimed.items():
        alike[_without_hardware(config)].append(path)
    claimed: list[Path | None] = []
    for config in configs:
        paths = (path for path in alike[_without_hardware(config)] if path in unclaimed)
        claimed.append(found := next((x for x in paths if not _difference(config, unclaimed[x])), None))
        if found:
            del unclaimed[found]
    return claimed


def _without_hardware(config: RunConfig) -> tuple[str, int]:
    return fingerprint(identity(config) | dict.fromkeys(_HARDWARE)), config.seed


def _difference(wanted: RunConfig, found: RunConfig) -> str | None:
    now, before = identity(wanted), identity(found)
    if wanted.algo == found.algo and now.get(SOURCE) != before.get(SOURCE):
        return f"its run was trained before an edit to {wanted.algo}"
    for key in now | before:
        is_open = key in _HARDWARE and "auto" in (now[key], before[key])
        if not is_open and fingerprint({key: now.get(key)}) != fingerprint({key: before.get(key)}):
            return f"its run has {key} {before.get(key)}, and the sweep now gives {now.get(key)}"
    return None


def _new_homes(cells: list[Cell], sweep_dir: Path, taken: set[Path]) -> dict[Cell, Path]:
    """Where a name is cut short or is not the cell's alone, a hash ends it."""
    homes = {
        cell: sweep_dir / _safe(cell.config.env.task) / _variant(cell.config.algo, cell.distinctions)
        for cell in cells
    }
    uses = Counter(str(home).lower() for home in [*homes.values(), *taken])  # as some file systems do
    for cell, home in homes.items():
        if uses[str(home).lower()] > 1 or len(home.name) > _MAX_NAME_LENGTH:
            homes[cell] = home.with_name(
                f"{home.name[:_MAX_NAME_LENGTH]},{fingerprint(identity(cell.config))[:8]}"
            )
    return homes


def _variant(algo: str, distinctions: Overrides) -> str:
    return ",".join([_safe(algo), *(_safe(f"{key}={value}") for key, value in distinctions.items())])


def _safe(text: str) -> str:
    """Neither a shell nor a file system reads more into it."""
    return re.sub(r"^[-.]+|[^-\w.+=]+", "-", text, flags=re.ASCII).strip("-")[:_MAX_NAME_LENGTH] or "task"
