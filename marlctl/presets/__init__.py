"""The settings that an algorithm, a task and a preset imply, as departures from the defaults."""

from typing import get_args

from marlctl.catalog import ALGORITHMS, AUXILIARIES
from marlctl.overrides import Overrides
from marlctl.presets.by_task import task_settings
from marlctl.presets.papers import paper_settings
from marlctl.presets.tuned import tuned_settings
from marlctl_shared.config import RunConfig

PRESETS = get_args(RunConfig.model_fields["preset"].annotation)


def implied_settings(algo: str, extends: str | None, task: str, engine: str, preset: str) -> Overrides:
    base, _, auxiliary = algo.partition("+")
    base = extends or base
    of_auxiliary = AUXILIARIES[auxiliary].settings if auxiliary in AUXILIARIES else {}
    settings = ALGORITHMS[base].settings | of_auxiliary | task_settings(base, task, engine)
    if preset == "default":
        return settings | tuned_settings(base, auxiliary, task, engine)
    return settings | paper_settings(base, auxiliary, engine, preset)
