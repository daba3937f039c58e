"""Which settings have no effect on a run, and which may change in the course of one."""

from pathlib import Path
from typing import Any

from marlctl_shared.config import ACTOR_CRITICS, TRANSFORMERS, RunConfig

_MAY_CHANGE = ("steps", "learner", "eval", "tracking", "code_folder")


def unused_settings(config: RunConfig) -> dict[str, str]:
    """Dotted keys, each with what it is for."""
    algo, engine = config.base_algo, config.env.engine
    episodes = "collection.episodes_per_round collection.episodes_per_ticket"
    needs = [
        (engine == "mujoco", "robots", "env.obsk env.eval_obsk env.disabled_agent env.eval_disabled_agent"),
        (config.env.is_battle, "battles", "env.reward"),
        (bool(config.env.battle) and engine == "embedded", "a battle file", "env.battle"),
        (config.env.observation == "camera", "drones with cameras", "env.image_width env.image_height"),
        (engine == "drones", "drones: tasks", "env.observation env.action env.image_width env.image_height"),
        (config.env.task.startswith("drones:flock"), "drones:flock-N", "env.flock_axis"),
        (config.env.is_users_own, "PettingZoo and aviaries", "env.folder env.arguments env.episode_limit"),
        (engine == "pettingzoo", "PettingZoo", "env.team_reward"),
        (config.mixer.context == "attention", "a mixer with attention", "attention"),
        (config.replay.alpha > 0, "prioritized replay", "replay.beta_start replay.beta_anneal_steps"),
        (config.q.cooldown_start, "a run with q.cooldown_start", "q.cooldown_steps q.cooldown_share"),
        (algo == "qplex", "qplex", "mixer.heads mixer.head_layers"),
        (algo not in ("qplex", "qtran"), "QMIX's mixer", "mixer.embed_size"),
        (algo == "qtran", "qtran", "qtran"),
        (config.has_mixer, "a mixer that learns", "mixer attention"),
        (config.replays, "value-based algorithms", "replay q mixer attention"),
        (algo == "coma", "coma", "coma"),
        (not config.is_ppo, "value-based algorithms and coma", f"exploration {episodes}"),
        (algo in TRANSFORMERS, "mat and mat-dec", "policy.blocks policy.heads"),
        (algo in (*ACTOR_CRITICS, "mat-dec"), "mappo, happo and mat-dec", "policy.layers"),
        (algo in ACTOR_CRITICS, "mappo and happo", "policy.recurrent ppo.critic_lr ppo.critic_input"),
        (config.policy.recurrent, "a recurrent policy", "ppo.chunk_steps"),
        (config.is_ppo, "mat, mat-dec, mappo and happo", "rollout ppo policy.standardise"),
        (config.aux.optimiser == "separate", "a separate optimiser", "aux.lr_decay_steps"),
        (config.auxiliary != "ma2cl", "+timar", "aux.horizon"),
        (config.auxiliary, "an auxiliary loss, such as +timar", "aux"),
        (":" in config.algo.partition("+")[0], "your own mixer or algorithm", "extends"),
        (config.has_plugin, "your own classes", "code_folder"),
    ]
    unmet = [(purpose, names.split()) for is_met, purpose, names in needs if not is_met]
    return {
        key: purpose
        for purpose, names in unmet
        for key in config.flat()
        if {key, key.partition(".")[0]} & {*names}
    }


def used_settings(config: RunConfig) -> dict[str, Any]:
    unused = unused_settings(config)
    return {key: value for key, value in config.flat().items() if key not in unused}


def forbidden_change(trained_with: dict[str, Any], config: RunConfig, source: Path) -> str | None:
    now = config.flat()
    for key, value in trained_with.items():
        if now.get(key) != value and key.partition(".")[0] not in _MAY_CHANGE:
            return f"{key} is {now.get(key)} in {source}, but the run was trained with {value}"
    return None
