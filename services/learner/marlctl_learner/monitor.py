"""How a run is going right now: Prometheus metrics, and the progress file that displays read."""

import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from marlctl_learner.schedule import Position
from marlctl_shared.config import RunConfig
from marlctl_shared.files import write_json
from marlctl_shared.metrics import Exporter
from marlctl_shared.protocol import Role

_REPORT_SECONDS = 0.5
_WINDOW_REPORTS = 20
_STARVED_SHARE = 0.2
"""A learner that waits more than this share of its time is not the bottleneck."""


class _Reading(NamedTuple):
    at: float
    env_steps: int
    waited: dict[str, float]


class Monitor:
    def __init__(self, progress_path: Path, config: RunConfig, metrics: Exporter) -> None:
        self._path = progress_path
        self._window: deque[_Reading] = deque(maxlen=_WINDOW_REPORTS)
        self._waited: dict[str, float] = dict.fromkeys((Role.ACTOR, Role.REPLAY, Role.EVALUATOR), 0.0)
        self._wait_seconds = metrics.counter(
            "wait_seconds", "Time spent waiting, by the role awaited", ["on"]
        )
        for role in self._waited:
            self._wait_seconds.labels(role)
        self._env_steps = metrics.gauge("env_steps", "Joint environment steps learned from")
        self._updates = metrics.gauge("updates", "Rounds learned from")
        self._training = metrics.gauge("training", "The newest round's losses and statistics", ["name"])
        self._evaluation = metrics.gauge("evaluation", "The newest evaluation's means", ["name"])
        self.update_seconds = metrics.durations("update_seconds", "Time for one update")
        self.checkpointed = metrics.gauge(
            "checkpoint_timestamp_seconds", "When the last checkpoint was committed"
        )
        self.checkpoint_failures = metrics.counter("checkpoint_failures", "Checkpoints that were not written")
        self.epoch = metrics.gauge("epoch", "Starts of the learner or of replay so far")
        metrics.gauge("target_steps", "Steps at which the run ends").set(config.steps)
        interval = metrics.gauge("checkpoint_interval_seconds", "Time between checkpoints")
        interval.set(config.learner.checkpoint_seconds)

    def add_wait(self, on: str, seconds: float) -> None:
        self._waited[on] += seconds
        self._wait_seconds.labels(on).inc(seconds)

    def show_training(self, metrics: dict[str, float]) -> None:
        for name, value in metrics.items():
            self._training.labels(name).set(value)

    def show_evaluation(self, means: dict[str, float]) -> None:
        for name, value in means.items():
            self._evaluation.labels(name).set(value)

    def report(self, position: Position, last_eval: dict[str, float] | None) -> None:
        """Cheap to call often: it writes twice a second."""
        now = _Reading(time.monotonic(), position.env_steps, dict(self._waited))
        if self._window and now.at < self._window[-1].at + _REPORT_SECONDS:
            return
        if self._window and (not self._window[-1].env_steps or now.env_steps < self._window[-1].env_steps):
            self._window.clear()  # start-up, or a restore, says nothing of the rate
        self._window.append(now)
        then = self._window[0]
        seconds = now.at - then.at
        waited = {role: now.waited[role] - then.waited[role] for role in now.waited}
        starved = sum(waited.values()) > _STARVED_SHARE * seconds
        self._env_steps.set(position.env_steps)
        self._updates.set(position.updates)
        progress = {
            "env_steps": position.env_steps,
            "updates": position.updates,
            "steps_per_second": (now.env_steps - then.env_steps) / seconds if seconds else 0.0,
            "bottleneck": max(waited, key=waited.__getitem__) if starved else Role.LEARNER,
            "eval": last_eval,
        }
        write_json(self._path, progress, durable=False)
