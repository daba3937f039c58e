"""The papers' own settings."""

from marlctl.overrides import Overrides
from marlctl.presets.by_task import ONE_FLIGHT
from marlctl_shared.config import ACTOR_CRITICS, BATTLE_ENGINES, TRANSFORMERS

_QICM_PAPER = {
    "env.reward": "smac",
    "collection.lag": 0,
    "eval.interval": 2000,
    "attention.heads": 4,
    "attention.head_size": 64,
    "attention.projection_layers": 2,
}

_ONE_STEP = {"q.td_lambda": 0.0, "q.lr": 5e-4}
_BASELINES_AS_PUBLISHED: dict[str, Overrides] = {
    "iql": _ONE_STEP | {"replay.batch_episodes": 32},
    "qtran": _ONE_STEP | {"collection.episodes_per_round": 8, "replay.batch_episodes": 128},
    "coma": {"coma.lr": 5e-4, "coma.entropy": 0},
}

# The TIMAR paper's tables.
_TABLE_1 = {"aux.horizon": 1, "aux.weight": 1, "aux.projector_size": 512}
_TABLE_1_BATTLES = {"aux.windows": 512, "aux.tau": 0.01}
_TABLE_1_ROBOTS = {"aux.windows": 128, "aux.tau": 0.05}
_TABLE_2 = {
    "steps": 10_050_000,
    "collection.episodes_per_round": 4,
    "collection.lag": 0,
    "exploration.anneal_steps": "100k",
}
_TABLE_3 = {
    "steps": "10M",
    "rollout.envs": 40,
    "rollout.steps": 100,
    "policy.hidden_size": 64,
    "policy.standardise": False,
    "ppo.gamma": 0.99,
    "ppo.minibatches": 40,
    "ppo.entropy": 0.001,
    "ppo.max_grad_norm": 0.5,
}
_TABLE_4_TRANSFORMERS = {"ppo.lr": 5e-5, "ppo.epochs": 10, "ppo.clip": 0.05}
_TABLE_4_ACTOR_CRITICS = {"ppo.lr": 5e-6, "ppo.critic_lr": 5e-3, "ppo.epochs": 5, "ppo.clip": 0.2}


def paper_settings(base: str, auxiliary: str, engine: str, preset: str) -> Overrides:
    if engine in BATTLE_ENGINES or base not in TRANSFORMERS + ACTOR_CRITICS:
        return _battles_in_papers(base, auxiliary, preset)
    drones = _drones_in_papers(auxiliary) if engine == "drones" else {}
    return _robots_in_timar_paper(base, auxiliary) | drones


def _robots_in_timar_paper(base: str, auxiliary: str) -> Overrides:
    settings = _TABLE_1 | _TABLE_1_ROBOTS | _TABLE_3 | {"eval.interval": "100k", "eval.episodes": 32}
    if base in TRANSFORMERS:
        return settings | _TABLE_4_TRANSFORMERS
    return settings | _TABLE_4_ACTOR_CRITICS | ({"aux.tau": 0.01} if auxiliary == "ma2cl" else {})


def _drones_in_papers(auxiliary: str) -> Overrides:
    """TIMAR's tables give them the robots' settings, but for K. MA2CL's are from its own code."""
    own = {"aux.windows": 512, "aux.tau": 0.01} if auxiliary == "ma2cl" else {"aux.horizon": 2}
    return own | ONE_FLIGHT


def _battles_in_papers(base: str, auxiliary: str, preset: str) -> Overrides:
    settings = {"env.reward": "smac"} | _TABLE_1 | _TABLE_1_BATTLES
    if auxiliary == "ma2cl":  # its own paper's
        settings["aux.windows"] = 128
    if base in TRANSFORMERS + ACTOR_CRITICS:  # neither paper has these, so they follow MAT's and MA2CL's code
        epochs, clip = (10, 0.05) if base in TRANSFORMERS else (5, 0.2)
        rates = {"ppo.lr": 5e-4, "ppo.critic_lr": 5e-4}
        return settings | rates | {"ppo.minibatches": 1, "ppo.epochs": epochs, "ppo.clip": clip}
    settings |= _BASELINES_AS_PUBLISHED.get(base, {})
    return settings | (
        _TABLE_2 if preset == "timar-paper" or (base in ("qmix", "qplex") and auxiliary) else _QICM_PAPER
    )
