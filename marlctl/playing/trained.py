"""A run's trained policy, with the settings to play it under."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from marlctl import settings, tasks
from marlctl.overrides import ARGUMENTS, Overrides, arguments_in, parse_assignment
from marlctl_learner.kept import read_kept
from marlctl_shared.applicable import unused_settings
from marlctl_shared.config import EnvSettings, RunConfig
from marlctl_shared.envs import env_spec
from marlctl_shared.errors import InputError
from marlctl_shared.policies.base import Policy
from marlctl_shared.run_folder import RunFolder


class Trained(NamedTuple):
    config: RunConfig  # play it with `make_team_env(config.env, evaluation=True)`
    policy: Policy  # on the CPU
    env_steps: int  # that it has learned from


def open_trained(
    run_dir: Path, checkpoint: str = "last", engine: str | None = None, assignments: Sequence[str] = ()
) -> Trained:
    """`assignments` may change `env` settings, the task among them. Nothing in the folder is written."""
    folder = RunFolder(run_dir)
    config = settings.amend(folder.read_config(), {"learner.device": "cpu"})
    changes = dict(map(parse_assignment, assignments)) | ({} if engine is None else {"env.engine": engine})
    saved = read_kept(folder, checkpoint)
    if changes:
        config = _changed(config, changes)
    spec = env_spec(config.env) if changes else saved.spec  # so that the environment need not be installed
    return Trained(config, saved.build(config, spec, run_dir), saved.env_steps)


def _changed(trained: RunConfig, changes: Overrides) -> RunConfig:
    for key in changes:
        if not key.startswith("env."):
            raise InputError(f"{key} cannot change how a trained policy plays: only env settings can")
    config = _on_task(trained, changes)
    arguments = arguments_in(changes)
    chosen = {
        key: value
        for key, value in changes.items()
        if not key.startswith((ARGUMENTS, "env.task", "env.engine"))
    } | ({ARGUMENTS: config.env.arguments | arguments} if arguments else {})
    played = settings.amend(config, chosen)
    unused = unused_settings(played)
    if played.env.engine != "sc2":  # whose adapter keeps the deadline itself
        unused["env.timeout_seconds"] = "training, and StarCraft II"
    for key in sorted(chosen.keys() & unused.keys()):
        raise InputError(f"{key} has no effect on {played.env.task}: it is for {unused[key]}.")
    located = {"folder": config.env.folder}
    env = played.env.model_copy(update=located | _faults(trained.env, played.env, chosen))
    if "env.engine" in changes:
        tasks.check_installed(env)
    return tasks.check(played.model_copy(update={"env": env}))


def _on_task(config: RunConfig, changes: Overrides) -> RunConfig:
    """With the task and the engine that are asked for, and nothing that held for another task alone."""
    env = config.env
    task = changes.get("env.task", env.task)
    own = {"env.task": task, "env.folder": env.folder}
    if task == env.task and not ("env.task" in changes and Path(task).is_file()):
        own |= {"env.engine": env.engine, "env.battle": env.battle}
    else:
        is_map = ":" not in task and not task.lower().endswith((".yaml", ".yml"))
        own = {"env.task": task, "env.engine": env.engine if env.is_battle and is_map else "auto"}
        env = env.model_copy(update={"battle": None, "folder": None, "arguments": {}, "episode_limit": None})
    return settings.amend(config.model_copy(update={"env": env}), tasks.identify(own | changes))


def _faults(trained: EnvSettings, played: EnvSettings, chosen: Overrides) -> Overrides:
    """A robot's fault holds for these episodes, under either name. Observations keep their trained layout."""
    for name in ("obsk", "disabled_agent"):
        if {f"env.{name}", f"env.eval_{name}"} <= chosen.keys():
            raise InputError(f"env.{name} and env.eval_{name} mean the same here: give one")
    faults: Overrides = {"eval_disabled_agent": "same"} if "env.disabled_agent" in chosen else {}
    if chosen.keys() & {"env.obsk", "env.eval_obsk"}:
        layout = max(trained.obsk, 0 if trained.eval_obsk == "same" else trained.eval_obsk)
        faults |= {"obsk": layout, "eval_obsk": played.obsk if "env.obsk" in chosen else played.eval_obsk}
    return faults
