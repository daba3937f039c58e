"""Which task a name means, which engine plays it, and whether a run can train on it."""

import sys
from pathlib import Path

from marlctl.overrides import Overrides
from marlctl_shared.config import ACTOR_CRITICS, TRANSFORMERS, EnvSettings, RunConfig
from marlctl_shared.envs import env_spec, make_team_env, pettingzoo_source
from marlctl_shared.envs.battle import maps
from marlctl_shared.envs.battle.battle_file import read_battle_file
from marlctl_shared.envs.drones.missions import MISSIONS, parse_mission
from marlctl_shared.envs.labels import ENGINE_NAMES
from marlctl_shared.envs.mujoco.scenarios import SCENARIOS, parse_scenario
from marlctl_shared.errors import InputError, unknown_name

ROBOT_NAMES = [f"mujoco:{name}" for name in SCENARIOS]
DRONE_NAMES = [f"drones:{name}" for name in MISSIONS]
MAPS_BY_LOWER_CASE = {name.lower(): name for name in maps.MAP_NAMES}
_FAMILIES = ("mujoco:", "drones:", "pettingzoo:", "aviary:")


def identify(chosen: Overrides) -> Overrides:
    """The task's proper name and its engine, with what a run needs to find it again from anywhere."""
    name, asked = chosen.get("env.task", EnvSettings().task), chosen.get("env.engine", "auto")
    if asked not in ("auto", *ENGINE_NAMES):
        raise unknown_name("engine", asked, ENGINE_NAMES)
    family, colon, rest = name.partition(":")
    kind = family.lower()
    found: Overrides
    if name.lower().endswith((".yaml", ".yml")):
        battle = chosen.get("env.battle") or read_battle_file(Path(name).expanduser())
        engines, found = ["embedded"], {"env.task": Path(name).name, "env.battle": battle}
    elif not colon:
        name = MAPS_BY_LOWER_CASE.get(name.lower()) or name
        if name not in maps.MAP_NAMES:
            robots = ROBOT_NAMES + DRONE_NAMES
            raise unknown_name(*(("robot", name, robots) if "-" in name else ("map", name, maps.MAP_NAMES)))
        if chosen.get("env.battle"):
            raise InputError(f"env.battle is for a battle file, and {name} is a built-in map")
        engines, found = ["embedded", "sc2"], {"env.task": name}
    elif kind == "mujoco":
        engines, found = ["mujoco"], {"env.task": f"mujoco:{parse_scenario(rest).name}"}
    elif kind == "drones":
        engines, found = ["drones"], {"env.task": f"drones:{parse_mission(rest).name}"}
    elif kind in ("pettingzoo", "aviary"):
        folder = Path(chosen.get("env.folder") or ".").expanduser().resolve()
        engines, found = [kind], {"env.task": f"{kind}:{rest}", "env.folder": str(folder)}
    else:
        raise unknown_name("kind of environment", f"{family}:", _FAMILIES)

    if asked == "auto" and "sc2" in engines:
        from marlctl_shared.envs.sc2.installation import choose_engine

        asked = choose_engine(name)
    if asked not in ("auto", *engines):
        raise InputError(f"the {asked} engine cannot play {name}. Use --engine {' or '.join(engines)}.")
    return found | {"env.engine": engines[0] if asked == "auto" else asked}


def check(config: RunConfig) -> RunConfig:
    """Refuses a task that is broken or that the algorithm cannot learn. Fills in what only the task knows."""
    if config.env.is_users_own:
        config = config.model_copy(update={"env": _check_contract(config.env)})
    if config.env.engine == "mujoco":
        make_team_env(config.env, evaluation=True)  # refuses an agent that the robot lacks
    if config.env.flock_axis == "y" and config.env.action == "thrust":
        raise InputError("thrust alone cannot steer a drone in y: env.flock_axis=y needs env.action=velocity")
    spec = env_spec(config.env)
    if spec.continuous and not config.is_ppo:
        raise InputError(
            f"{config.algo} needs discrete actions, and those of {config.env.task} are "
            f"continuous. Use {', '.join(TRANSFORMERS + ACTOR_CRITICS)}, or mat+timar."
        )
    if config.ppo.critic_input == "state+obs" and (spec.obs_image or spec.state_image):
        raise InputError("with images, ppo.critic_input can only be state")
    return config


def check_installed(settings: EnvSettings) -> None:
    if settings.engine == "sc2":
        from marlctl_shared.envs.sc2.installation import require

        require(settings.task)


def _check_contract(settings: EnvSettings) -> EnvSettings:
    from marlctl_shared.envs.pettingzoo.check import check, detect_episode_limit

    limit = settings.episode_limit or detect_episode_limit(pettingzoo_source(settings))
    settings = settings.model_copy(update={"episode_limit": limit})
    for warning in check(pettingzoo_source(settings)):
        print(f"note: {warning}", file=sys.stderr)
    return settings
