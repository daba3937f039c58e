"""What the default preset changes on one map. docs/results.md gives the trials behind each entry."""

from marlctl.overrides import Overrides
from marlctl_shared.config import Q_LEARNERS

# Small, frequent updates find the tactic early. It takes a cooldown to play it without slips.
_6H_VS_8Z = {
    "steps": "5M",
    "collection.episodes_per_round": 4,
    "replay.batch_episodes": 32,
    "exploration.anneal_steps": "200k",
    "q.cooldown_start": "2.5M",
}
_TUNED: dict[tuple[str, str], Overrides] = {
    ("qmix", "3m"): {"q.td_lambda": 0.8},
    # The baselines too, or a comparison would be of the tuning. QTRAN needs its own batches.
    **{(algo, "6h_vs_8z"): _6H_VS_8Z for algo in Q_LEARNERS if algo != "qtran"},
}


def tuned_settings(base: str, task: str) -> Overrides:
    return _TUNED.get((base, task), {})
