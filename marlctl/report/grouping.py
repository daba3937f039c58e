"""Runs into groups of seeds, groups into comparisons on one task, and what must be said of them."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from marlctl.catalog import ALGORITHMS
from marlctl.intervals import Estimate, estimate
from marlctl.numerals import count
from marlctl.overrides import Overrides
from marlctl.report import labels
from marlctl.report.estimates import ENOUGH_SEEDS, Curves, align, final_window
from marlctl.report.reading import LeftOut, Run
from marlctl.report.text import distinct, printable
from marlctl.sameness import deciding_settings, fingerprint
from marlctl_shared.config import EnvSettings, RunConfig
from marlctl_shared.envs.labels import conditions
from marlctl_shared.errors import InputError
from marlctl_shared.scores import Score, compared_scores

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Group:
    """Runs that differ only in their seeds."""

    runs: list[Run]
    seeds_found: int  # with those that were left out
    planned_steps: int  # 0 where `--steps` has cut the runs
    label: str = ""

    @property
    def config(self) -> RunConfig:
        return self.runs[0].config

    @cached_property
    def curves(self) -> Curves:
        return align([Curves(run.steps, run.scores) for run in self.runs])

    @property
    def steps(self) -> int:
        return int(self.curves.x[-1])

    @property
    def final_scores(self) -> np.ndarray:
        """(seed, panel)"""
        return final_window(self.curves).scores.mean(axis=-1)

    @property
    def final(self) -> Estimate:
        return estimate(self.final_scores)

    @property
    def is_cut_short(self) -> bool:
        return self.steps < self.planned_steps

    @property
    def has_too_few_seeds(self) -> bool:
        return len(self.runs) < ENOUGH_SEEDS

    @property
    def seeds_text(self) -> str:
        return str(len(self.runs)) + f" of {self.seeds_found}" * (self.seeds_found > len(self.runs))


@dataclass(frozen=True, eq=False)
class Comparison:
    """The groups that played one task, on one engine, for one reward."""

    task: str
    groups: list[Group]

    @property
    def env(self) -> EnvSettings:
        return self.groups[0].config.env

    @property
    def conditions(self) -> str:
        return printable(", ".join(conditions(self.env)))

    @property
    def panels(self) -> tuple[Score, ...]:
        return compared_scores(self.env)

    @property
    def notes(self) -> Iterator[str]:
        if few := [group for group in self.groups if group.has_too_few_seeds]:
            listed = "; ".join(f"{group.label} has {len(group.runs)}" for group in few)
            yield f"Too few seeds to compare, which takes at least {ENOUGH_SEEDS}: {listed}."
        for group in self.groups:
            if group.is_cut_short:
                short = [run for run in group.runs if run.reached < group.planned_steps]
                short.sort(key=lambda run: run.reached)
                listed = "; ".join(f"{run.name} ({run.status}) has {count(run.reached)}" for run in short)
                yield (
                    f"{group.label} is averaged and scored only up to {count(group.steps)} of "
                    f"{count(group.planned_steps)} steps, where its shortest run ends: {listed}. "
                    "--steps N leaves out the runs that are short of N."
                )
        if len(ends := {group.steps for group in self.groups}) > 1:
            yield (f"The final scores are from different steps. --steps {count(min(ends))} evens them.")


@dataclass(frozen=True)
class Report:
    comparisons: list[Comparison]
    left_out: list[LeftOut]

    @property
    def notes(self) -> list[str]:
        return [
            *(
                f"On {each.task}, {each.conditions}: {note}"
                for each in self.comparisons
                for note in each.notes
            ),
            *(f"Left out {name}: {reason}." for name, reason in self.left_out),
        ]


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def algorithm_order(config: RunConfig) -> tuple[int, str]:
    """As `marlctl list` has them, then users' own."""
    base = config.algo.partition("+")[0]
    return [*ALGORITHMS, base].index(base), config.algo


def compare(runs: list[Run], unreadable: list[LeftOut], until: int | None) -> Report:
    left_out = list(unreadable)
    alike = grouped(runs, lambda run: fingerprint(deciding_settings(run.config)))
    groups = [group for members in alike if (group := _pool(members, until, left_out))]
    if not groups:
        reasons = "".join(f"\n  {name}: {reason}" for name, reason in left_out)
        raise InputError(f"there is no run to report on{reasons}")
    tasks = grouped(groups, lambda group: fingerprint(labels.task_settings(group.config)))
    comparisons = [Comparison(printable(each[0].config.env.task), _labelled(each)) for each in tasks]
    comparisons.sort(key=lambda each: (each.conditions.lower(), each.task))
    namesakes = grouped(comparisons, lambda each: (each.conditions, each.task))
    return Report([each for same in namesakes for each in _told_apart(same)], sorted(set(left_out)))


def _pool(runs: list[Run], until: int | None, left_out: list[LeftOut]) -> Group | None:
    seeds = grouped(sorted(runs, key=lambda run: run.config.seed), lambda run: run.config.seed)
    kept = []
    for repeats in seeds:
        longest = max(repeats, key=lambda run: run.reached)  # never the best, which would flatter
        for run in repeats:
            if run is not longest:
                reason = run.fault or f"it has the settings and seed of {longest.name}, and got no further"
                left_out.append(LeftOut(run.name, reason))
        if reason := _why_unusable(longest, until):
            left_out.append(LeftOut(longest.name, reason))
        else:
            kept.append(_cut(longest, until) if until else longest)
    if not kept:
        return None
    return Group(kept, len(seeds), 0 if until else max(run.config.steps for run in kept))


def _why_unusable(run: Run, until: int | None) -> str:
    if run.fault:
        return run.fault
    if not run.reached:
        return f"it has no evaluation after step 0 ({run.status})"
    if run.steps[0]:
        return "its first evaluations are missing"
    if until and run.reached < until:
        return f"it has {count(run.reached)} of the {count(until)} steps asked for ({run.status})"
    if until and run.steps[1] > until:
        return f"its first evaluation after step 0 is at {count(run.steps[1])}, beyond --steps"
    return ""


def _cut(run: Run, until: int) -> Run:
    within = run.steps <= until
    return replace(run, steps=run.steps[within], seconds=run.seconds[within], scores=run.scores[:, within])


def _labelled(groups: list[Group]) -> list[Group]:
    pairs = sorted(
        zip(groups, labels.variants([group.config for group in groups]), strict=True),
        key=lambda pair: (algorithm_order(pair[0].config), _value_order(pair[1])),
    )
    names = distinct(_name(group.config.algo, variant) for group, variant in pairs)
    return [replace(group, label=name) for (group, _), name in zip(pairs, names, strict=True)]


def _told_apart(namesakes: list[Comparison]) -> list[Comparison]:
    """Tasks of one name may differ in a factory's arguments, or in a battle file's contents."""
    settings = [labels.task_settings(each.groups[0].config) for each in namesakes]
    differences = [
        {key: x for key, x in own.items() if any(key not in other or other[key] != x for other in settings)}
        for own in settings
    ]
    pairs = sorted(zip(namesakes, differences, strict=True), key=lambda pair: _value_order(pair[1]))
    names = distinct(_name(each.task, difference) for each, difference in pairs)
    return [replace(each, task=name) for (each, _), name in zip(pairs, names, strict=True)]


def _name(name: str, settings: Overrides) -> str:
    return printable(name) + f" ({', '.join(labels.spelt(settings))})" * bool(settings)


def _value_order(settings: Overrides) -> list[tuple[str, float, str]]:
    return [(key, x if isinstance(x, int | float) else 0, str(x)) for key, x in settings.items()]
