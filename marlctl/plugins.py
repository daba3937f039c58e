"""Checking the user's own code that `--algo` names, and its settings, before a run starts."""

import ast
import hashlib
import inspect
import textwrap
import traceback
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from marlctl.catalog import ALGORITHMS
from marlctl.overrides import Overrides
from marlctl_shared.config import PLUGIN, Q_LEARNERS, PluginSettings, RunConfig
from marlctl_shared.envs import env_spec
from marlctl_shared.errors import InputError, NoEffect, unknown_name
from marlctl_shared.users_code import users_code

SOURCE = f"{PLUGIN}_source"
"""A hash of the classes' code. No setting can have that name, since pydantic's fields cannot."""


def identify(chosen: Overrides) -> Overrides:
    """What a run must record of that code: where it is, what it extends, and all its settings."""
    from marlctl_learner.algorithms import Algorithm, AuxiliaryLoss, Mixer
    from marlctl_learner.algorithms.plugins import load_class

    base, _, auxiliary = chosen["algo"].partition("+")
    folder = str(Path(chosen.get("code_folder") or ".").expanduser().resolve())
    found: Overrides = {"code_folder": folder}
    classes = [load_class(auxiliary, folder, AuxiliaryLoss)] if ":" in auxiliary else []
    if ":" in base:
        classes.append(own := load_class(base, folder, Mixer, Algorithm))
        found["extends"] = extends = chosen.get("extends") or getattr(own, "extends", "qmix")
        if extends not in (possible := Q_LEARNERS if issubclass(own, Mixer) else ALGORITHMS):
            raise unknown_name(f"algorithm for {base} to extend,", extends, possible)
    models = [getattr(each, "Settings", PluginSettings) for each in classes]
    given = {key: value for key, value in chosen.items() if key != SOURCE}
    return found | _settings(models, given) | {SOURCE: _source_hash(classes)}


def has_been_edited(config: RunConfig) -> bool:
    """Whether the classes differ from those that the run began with."""
    recorded = config.flat()
    return SOURCE in recorded and identify(recorded)[SOURCE] != recorded[SOURCE]


def check(config: RunConfig) -> None:
    """Build the networks and train them once, so that a mistake shows now and not in a service's log."""
    from marlctl_learner.algorithms.trial import try_an_update

    spec = env_spec(config.env)
    try:
        with users_code(f"a trial update of {config.algo}"):
            try_an_update(config, spec)
    except InputError as error:  # most mistakes surface inside torch, whose lines tell the user little
        modules = {part.partition(":")[0] for part in config.algo.split("+") if ":" in part}
        frames = list(traceback.walk_tb(getattr(error.__cause__, "__traceback__", None)))
        own = [(frame, line) for frame, line in frames if frame.f_globals.get("__name__") in modules]
        if not own or own[-1] == frames[-1]:
            raise
        frame, line = own[-1]
        raise InputError(f"{error}\nIt was called from {frame.f_code.co_filename}, line {line}.") from error


def _source_hash(classes: list[type]) -> str:
    """Of the classes and the bases of the user's own, without their comments, docstrings and layout."""
    digest = hashlib.sha256()
    for own in (base for each in classes for base in each.__mro__):
        if own.__module__.partition(".")[0] in (
            "marlctl_learner",
            "marlctl_shared",
            "torch",
            "abc",
            "typing",
        ):
            continue
        with suppress(OSError, TypeError, SyntaxError):  # one that was compiled or generated has no source
            tree = ast.parse(textwrap.dedent(inspect.getsource(own)))
            for node in ast.walk(tree):
                if isinstance(node, ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
                    del node.body[0]
            digest.update(ast.unparse(tree).encode())
    return digest.hexdigest()[:8]


def _settings(models: list[type], chosen: Overrides) -> Overrides:
    given = {key.removeprefix(PLUGIN): value for key, value in chosen.items() if key.startswith(PLUGIN)}
    values: Overrides = {}
    for model in models:
        if not issubclass(model, PluginSettings):
            raise InputError(f"{model.__qualname__} must be a subclass of marlctl.extend.Settings")
        if shared := values.keys() & model.model_fields.keys():
            raise InputError(f"both classes of {chosen['algo']} have a setting {shared.pop()}: rename one")
        try:
            values |= model.among(given).model_dump(mode="json")
        except ValidationError as error:
            problems = (
                f"{PLUGIN}{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()
            )
            raise InputError("; ".join(problems)) from None
    for name in sorted(given.keys() - values.keys()):
        key = PLUGIN + name
        if not values:
            raise NoEffect(key, f"{chosen['algo']} declares no Settings, so {key} has no effect")
        raise NoEffect(key, str(unknown_name("setting", key, [PLUGIN + known for known in values])))
    return {PLUGIN + name: value for name, value in values.items()}
