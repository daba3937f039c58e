"""The JSON that marl-eval reads: environment, task, algorithm, run, step, metric."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_json

from marlctl.numerals import count, plural
from marlctl.report.grouping import Comparison, Group, grouped
from marlctl.report.text import distinct


class _Block(NamedTuple):
    """Groups of one task that have as many seeds, and the same evaluation steps."""

    comparison: Comparison
    groups: list[Group]


def marl_eval_json(comparisons: Sequence[Comparison]) -> bytes:
    """It needs the same algorithms, seeds and steps throughout an environment.

    So what does not fit gets an environment of its own, rather than be trimmed or padded.
    """
    blocks = [_Block(each, alike) for each in comparisons for alike in grouped(each.groups, _shape)]
    environments = grouped(
        blocks, lambda block: (block.comparison.conditions, _shape(block.groups[0]), *_algorithms(block))
    )
    names = distinct(
        f"{comparison.conditions}, {plural(len(groups[0].runs), 'seed')}, {count(groups[0].steps)} steps"
        for (comparison, groups), *_ in environments
    )
    return to_json({name: _tasks(each) for name, each in zip(names, environments, strict=True)})


def _shape(group: Group) -> tuple[int, bytes]:
    return len(group.runs), group.curves.x.tobytes()


def _algorithms(block: _Block) -> list[str]:
    return distinct(group.label.replace(",", ";") for group in block.groups)  # it refuses commas


def _tasks(blocks: list[_Block]) -> dict[str, Any]:
    return {
        task: {
            algorithm: _runs(block.comparison, group)
            for algorithm, group in zip(_algorithms(block), block.groups, strict=True)
        }
        for task, block in zip(distinct(block.comparison.task for block in blocks), blocks, strict=True)
    }


def _runs(comparison: Comparison, group: Group) -> dict[str, Any]:
    metrics = [panel.key.removesuffix("_mean") for panel in comparison.panels]
    keys, steps = ["step_count", *metrics], group.curves.x.astype(int).tolist()
    runs = {}
    for number, (scores, final) in enumerate(zip(group.curves.scores, group.final_scores, strict=True), 1):
        points = zip(steps, *(zip(row) for row in scores.tolist()), strict=True)  # a value is a list of one
        runs[f"run_{number}"] = {
            **{f"step_{index}": dict(zip(keys, point, strict=True)) for index, point in enumerate(points)},
            "absolute_metrics": dict(zip(metrics, final[:, np.newaxis].tolist(), strict=True)),
        }
    return runs
