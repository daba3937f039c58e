"""What the default preset changes from the papers' settings. docs/results.md gives the trials."""

from marlctl.overrides import Overrides
from marlctl_shared.config import Q_LEARNERS

_HARD_MAPS = ("1c3s5z", "2c_vs_64zg", "3s_vs_5z", "MMM2", "3s5z_vs_3s6z", "6h_vs_8z")
"""The QICM paper's hard and super hard ones."""
_SMALL_UPDATES = {"collection.episodes_per_round": 4, "replay.batch_episodes": 32}
_6H_VS_8Z = {"steps": "5M", "exploration.anneal_steps": "200k", "q.cooldown_start": "2.5M"}


def tuned_settings(base: str, auxiliary: str, task: str, engine: str) -> Overrides:
    if base not in Q_LEARNERS:
        return {}
    own_adam = {"aux.optimiser": "separate"} if auxiliary == "timar" else {}
    return own_adam | (_on_the_simulator(base, task) if engine == "embedded" else {})


def _on_the_simulator(base: str, map_name: str) -> Overrides:
    """QICM's baselines share its tuning, or a comparison would be of that. QTRAN needs its own batches."""
    if map_name in _HARD_MAPS and base != "qtran":
        return _SMALL_UPDATES | (_6H_VS_8Z if map_name == "6h_vs_8z" else {})
    return {"q.td_lambda": 0.8} if (base, map_name) == ("qmix", "3m") else {}
