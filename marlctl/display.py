"""What a person sees of a run: a live panel in a terminal, and plain lines anywhere else."""

import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from types import TracebackType
from typing import Any, Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from marlctl.logs import reported_error
from marlctl_shared.envs.labels import ENGINE_NAMES
from marlctl_shared.run_folder import RunFolder
from marlctl_shared.scores import SHARES
from marlctl_shared.waits import WaitNotice

_LIVE_SECONDS, _PLAIN_SECONDS = 0.5, 5.0


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def score_fields(evaluation: dict[str, float] | None) -> dict[str, str]:
    if not evaluation:
        return {}
    shares = {label: f"{evaluation[name]:.0%}" for name, label in SHARES.items() if name in evaluation}
    return {**shares, "return": f"{evaluation['return_mean']:.1f}"}


def progress_fields(progress: dict[str, Any], total_steps: int) -> dict[str, str]:
    rate, steps = progress["steps_per_second"], progress["env_steps"]
    return {
        "steps": f"{steps:,}/{total_steps:,}",
        "rate": f"{rate:,.0f}/s",
        "time left": duration(max(total_steps - steps, 0) / rate) if rate else "unknown",
        **score_fields(progress["eval"]),
        "bottleneck": progress["bottleneck"],
    }


def one_line(fields: dict[str, str]) -> str:
    return " | ".join(f"{label} {value}" for label, value in fields.items())


def status_text(report: dict[str, Any]) -> str:
    lines = [
        f"{report['status']}: {report['algo']} on {report['task']} | engine: {ENGINE_NAMES[report['engine']]}"
    ]
    if report["status"] == "running" and "bottleneck" in report:
        lines.append(one_line(progress_fields(report, report["steps"])))
    else:
        lines.append(
            one_line(
                {"steps": f"{report['env_steps']:,}/{report['steps']:,}", **score_fields(report["eval"])}
            )
        )
    if "error" in report:
        lines.append(report["error"])
    lines += [f"hub        {service['hub']}" for service in report["services"] if "hub" in service]
    lines += ["{role:<10} pid {pid:<8} {metrics_url}".format(**service) for service in report["services"]]
    return "\n".join(lines)


class Screen:
    """Lines of text and, in a terminal, a live panel below them."""

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)

    def __enter__(self) -> Self:
        if self._console.is_interactive and sys.stdout.isatty():  # FORCE_COLOR makes a pipe interactive
            self._live.start()
            self._show(Text("Starting. The first run on a machine also compiles its kernels."))
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        with self._stopping_if_unread():
            self._live.stop()

    def tell(self, line: str) -> None:
        with self._stopping_if_unread():
            self._console.print(line)

    def _show(self, panel: RenderableType) -> None:
        with self._stopping_if_unread():
            self._live.update(panel, refresh=True)

    @contextmanager
    def _stopping_if_unread(self) -> Iterator[None]:
        """A closed terminal, or a `| tee` that Ctrl-C ended, must not keep the run from saving."""
        try:
            yield
        except (OSError, SystemExit):  # rich turns a broken pipe into SystemExit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            self._stop.set()


class Display(Screen):
    def __init__(
        self, folder: RunFolder, total_steps: int, stop: threading.Event, trackers: Sequence[str] = ()
    ) -> None:
        super().__init__(stop)
        self._folder, self._total_steps = folder, total_steps
        self._due, self._notice = 0.0, WaitNotice(self.tell, first_seconds=30)
        logs = (folder.logs / f"{name}.log" for name in trackers)
        self._tracker_logs = {path: path.stat().st_size if path.exists() else 0 for path in logs}

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        super().__exit__(kind, error, traceback)
        self._mention_failed_trackers()

    def refresh(self) -> None:
        if time.monotonic() < self._due:
            return
        progress = self._folder.read_progress()
        if not progress or not (progress["steps_per_second"] or self._due):
            self._notice.waiting("the first steps (a first run compiles its kernels; see marlctl logs)")
            return
        self._mention_failed_trackers()
        fields = progress_fields(progress, self._total_steps)
        self._due = time.monotonic() + (_LIVE_SECONDS if self._live.is_started else _PLAIN_SECONDS)
        if self._live.is_started:
            self._show(self._panel(progress["env_steps"], fields))
        else:
            self.tell(one_line(fields))

    def _mention_failed_trackers(self) -> None:
        for path, start in list(self._tracker_logs.items()):
            if path.exists() and (error := reported_error(path, start)):
                del self._tracker_logs[path]
                cause = error.partition("\n")[0]
                self.tell(f"note: the {path.stem} tracker failed, which leaves the run as it is: {cause}")

    def _panel(self, steps: int, fields: dict[str, str]) -> Group:
        table = Table.grid(padding=(0, 2))
        table.add_column(style="dim")
        for label, value in fields.items():
            table.add_row(label, value)
        return Group(ProgressBar(self._total_steps, steps, width=48), Text(), table)
