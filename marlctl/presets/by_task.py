"""What an engine or a map changes, in every preset."""

from marlctl.overrides import Overrides
from marlctl_shared.config import ACTOR_CRITICS, BATTLE_ENGINES, TRANSFORMERS

_SUPER_HARD_MAPS = ("MMM2", "3s5z_vs_3s6z", "6h_vs_8z")
# 16 bits could not be trusted with observations of any scale.
_OWN_ENVIRONMENTS = {"replay.dtype": "float32", "learner.precision": "float32", "ppo.entropy": 0.01}
# Nothing in the drones' tasks is random, so every greedy flight of a policy is the same.
ONE_FLIGHT = {"eval.episodes": 1}
# Whole episodes, since all teams keep time. Convolutions are most of the cost, so frames are seldom reused.
_DRONES = {
    "steps": "300k",
    "policy.standardise": True,
    "rollout.envs": 8,
    "rollout.steps": 242,
    "ppo.gamma": 0.97,  # rewards are dense, and with 0.99 some runs slump for a long while
    "ppo.epochs": 2,
    "ppo.minibatches": 8,
    "aux.windows": 32,
    "aux.horizon": 2,
}
# Each aviary is a pybullet world of its own, so there are few of them.
_AVIARIES = {"policy.standardise": True, "rollout.envs": 8, "rollout.steps": 250, "eval.episodes": 4}
_ENGINES: dict[str, Overrides] = {
    # A ticket for each game, so that an actor needs few of them.
    "sc2": {
        "collection.episodes_per_ticket": 1,
        "eval.episodes_per_ticket": 1,
        "rollout.envs": 8,
        "rollout.steps": 400,
        "rollout.envs_per_ticket": 1,
    },
    "mujoco": {"eval.interval": "50k", "eval.episodes": 16},
    "drones": _DRONES | ONE_FLIGHT,
    "pettingzoo": _OWN_ENVIRONMENTS,
    "aviary": _OWN_ENVIRONMENTS | _AVIARIES,
}
_PPO_IN_BATTLES = {"rollout.envs": 32, "ppo.minibatches": 4, "ppo.entropy": 0.01, "ppo.max_grad_norm": 10}


def task_settings(base: str, task: str, engine: str) -> Overrides:
    return (_battle_settings(base, task) if engine in BATTLE_ENGINES else {}) | _ENGINES.get(engine, {})


def _battle_settings(base: str, map_name: str) -> Overrides:
    """The QICM paper's run lengths, and finetuned QMIX's exceptions for 6h_vs_8z."""
    settings: Overrides = {"aux.tau": 0.01}
    if map_name in _SUPER_HARD_MAPS:
        settings |= {"steps": "10M", "replay.beta_anneal_steps": "10M"}
    if map_name == "6h_vs_8z":
        settings["exploration.anneal_steps"] = "500k"
        if not base.startswith("qicm"):
            settings["q.td_lambda"] = 0.3
    if base in TRANSFORMERS + ACTOR_CRITICS:
        settings |= _PPO_IN_BATTLES
    if base in ACTOR_CRITICS:
        settings |= {"policy.recurrent": True, "ppo.critic_input": "state+obs"}
    return settings
