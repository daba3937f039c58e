"""What `up`, `resume` and `status` do. Everything that can be refused is refused before a file is written."""

import itertools
import re
import shlex
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from marlctl import background, plugins, settings
from marlctl.display import Display, duration, one_line, score_fields
from marlctl.process import StopSignal
from marlctl.supervisor import Supervisor
from marlctl_learner.trackers import chosen_trackers
from marlctl_replay.budget import check_budget
from marlctl_shared.config import RunConfig
from marlctl_shared.envs.labels import ENGINE_NAMES, conditions
from marlctl_shared.errors import InputError, RunError
from marlctl_shared.run_folder import FOLDER_LABEL, LAUNCHER, RunFolder, config_text
from marlctl_shared.yaml_files import as_comment

if TYPE_CHECKING:
    from marlctl_learner.policy_file import PolicyFile


@dataclass(frozen=True)
class Launch:
    """How a run's services are started. None of it changes the result."""

    actors: int = 1
    inline: bool = False
    detach: bool = False


def dry_run(config: RunConfig, run_dir: Path | None) -> None:
    """Settings on standard output, as a file for `--config`."""
    _refuse_used_folder(run_dir)
    config = settings.fit_to_machine(config)
    _warm_start(config)
    needs = f"Its experience needs up to {check_budget(config).human_readable()}."
    print(as_comment(_headline(config)) + as_comment(needs) + config_text(config), end="")


def up(config: RunConfig, run_dir: Path | None, launch: Launch) -> int:
    _refuse_used_folder(run_dir)
    config = settings.fit_to_machine(config)
    warm_start = _warm_start(config)
    folder = RunFolder(run_dir or _new_folder(config))
    with folder.lock(LAUNCHER):
        _refuse_used_folder(run_dir)  # again, now that no other launcher can take it
        folder.write_config(config)
        if warm_start:
            warm_start.write(folder.warm_start)
        if not launch.detach:
            return _follow(folder, config, launch)
    return _detach(folder, config, launch)


def resume(
    run_dir: Path, steps: str | None, device: str | None, launch: Launch, in_sweep: bool = False
) -> int:
    folder = RunFolder(run_dir)
    before = folder.read_config()
    with folder.lock(LAUNCHER):
        config = settings.amend(before, {"steps": steps, "learner.device": device})
        summary = folder.read_summary()
        if before.steps <= config.steps and folder.has_finished(config):
            print(f"{run_dir} has finished at {summary['env_steps']:,} steps. A larger --steps would go on.")
            return 0
        reached = status(run_dir)["env_steps"]
        if config.steps != before.steps and config.steps <= reached:
            raise InputError(f"--steps is the run's total, and {run_dir} has already reached {reached:,}")
        folder.register(LAUNCHER)  # before the slow part, so that `down` finds it
        if plugins.has_been_edited(config):
            edit = f"{config.algo} has been edited since this run was set up"
            if in_sweep:  # whose seeds must all have the same code
                raise InputError(f"{edit}. Undo the edit, or choose another --sweep-dir.")
            print(f"note: {edit}. It goes on with the new code, under the old hash.", file=sys.stderr)
        config = settings.fit_to_machine(config)
        for role in ("learner", "replay"):  # left by a killed launcher and still saving, or started by hand
            with folder.lock(role):
                pass
        if config != before:
            folder.write_config(config)
        for mark in folder.end_marks.values():
            mark.unlink(missing_ok=True)
        if not launch.detach:
            return _follow(folder, config, launch)
    return _detach(folder, config, launch)


def status(run_dir: Path) -> dict[str, Any]:
    folder = RunFolder(run_dir)
    config, processes = folder.read_config(), folder.processes()
    summary, progress = folder.read_summary(), folder.read_progress()
    running = bool(processes)
    known = {"env_steps": 0, "updates": 0, "eval": None} | (
        (progress or summary) if running else summary or progress
    )
    return {
        "algo": config.algo,
        "task": config.env.task,
        "engine": config.env.engine,
        "steps": config.steps,
        **known,
        "status": "running" if running else known.get("status", "interrupted"),
        "services": [process for process in processes if process["role"] != LAUNCHER],
    }


