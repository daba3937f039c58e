"""Environments, each a batch of teams behind the interface in `base`. Each engine is imported when used."""

import secrets
from typing import TYPE_CHECKING

from marlctl_shared.config import EnvSettings
from marlctl_shared.envs.base import EnvSpec, TeamEnv
from marlctl_shared.envs.singles import Singles

if TYPE_CHECKING:
    from marlctl_shared.envs.pettingzoo.source import Source


def env_spec(settings: EnvSettings) -> EnvSpec:
    """The task's sizes. For a battle, this spares the cost of building it."""
    if not settings.is_battle:
        return make_team_env(settings).spec
    from marlctl_shared.envs.battle.maps import load_map

    return load_map(settings.task, settings.battle).spec


def make_team_env(settings: EnvSettings, evaluation: bool = False, most_teams: int = 1) -> TeamEnv:
    """`most_teams` is how many episodes may be under way at once, over all tickets."""
    match settings.engine:
        case "embedded":
            from marlctl_shared.envs.battle.env import BattleEnv

            return BattleEnv(settings.task, settings.reward, settings.battle)
        case "sc2":
            return _make_games(settings, most_teams)
        case "mujoco":
            return _make_robots(settings, evaluation)
        case "drones":
            from marlctl_shared.envs.drones.env import DronesEnv

            return DronesEnv(settings)
        case "pettingzoo" | "aviary":
            return _make_parallel_envs(settings, most_teams)


def pettingzoo_source(settings: EnvSettings) -> "Source":
    from marlctl_shared.envs.drones.aviary import AviarySource
    from marlctl_shared.envs.pettingzoo.source import Source

    kind, limit = AviarySource if settings.engine == "aviary" else Source, settings.episode_limit or 0
    return kind(settings.task, settings.folder, settings.arguments, settings.team_reward, limit)


def _make_games(settings: EnvSettings, most_teams: int) -> TeamEnv:
    from marlctl_shared.envs.sc2.game import Game

    def launch() -> Game:
        # The game cannot be made to repeat itself, so its seed only has to differ from the other games'.
        return Game(settings.task, settings.reward, spec, secrets.randbits(31), settings.timeout_seconds)

    spec = env_spec(settings)
    return Singles(launch, spec, repeats_itself=False, most_parked=most_teams)


def _make_robots(settings: EnvSettings, evaluation: bool) -> TeamEnv:
    from marlctl_shared.envs.mujoco.env import MujocoEnv
    from marlctl_shared.envs.mujoco.scenarios import parse_scenario

    eval_obsk = settings.obsk if settings.eval_obsk == "same" else settings.eval_obsk
    disabled_agent = settings.disabled_agent
    if evaluation and settings.eval_disabled_agent != "same":
        disabled_agent = settings.eval_disabled_agent
    scenario = parse_scenario(settings.task.removeprefix("mujoco:"))
    obsk = eval_obsk if evaluation else settings.obsk
    return MujocoEnv(scenario, obsk, disabled_agent, layout_obsk=max(settings.obsk, eval_obsk))


def _make_parallel_envs(settings: EnvSettings, most_teams: int) -> TeamEnv:
    from marlctl_shared.envs.pettingzoo.adapter import ParallelAdapter

    source = pettingzoo_source(settings)
    sample = ParallelAdapter(source)
    sample.close()
    return Singles(lambda: ParallelAdapter(source), sample.spec, repeats_itself=True, most_parked=most_teams)
