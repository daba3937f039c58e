"""Which settings tell runs apart. Any that is not named here does, a new one too."""

import hashlib
import json
from collections.abc import Collection
from typing import Any

from marlctl.overrides import ARGUMENTS, Overrides
from marlctl_shared.applicable import used_settings
from marlctl_shared.config import RunConfig

_SAME_COURSE = ("seed", "steps", "code_folder", "learner.checkpoint_seconds", "tracking")
_SAME_WEIGHTS = ("preset", "eval", "env.folder", "env.timeout_seconds", "replay.max_bytes")


def identity(config: RunConfig) -> Overrides:
    """But for the seed, all that must stay for a run to be the same run, under the keys that users write."""
    settings = used_settings(config)
    settings |= {f"{ARGUMENTS}.{name}": value for name, value in settings.pop(ARGUMENTS, {}).items()}
    if config.replays:  # its kernels' parts are the same for any number of threads
        del settings["learner.threads"]
    return _without(settings, _SAME_COURSE)


def deciding_settings(config: RunConfig) -> Overrides:
    """Of those, all that the weights depend on."""
    return _without(identity(config), _SAME_WEIGHTS)


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _without(settings: Overrides, names: Collection[str]) -> Overrides:
    """`names` are keys or whole sections."""
    return {key: x for key, x in settings.items() if key not in names and key.partition(".")[0] not in names}
