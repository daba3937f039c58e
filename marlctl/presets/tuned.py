"""What the default preset changes on one map. docs/results.md gives the trials behind each entry."""

from marlctl.overrides import Overrides

_TUNED: dict[tuple[str, str], Overrides] = {("qmix", "3m"): {"q.td_lambda": 0.8}}


def tuned_settings(base: str, task: str) -> Overrides:
    return _TUNED.get((base, task), {})
