"""The run folder: where each file is, and the small files that several processes read."""

import os
from contextlib import AbstractContextManager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
import yaml
from pydantic import ValidationError

from marlctl_shared.applicable import used_settings
from marlctl_shared.config import RunConfig, nested
from marlctl_shared.errors import InputError
from marlctl_shared.files import exclusive, read_json, replacing, write_json
from marlctl_shared.yaml_files import as_yaml

FORMAT_VERSION = 1
LAUNCHER = "launcher"
"""It locks and registers as a service does."""
PROVENANCE_KEYS = ("format_version", "versions")
"""What `config.yaml` holds besides settings."""
FOLDER_LABEL = " | run folder: "
"""What comes before the path, in a launcher's first line."""
_OPTIONAL_SECTIONS = ("init_from", "tracking")
"""Format 1 allows a folder without them, and their defaults change nothing."""


def config_text(config: RunConfig) -> str:
    versions = {package: version(package) for package in ("marlctl", "torch", "numba", "numpy")}
    document = {"format_version": FORMAT_VERSION, "versions": versions, **nested(used_settings(config))}
    return as_yaml(document)


def _config_from(document: Any) -> RunConfig:
    if not isinstance(document, dict) or "format_version" not in document:
        raise ValueError("it has no format_version, so it is not a run's settings")
    if (found := document["format_version"]) != FORMAT_VERSION:
        raise ValueError(f"its format is {found}, and this marlctl reads format {FORMAT_VERSION}")
    try:
        config = RunConfig.model_validate({k: v for k, v in document.items() if k not in PROVENANCE_KEYS})
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise ValueError("; ".join(problems)) from error
    present = {*document, *_OPTIONAL_SECTIONS}
    if missing := [name for name in nested(used_settings(config)) if name not in present]:
        raise ValueError(f"it lacks {', '.join(missing)}")  # defaults would silently change the run
    return config


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.evals = path / "evals.csv"
        self.metrics = path / "metrics.jsonl"
        self.summary = path / "summary.json"
        self.curves = path / "curves.png"
        self.checkpoints = path / "checkpoints"
        self.policies = self.checkpoints / "policies"
        self.policy_index = self.policies / "index.json"
        self.warm_start = self.checkpoints / "warm-start.npz"
        self.logs = path / "logs"
        # Each says that the hub knows the run has finished. Replay and the learner may have a folder each.
        self.end_marks = {role: self.checkpoints / f"{role}-finished.json" for role in ("learner", "replay")}
        self._live = path / ".live"
        self.progress = self._live / "progress.json"

    def write_config(self, config: RunConfig) -> None:
        with replacing(self.config) as file:
            file.write(config_text(config).encode())

    def require_run(self) -> None:
        if not self.config.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no config.yaml")

    def read_config(self) -> RunConfig:
        self.require_run()
        try:
            with self.config.open("rb") as file:
                return _config_from(yaml.safe_load(file))
        except (yaml.YAMLError, ValueError) as error:
            raise InputError(f"cannot read {self.config}: {error}") from error

    def read_progress(self) -> dict[str, Any]:
        """The learner's last report, if any."""
        try:
            return read_json(self.progress, default={})
        except InputError:  # torn by a power cut
            return {}

    def read_summary(self) -> dict[str, Any]:
        """Empty while the run is under way."""
        return read_json(self.summary, default={})

    def write_summary(self, config: RunConfig, status: str, **results: Any) -> None:
        """What `results` leaves out is taken from the last progress report, or is null."""
        progress = {"env_steps": 0, "updates": 0} | self.read_progress()
        summary = {
            "status": status,
            "algo": config.algo,
            "task": config.env.task,
            "engine": config.env.engine,
            "reward": used_settings(config).get("env.reward"),
            "seed": config.seed,
            **{
                key: progress.get(key)
                for key in ("env_steps", "updates", "wall_seconds", "weights_sha256", "eval")
            },
        }
        write_json(self.summary, summary | results)

    def summarise_early_end(self, config: RunConfig, status: str, **results: Any) -> None:
        """For a run that ends without a checkpoint. The summary of an earlier one stays."""
        if not self.read_summary().get("weights_sha256"):
            self.write_summary(config, status, **results)

    def has_finished(self, config: RunConfig) -> bool:
        summary = self.read_summary()
        return summary.get("status") == "finished" and summary["env_steps"] >= config.steps

    def lock(self, holder: str) -> AbstractContextManager[None]:
        """Keep out any second launcher, learner or replay."""
        self._make_live_folder()
        return exclusive(self._live / f"{holder}.lock", busy=f"another {holder} is using {self.path}")

    def is_unused(self) -> bool:
        return not self.path.exists() or (self.path.is_dir() and set(self.path.iterdir()) <= {self._live})

    def register(self, role: str, metrics_url: str | None = None, **details: str) -> None:
        """Make this process known to `processes`."""
        self._make_live_folder()
        entry = {"role": role, "pid": os.getpid(), "metrics_url": metrics_url, **details}
        record = {"entry": entry, "started": psutil.Process().create_time(), "folder": self._identity()}
        write_json(self._live / f"process-{role}-{os.getpid()}.json", record, durable=False)

    def processes(self) -> list[dict[str, Any]]:
        """The registered processes that are still running."""
        running = []
        for path in sorted(self._live.glob("process-*.json")):
            with suppress(psutil.Error, ValueError):  # gone, or its record was torn by a power cut
                record = read_json(path)
                process = psutil.Process(record["entry"]["pid"])
                is_same = abs(process.create_time() - record["started"]) < 2  # pids get reused
                if (
                    is_same
                    and record["folder"] == self._identity()
                    and process.status() != psutil.STATUS_ZOMBIE
                ):
                    running.append(record["entry"])
        return running

    def _identity(self) -> list[int]:
        """A copy of a live run's folder must not claim its processes."""
        status = self._live.stat()
        return [status.st_dev, status.st_ino]

    def _make_live_folder(self) -> None:
        try:
            self._live.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot use {self.path} as a run folder: {error.strerror}") from error
