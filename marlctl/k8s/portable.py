"""Settings that mean the same on every node, whatever the machine that renders them has."""

from marlctl import settings
from marlctl.overrides import DEFAULTS, Overrides
from marlctl.tasks import MAPS_BY_LOWER_CASE
from marlctl_shared.config import RunConfig
from marlctl_shared.errors import InputError

_FOR_AUTO = {"learner.device": "cpu", "learner.precision": "float32"}


class Resolver:
    """Leaves no path of this machine, and no `auto`: a replaced pod may land on another kind of node."""

    def __init__(self) -> None:
        self.notes: set[str] = set()

    def __call__(self, chosen: Overrides) -> RunConfig:
        is_map = chosen.get("env.task", DEFAULTS["env.task"]).lower() in MAPS_BY_LOWER_CASE
        if is_map and chosen.get("env.engine", "auto") == "auto":  # `up` would look for the game here
            self.notes.add("the embedded simulator will play. For StarCraft II, pass --engine sc2.")
            chosen = chosen | {"env.engine": "embedded"}
        config = settings.resolve_chosen(chosen)
        values = config.flat()
        config = settings.amend(config, {key: x for key, x in _FOR_AUTO.items() if values[key] == "auto"})
        if config.env.is_users_own:
            self.notes.add(f"the image must hold {config.env.task} and all that it imports.")
        if config.has_plugin:
            self.notes.add(f"the image must hold the code of {config.algo} and all that it imports.")
        if config.init_from:
            raise InputError("init_from names a folder on this machine, which no pod can read")
        env = config.env.model_copy(update={"folder": None})
        return config.model_copy(update={"env": env, "code_folder": None})
