"""Which settings tell runs apart, and the fewest words that say how."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from marlctl.numerals import count
from marlctl.overrides import DEFAULTS, Overrides
from marlctl.plugins import SOURCE
from marlctl.report.text import printable
from marlctl.sameness import deciding_settings, fingerprint
from marlctl.settings import own_choices
from marlctl_shared.applicable import used_settings
from marlctl_shared.config import RunConfig
from marlctl_shared.errors import InputError


def task_settings(config: RunConfig) -> Overrides:
    return {key: value for key, value in deciding_settings(config).items() if key.startswith("env.")}


def variants(configs: Sequence[RunConfig]) -> list[Overrides]:
    """For each group of a task, the settings that its label needs besides the algorithm's name."""
    described = [(config, _comparable(config)) for config in configs]
    everyone = [settings for _, settings in described]
    several_presets = len({config.preset for config in configs}) > 1
    result = []
    for config, settings in described:
        kin = [
            each for other, each in described if (other.algo, other.preset) == (config.algo, config.preset)
        ]
        chosen = chosen_settings(config)
        preset = {"preset": config.preset} if several_presets and config.preset != "default" else {}
        differences = {
            key: value
            for key, value in settings.items()
            if any(other.get(key, value) != value for other in (everyone if key in chosen else kin))
            or (key.startswith("plugin.") and any(key not in other for other in kin))  # the class has changed
        }
        result.append(preset | differences)
    return result


def chosen_settings(config: RunConfig) -> Overrides:
    """Those that the algorithm, the task and the preset do not imply."""
    used = used_settings(config)
    own = {key for key, value in used.items() if key not in DEFAULTS or DEFAULTS[key] != value}
    with suppress(InputError):  # an algorithm or a task that this version does not know
        own = set(own_choices(used))
    return {key: value for key, value in _comparable(config).items() if key in own and key != SOURCE}


def spelt(settings: Overrides) -> list[str]:
    return [printable(f"{key}={_spell(key, value)}") for key, value in settings.items()]


def _comparable(config: RunConfig) -> Overrides:
    settings = deciding_settings(config)
    if "q.lr" not in settings:  # only Q-learners have a choice
        del settings["learner.precision"]
    return {key: value for key, value in settings.items() if not key.startswith(("env.", "algo"))}


def _spell(key: str, value: Any) -> str:
    if key == "env.battle":
        return "#" + fingerprint(value)[:6]
    if type(value) is int and value >= 10_000:
        return count(value)
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
