"""What the default preset changes on some of the simulator's maps. docs/results.md gives the trials."""

from marlctl.overrides import Overrides
from marlctl_shared.config import Q_LEARNERS

_HARD_MAPS = ("1c3s5z", "2c_vs_64zg", "3s_vs_5z", "MMM2", "3s5z_vs_3s6z", "6h_vs_8z")
"""The QICM paper's hard and super hard ones."""
_SMALL_UPDATES = {"collection.episodes_per_round": 4, "replay.batch_episodes": 32}
_6H_VS_8Z = {"steps": "5M", "exploration.anneal_steps": "200k", "q.cooldown_start": "2.5M"}


def tuned_settings(base: str, task: str) -> Overrides:
    """QICM's baselines share its tuning, or a comparison would be of that. QTRAN needs its own batches."""
    if task in _HARD_MAPS and base in Q_LEARNERS and base != "qtran":
        return _SMALL_UPDATES | (_6H_VS_8Z if task == "6h_vs_8z" else {})
    return {"q.td_lambda": 0.8} if (base, task) == ("qmix", "3m") else {}
