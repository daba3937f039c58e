"""What must be said of an environment beside any result from it."""

from marlctl_shared.config import EnvSettings

ENGINE_NAMES = {
    "embedded": "embedded simulator (not StarCraft II)",
    "sc2": "StarCraft II game",
    "mujoco": "MuJoCo simulator",
    "drones": "pybullet simulator",
    "pettingzoo": "PettingZoo environment",
    "aviary": "gym-pybullet-drones aviary",
}


def conditions(settings: EnvSettings) -> list[str]:
    """The engine comes first."""
    engine = ENGINE_NAMES[settings.engine]
    if settings.is_battle:
        return [engine, f"{settings.reward} reward"]
    if settings.engine == "pettingzoo":
        return [engine, f"{settings.team_reward} of the agents' rewards"]
    if settings.engine == "aviary":
        return [engine, *(f"{name} {value}" for name, value in settings.arguments.items())]
    if settings.engine == "drones":
        size = f"{settings.image_width}x{settings.image_height} " * (settings.observation == "camera")
        axis = ["flocking in y"] * (settings.flock_axis == "y")
        return [engine, f"{size}{settings.observation} observations", f"{settings.action} actions", *axis]
    if settings.engine != "mujoco":
        return [engine]
    changed = settings.model_dump(
        include={"disabled_agent", "eval_obsk", "eval_disabled_agent"}, exclude_defaults=True
    )
    return [engine, f"obsk {settings.obsk}", *(f"{name} {value}" for name, value in changed.items())]
