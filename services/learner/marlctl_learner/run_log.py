"""`evals.csv` and `metrics.jsonl`: logs that a restore cuts back to the checkpoint."""

import csv
import json
import os
import time
from collections.abc import Callable
from typing import Any

from marlctl_learner.schedule import EvalPoint
from marlctl_shared.run_folder import RunFolder
from marlctl_shared.scores import by_key
from marlctl_shared.wire import Arrays


class RunLog:
    def __init__(
        self,
        folder: RunFolder,
        engine: str,
        state: dict[str, Any] | None,
        track: Callable[[str], None] = lambda lines: None,
    ) -> None:
        """`track` is given every line of `metrics.jsonl`, beginning with those that are there."""
        state = state or {"sizes": [0, 0], "totals": {}, "last_eval": None, "wall_seconds": 0.0}
        self._paths = (folder.evals, folder.metrics)
        for path, size in zip(self._paths, state["sizes"], strict=True):
            with path.open("ab") as file:
                file.truncate(min(size, file.tell()))
        self._folder, self._engine, self._track = folder, engine, track
        track(folder.metrics.read_text())
        self._totals: dict[str, tuple[float, int]] = state["totals"]
        self._started = time.monotonic() - state["wall_seconds"]
        self.last_eval: dict[str, float] | None = state["last_eval"]

    @property
    def wall_seconds(self) -> float:
        return round(time.monotonic() - self._started, 2)

    def add_training(self, metrics: dict[str, float]) -> None:
        for name, value in metrics.items():
            total, count = self._totals.get(name, (0.0, 0))
            self._totals[name] = (total + value, count + 1)

    def write_training(self, env_steps: int, updates: int) -> None:
        """One line with the means since the last."""
        means = {name: total / count for name, (total, count) in self._totals.items()}
        self._write_metrics("train", {"env_steps": env_steps, "updates": updates, **means})
        self._totals = {}

    def write_evaluation(self, point: EvalPoint, scores: Arrays) -> dict[str, float]:
        with self._folder.evals.open("a", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            if file.tell() == 0:
                writer.writerow(
                    ["engine", *point, "episode", *("length" if n == "steps" else n for n in scores)]
                )
            for episode, row in enumerate(zip(*scores.values(), strict=True)):
                writer.writerow([self._engine, *point.values(), episode, *(f"{value:.7g}" for value in row)])

        means = {key: float(values.mean()) for key, values in by_key(scores).items()}
        self.last_eval = {**point, "episodes": len(scores["steps"]), **means}  # type: ignore[dict-item]
        self._write_metrics("eval", self.last_eval)
        return means

    def _write_metrics(self, kind: str, values: dict[str, float]) -> None:
        line = {"kind": kind, "engine": self._engine, **values, "wall_seconds": self.wall_seconds}
        text = json.dumps(line) + "\n"
        with self._folder.metrics.open("a") as file:
            file.write(text)
        self._track(text)

    def state(self) -> dict[str, Any]:
        for path in self._paths:
            with path.open("ab") as file:
                os.fsync(file.fileno())
        return {
            "sizes": [path.stat().st_size for path in self._paths],
            "totals": self._totals,
            "last_eval": self.last_eval,
            "wall_seconds": self.wall_seconds,
        }
