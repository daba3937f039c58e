"""What `sweep` does. Everything that can be refused is refused before a run starts."""

import shlex
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from marlctl import settings
from marlctl.numerals import plural
from marlctl.process import StopSignal
from marlctl.sweep.cell import Cell
from marlctl.sweep.folders import PlacedRun, place
from marlctl.sweep.packing import Capacity, Needs, needs_of
from marlctl.sweep.pool import Pool
from marlctl.sweep.progress import SweepDisplay
from marlctl_shared.envs.labels import ENGINE_NAMES
from marlctl_shared.errors import InputError
from marlctl_shared.files import exclusive


def dry_run(cells: list[Cell], sweep_dir: Path) -> None:
    runs = _placed(cells, sweep_dir)
    unfinished = _check_unfinished(runs, actors=None)
    print(_headline(runs, len(unfinished), sweep_dir))
    width = max(len(run.name) for run in runs)
    for run in runs:
        state = "finished" if run not in unfinished else "resume" if run.folder.config.exists() else "new"
        print(f"{state:<9}{run.name:<{width}}  {run.steps_reached:,}/{run.config.steps:,} steps")


def train(cells: list[Cell], sweep_dir: Path, jobs: int | None, actors: int | None) -> int:
    runs = _placed(cells, sweep_dir)
    unfinished = _check_unfinished(runs, actors)
    try:
        sweep_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {sweep_dir} as a sweep's folder: {error.strerror}") from error
    with exclusive(sweep_dir / ".sweep.lock", busy=f"another sweep is using {sweep_dir}"):
        stop = StopSignal()
        print(_headline(runs, len(unfinished), sweep_dir), flush=True)
        with SweepDisplay(list(unfinished), len(runs), stop) as display:
            pool = Pool(unfinished, Capacity.of_this_machine(jobs), stop, display.tell)
            with closing(pool.run()) as turns:
                for _ in turns:
                    display.refresh(pool)
    left = len(unfinished) - len(pool.finished)
    _report(pool, len(runs), left, sweep_dir, display.tell)
    return 0 if not left else stop.exit_status if stop.is_set() else 1


def _placed(cells: list[Cell], sweep_dir: Path) -> list[PlacedRun]:
    runs, others = place(cells, sweep_dir)
    longer = [
        run.folder.path
        for run in runs
        if run.steps_reached >= run.config.steps and run.folder.read_config().steps > run.config.steps
    ]
    for paths, remark in [(others, "that this sweep does not list"), (longer, "already past its steps")]:
        if paths:
            print(
                f"note: {sweep_dir} has {plural(len(paths), 'run')} {remark}, such as {paths[0]}. "
                "A report includes those too.",
                file=sys.stderr,
            )
    return runs


def _check_unfinished(runs: list[PlacedRun], actors: int | None) -> dict[PlacedRun, Needs]:
    """What each needs of this machine, which must be able to train it."""
    from marlctl_learner.warm_start import read_source  # imports torch, so the quick checks come first

    by_cell: dict[Cell, Needs] = {}
    unfinished = {}
    for run in runs:
        if run.folder.has_finished(run.config):
            continue
        try:
            if run.cell not in by_cell:
                by_cell[run.cell] = needs_of(settings.fit_to_machine(run.config), actors)
            if not run.folder.warm_start.exists():
                read_source(run.config)
        except InputError as error:
            raise InputError(f"{run.name}: {error}") from None
        unfinished[run] = by_cell[run.cell]
    return unfinished


def _headline(runs: list[PlacedRun], unfinished: int, sweep_dir: Path) -> str:
    engines = ", ".join(dict.fromkeys(ENGINE_NAMES[run.config.env.engine] for run in runs))
    return f"{plural(len(runs), 'run')}, {unfinished:,} to do | engine: {engines} | sweep folder: {sweep_dir}"


def _report(pool: Pool, total: int, left: int, sweep_dir: Path, tell: Callable[[str], None]) -> None:
    for run, cause in pool.failed.items():
        print(f"error: {run.folder.path} failed: {cause}", file=sys.stderr)
    failures = f", and {len(pool.failed):,} failed" if pool.failed else ""
    advice = " The same command carries on." if left else ""
    tell(f"{total - left:,} of {plural(total, 'run')} finished{failures}.{advice}")
    if left < total:
        tell(f"Compare them with: {shlex.join(['marlctl', 'report', str(sweep_dir)])}")
