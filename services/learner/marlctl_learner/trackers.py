"""Handing the lines of `metrics.jsonl` to TensorBoard and W&B.

Each has a process of its own, `tracker_process`, so that whatever befalls it cannot reach the run.
"""

import logging
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from marlctl_shared.config import TrackingSettings
from marlctl_shared.extras import require_extra
from marlctl_shared.run_folder import RunFolder

log = logging.getLogger(__name__)

FINISH_SECONDS = 30.0
"""How long a tracker has for its last lines, once the learner has ended."""


def chosen_trackers(settings: TrackingSettings) -> list[str]:
    """Each name is also its package's, its extra's and its log's."""
    choices = {"tensorboard": settings.tensorboard, "wandb": settings.wandb_project}
    return [name for name, is_chosen in choices.items() if is_chosen]


def check_installed(settings: TrackingSettings) -> None:
    for name in chosen_trackers(settings):
        require_extra(name, f"tracking with {name}", name)


class Trackers:
    """A line may be sent again, as after a restore. The process passes on only what is new."""

    def __init__(self, folder: RunFolder, settings: TrackingSettings, run_id: str) -> None:
        self._feeds: list[_Feed] = []
        for name in chosen_trackers(settings):
            try:
                folder.logs.mkdir(exist_ok=True)
                self._feeds.append(_Feed([name, str(folder.path), run_id], folder.logs / f"{name}.log"))
            except OSError as error:
                log.warning("the %s tracker did not start: %s", name, error)

    def send(self, lines: str) -> None:
        for feed in self._feeds:
            feed.lines.put(lines)

    def close(self) -> None:
        deadline = time.monotonic() + FINISH_SECONDS
        for feed in self._feeds:
            feed.lines.put(None)
        for feed in self._feeds:
            feed.end_by(deadline)


class _Feed:
    def __init__(self, arguments: list[str], log_path: Path) -> None:
        self.lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._log_path = log_path
        command = [sys.executable, "-P", "-m", "marlctl_learner.tracker_process", *arguments]
        with log_path.open("ab") as output:
            # In a session of its own, it outlives a killed learner for long enough to flush.
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True
            )
        threading.Thread(target=self._write, daemon=True).start()

    def end_by(self, deadline: float) -> None:
        try:
            self._process.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        if self._process.returncode < 0:
            with suppress(OSError), self._log_path.open("a") as output:
                output.write(f"error: it was killed, or did not finish within {FINISH_SECONDS:g} s\n")

    def _write(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            for lines in iter(self.lines.get, None):
                pipe.write(lines.encode())
                pipe.flush()
