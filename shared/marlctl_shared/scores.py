"""What an evaluation measures. Logs, displays, curves and reports all take their names from here."""

from typing import NamedTuple

from marlctl_shared.config import EnvSettings
from marlctl_shared.wire import Arrays


class Score(NamedTuple):
    key: str  # of its mean over episodes, in `metrics.jsonl`
    title: str
    label: str  # in a terminal
    is_share: bool = False


SCORES = {
    "won": Score("win_rate", "Win rate", "win rate", is_share=True),
    "ally_survival": Score("ally_survival", "Ally survival", "survival", is_share=True),
    "enemy_mortality": Score("enemy_mortality", "Enemy mortality", "mortality", is_share=True),
    "return": Score("return_mean", "Return", "return"),
    "steps": Score("length_mean", "Episode length", "length"),
}
"""By the name of one episode's value. A score that is not here is logged under that name, and not shown."""

SHARES = {score.key: score.label for score in SCORES.values() if score.is_share}


def compared_scores(env: EnvSettings) -> tuple[Score, ...]:
    """Those that curves and reports show. The first is the main one."""
    names = ("won", "return", "ally_survival", "enemy_mortality") if env.is_battle else ("return", "steps")
    return tuple(SCORES[name] for name in names)


def by_key(episodes: Arrays) -> Arrays:
    return {SCORES[name].key if name in SCORES else name: values for name, values in episodes.items()}
