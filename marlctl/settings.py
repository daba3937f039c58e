"""From what the user typed to a run's settings.

Later layers win: the defaults, the algorithm's, the task's and the preset's, `--config`, `--set`, flags.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from marlctl import plugins, tasks
from marlctl.catalog import proper_algo
from marlctl.overrides import ARGUMENTS, DEFAULTS, Overrides, arguments_in, parse_assignment, read_file
from marlctl.presets import PRESETS, implied_settings
from marlctl_learner import trackers
from marlctl_replay.budget import check_budget, indexed_row_bytes, needed_bytes
from marlctl_shared.applicable import unused_settings, used_settings
from marlctl_shared.config import PLUGIN, RunConfig, nested
from marlctl_shared.envs import env_spec
from marlctl_shared.errors import InputError, NoEffect, unknown_name
from marlctl_shared.run_folder import RunFolder

_LARGE_REPLAY_BYTES, _BOUNDED_REPLAY_BYTES = 6 << 30, 3 << 30
_NULLS = ("", "~", "null", "None", "none")
_OF_ONE_TASK = ("env.task", "env.engine", "env.battle", "env.folder", "env.episode_limit", ARGUMENTS)
"""What a run's `config.yaml` says that holds for its own task alone."""
_OF_OWN_CODE = ("extends", "code_folder", PLUGIN)


def resolve(config_file: Path | None, assignments: Sequence[str], flags: Overrides) -> RunConfig:
    return resolve_chosen(choose(config_file, assignments, flags))


def choose(config_file: Path | None, assignments: Sequence[str], flags: Overrides) -> Overrides:
    """`flags` that are None were not given."""
    typed = dict(map(parse_assignment, assignments)) | _given(flags)
    from_file = read_file(config_file) if config_file else {}
    if from_file.pop("format_version", None):
        from_file = own_choices(from_file)
        if config_file and from_file.get("init_from") and RunFolder(config_file.parent).warm_start.exists():
            from_file["init_from"] = f"{config_file.parent.resolve()}@start"  # its source may have moved on
        if "env.task" in typed:
            from_file = {key: value for key, value in from_file.items() if not key.startswith(_OF_ONE_TASK)}
        if typed.get("algo", from_file.get("algo")) != from_file.get("algo"):
            from_file = {key: value for key, value in from_file.items() if not key.startswith(_OF_OWN_CODE)}
    return from_file | typed


def resolve_chosen(chosen: Overrides) -> RunConfig:
    chosen = chosen | {"algo": proper_algo((DEFAULTS | chosen)["algo"])}
    if ":" in chosen["algo"]:
        chosen |= plugins.identify({k: None if v in _NULLS else v for k, v in chosen.items()})
    return tasks.check(_layered(chosen))


def amend(config: RunConfig, flags: Overrides) -> RunConfig:
    return _validate(config.flat() | _given(flags))


def fit_to_machine(config: RunConfig, hosts_replay: bool = True) -> RunConfig:
    tasks.check_installed(config.env)
    trackers.check_installed(config.tracking)
    if hosts_replay or not config.replays:  # a learner holds whole rollouts
        check_budget(config)
    from marlctl_learner.hardware import resolve_hardware  # imports torch, so the quick checks come first

    config = config.model_copy(update={"learner": resolve_hardware(config)})
    if config.has_plugin:
        plugins.check(config)
    return config


def _given(flags: Overrides) -> Overrides:
    return {key: value for key, value in flags.items() if value is not None}


def _layered(chosen: Overrides) -> RunConfig:
    algo, preset = ((DEFAULTS | chosen)[key] for key in ("algo", "preset"))
    if preset not in PRESETS:
        raise unknown_name("preset", preset, PRESETS)
    arguments = arguments_in(chosen)
    own = [key for key in chosen if key.startswith(PLUGIN)]
    if own and ":" not in algo:
        key = min(own)
        raise NoEffect(key, f"{key} has no effect in a run of {algo}: it is for your own classes.")
    chosen = {key: value for key, value in chosen.items() if key in DEFAULTS or key.startswith(PLUGIN)}
    chosen |= {ARGUMENTS: arguments} if arguments else {}
    chosen |= tasks.identify(chosen)

    task, engine = chosen["env.task"], chosen["env.engine"]
    extends = chosen.get("extends") if ":" in algo.partition("+")[0] else None
    config = _validate(implied_settings(algo, extends, task, engine, preset) | chosen)
    unused = unused_settings(config)
    for key in sorted(chosen.keys() & unused.keys()):
        raise NoEffect(key, f"{key} has no effect in this run of {algo} on {task}: it is for {unused[key]}.")
    if config.init_from:
        config = amend(config, {"init_from": str(Path(config.init_from).expanduser().resolve())})
        if "exploration.start" not in chosen:  # random play would crowd out what the policy knows
            config = amend(config, {"exploration.start": config.exploration.end})
    is_sized_by_user = chosen.keys() & {"replay.episodes", "replay.steps"}
    if preset == "default" and config.env.is_battle and config.replays and not is_sized_by_user:
        config = _with_bounded_replay(config)
    return _validate(used_settings(config))


def _with_bounded_replay(config: RunConfig) -> RunConfig:
    """So that any battle trains in 8 GB. It depends on the task alone, or results would vary by machine."""
    if needed_bytes(config) <= _LARGE_REPLAY_BYTES:
        return config
    spec = env_spec(config.env)
    spare = config.collection.spare_episodes * (spec.episode_limit + 1)
    return amend(
        config, {"replay.steps": max(_BOUNDED_REPLAY_BYTES // indexed_row_bytes(config, spec) - spare, 1)}
    )


def _validate(flat: Overrides) -> RunConfig:
    try:
        return RunConfig.model_validate(nested({k: None if v in _NULLS else v for k, v in flat.items()}))
    except ValidationError as error:
        raise InputError("; ".join(map(_describe, error.errors()))) from None


def _describe(problem: Any) -> str:
    key, reason = ".".join(map(str, problem["loc"][:2])), problem["msg"].removeprefix("Value error, ")
    if key not in DEFAULTS:
        return reason
    return f"{key} cannot be {problem['input']!r}: {reason[0].lower()}{reason[1:]}"


def own_choices(resolved: Overrides) -> Overrides:
    """Of a run's `config.yaml`, what its algorithm, task and preset do not imply.

    Otherwise `--config` with another `--algo` would train the old algorithm under the new name.
    """
    identity = {
        key: value
        for key, value in resolved.items()
        if key.startswith(("algo", "preset", "init_from", *_OF_OWN_CODE, *_OF_ONE_TASK))
    }
    implied, actual = _layered(identity).flat(), used_settings(_layered(resolved))
    return identity | {key: value for key, value in actual.items() if value != implied[key]}