def _warm_start(config: RunConfig) -> "PolicyFile | None":
    from marlctl_learner.warm_start import read_source  # imports torch, which `status` must not

    return read_source(config)


def _refuse_used_folder(run_dir: Path | None) -> None:
    if run_dir and not RunFolder(run_dir).is_unused():
        advice = (
            f", or carry on with `{_resume_command(run_dir)}`" if RunFolder(run_dir).config.exists() else ""
        )
        raise InputError(
            f"{run_dir} already exists and is not an empty folder. Choose another --run-dir{advice}."
        )


def _new_folder(config: RunConfig) -> Path:
    task = re.sub(r"^mujoco:|^pettingzoo:|\.ya?ml$", "", config.env.task).replace(":", "-")
    algo = re.sub(r"[^+]*:", "", config.algo)  # of a user's class, only its name
    stem = f"runs/{algo}-{task}-seed{config.seed}-{datetime.now():%Y%m%d-%H%M%S}"
    for copy in itertools.count(1):
        path = Path(stem if copy == 1 else f"{stem}-{copy}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return path


def _headline(config: RunConfig) -> str:
    hardware = f"{config.learner.device}, {config.learner.precision}"
    return f"{config.algo} on {config.env.task} | engine: {' | '.join(conditions(config.env))} | {hardware}"


def _resume_command(run_dir: Path) -> str:
    return shlex.join(["marlctl", "resume", str(run_dir)])


def mention_idle_actors(config: RunConfig, actors: int) -> None:
    busy, remedy = len(config.ticket_sizes), "A smaller rollout.envs_per_ticket"
    if not config.is_ppo:  # whose rounds do not wait for one another
        busy *= config.collection.lag + 1
        remedy = "A larger collection.lag or a smaller collection.episodes_per_ticket"
    if actors > busy:
        print(
            f"note: only {busy} of {actors} actors can have work at once. {remedy} would use more.",
            file=sys.stderr,
        )


def _announce(folder: RunFolder, config: RunConfig, launch: Launch) -> None:
    print(f"{_headline(config)}{FOLDER_LABEL}{folder.path}", flush=True)
    mention_idle_actors(config, launch.actors)


def _detach(folder: RunFolder, config: RunConfig, launch: Launch) -> int:
    _announce(folder, config, launch)
    background.start(folder, [f"--actors={launch.actors}", *["--inline"] * launch.inline])
    print("It is running in the background.")
    for command in (["status"], ["logs", "--follow"], ["down"]):
        print(f"  {shlex.join(['marlctl', *command, str(folder.path)])}")
    return 0


def _follow(folder: RunFolder, config: RunConfig, launch: Launch) -> int:
    stop = StopSignal()
    _announce(folder, config, launch)
    folder.register(LAUNCHER)
    folder.progress.unlink(missing_ok=True)
    try:
        with Display(folder, config.steps, stop, chosen_trackers(config.tracking)) as display:
            if launch.inline:
                from marlctl.services import run_inline

                turns = run_inline(folder, stop)
            else:
                turns = Supervisor(folder, launch.actors, stop, display.tell).run()
            with closing(turns):
                for _ in turns:
                    display.refresh()
    except RunError as error:
        with suppress(OSError):  # a full disk must not hide the cause
            folder.summarise_early_end(config, "failed", error=str(error))
        raise
    folder.summarise_early_end(config, "stopped")
    return _report(folder, config, stop, display.tell)


def _report(folder: RunFolder, config: RunConfig, stop: StopSignal, tell: Callable[[str], None]) -> int:
    summary = folder.read_summary()
    finished = folder.has_finished(config)
    if not summary["weights_sha256"]:
        tell("Stopped without a new checkpoint.")
    else:
        outcome = "Finished" if finished else "Stopped and saved"
        tell(f"{outcome} at {summary['env_steps']:,} steps, after {duration(summary['wall_seconds'])}.")
        if summary["eval"]:
            tell(f"Last evaluation, on the {ENGINE_NAMES[config.env.engine]}:")
            tell(f"  {one_line(score_fields(summary['eval']))}")
        tell(f"Results:\n  {folder.curves}\n  {folder.summary}")
    if finished:
        return 0
    tell(f"Carry on with: {_resume_command(folder.path)}")
    return stop.exit_status
