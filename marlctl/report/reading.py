"""Finding run folders, and reading their evaluations."""

import codecs
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json

from marlctl.report.text import printable
from marlctl_shared.config import RunConfig
from marlctl_shared.errors import InputError
from marlctl_shared.run_folder import RunFolder
from marlctl_shared.scores import compared_scores


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    config: RunConfig
    status: str
    steps: np.ndarray  # (point,)
    seconds: np.ndarray  # (point,)
    scores: np.ndarray  # (panel, point)
    fault: str = ""  # why its evaluations could not be read

    @property
    def reached(self) -> int:
        return int(self.steps.max(initial=0))


class LeftOut(NamedTuple):
    name: str
    reason: str


def read_runs(folders: Sequence[Path], out: Path) -> tuple[list[Run], list[LeftOut]]:
    for folder in folders:
        if not folder.exists():
            raise InputError(f"{printable(folder)} does not exist")
    found: dict[Path, Path] = {}
    left_out: list[LeftOut] = []
    for folder in folders:
        paths = list(_run_folders(folder, left_out)) if folder.is_dir() else []
        if not paths and folder.resolve() != out.resolve():  # as a shell's * may name the last report
            left_out.append(LeftOut(printable(folder), "it holds no run"))
        for path in paths:
            found.setdefault(path.resolve(), path)
    runs = []
    for path in found.values():
        try:
            runs.append(_read_run(RunFolder(path)))
        except (InputError, OSError) as error:
            left_out.append(LeftOut(printable(path), printable(" ".join(str(error).split()))))
    return runs, left_out


def _run_folders(root: Path, left_out: list[LeftOut]) -> Iterator[Path]:
    def name_unreadable(error: OSError) -> None:
        left_out.append(LeftOut(printable(error.filename), f"it cannot be read: {error.strerror}"))

    visited = set()
    for name, children, files in os.walk(root, onerror=name_unreadable, followlinks=True):
        path = Path(name)
        if (real := path.resolve()) in visited:  # a link may lead in a circle
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(child for child in children if not child.startswith("."))
        if _is_a_run(RunFolder(path), files):
            yield path


def _is_a_run(folder: RunFolder, files: list[str]) -> bool:
    """A broken one too, but not a project that merely has a `config.yaml` of its own."""
    if folder.metrics.name in files or folder.evals.name in files:
        return True
    signs = (folder.summary, folder.progress.parent)
    return folder.config.name in files and any(path.exists() for path in signs)


def _read_run(folder: RunFolder) -> Run:
    config, status, fault = folder.read_config(), "broken", ""
    try:
        columns = _read_evaluations(folder, config)
        status = _status(folder)
    except (ValueError, OSError) as error:
        columns, fault = np.zeros((2, 0)), printable(error)
    return Run(printable(folder.path), config, printable(status), columns[0], columns[1], columns[2:], fault)


def _status(folder: RunFolder) -> str:
    if not isinstance(summary := folder.read_summary(), dict):
        raise ValueError(f"{folder.summary.name} is not a run's summary")
    return "running" if folder.processes() else summary.get("status", "interrupted")


def _read_evaluations(folder: RunFolder, config: RunConfig) -> np.ndarray:
    """Rows of steps, seconds and each panel's metric."""
    keys = ("step", "wall_seconds", *(panel.key for panel in compared_scores(config.env)))
    try:
        points = [line for line in _lines(folder.metrics) if line["kind"] == "eval"]
        engines = {point["engine"] for point in points}
        columns = np.array(list(map(itemgetter(*keys), points)), float).reshape(-1, len(keys)).T
    except KeyError as error:
        raise ValueError(f"a line of {folder.metrics.name} lacks {error}") from error
    except TypeError as error:
        raise ValueError(f"{folder.metrics.name} holds something other than metrics") from error
    steps = columns[0]
    if engines - {config.env.engine}:
        raise ValueError(f"{folder.metrics.name} and {folder.config.name} name different engines")
    if not np.isfinite(columns).all():
        raise ValueError(f"an evaluation in {folder.metrics.name} is not a finite number")
    if (np.diff(steps) <= 0).any() or (np.diff(columns[1]) < 0).any():
        raise ValueError(f"the evaluations in {folder.metrics.name} are repeated or out of order")
    if len(steps) > 1 and steps[-2] < config.steps < steps[-1] and steps[-1] % config.eval.interval:
        steps[-1] = config.steps  # the last weights, which each seed overshoots by a few steps of its own
    return columns


def _lines(path: Path) -> Iterator[Any]:
    lines = path.read_bytes().removeprefix(codecs.BOM_UTF8).split(b"\n") if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            yield from_json(line)
        except ValueError:
            if line.strip() and number < len(lines):  # the last may be half written
                raise ValueError(f"line {number} of {path.name} is not JSON") from None
