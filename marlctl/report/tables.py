"""The final scores as Markdown, LaTeX, CSV and plain text."""

import csv
import io
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from marlctl.numerals import count
from marlctl.report.estimates import ENOUGH_SEEDS, FINAL_PERCENT, final_window
from marlctl.report.grouping import Comparison, Group, Report, grouped
from marlctl.report.text import latex, markdown, printable, spreadsheet

FINAL = (
    f"A seed's final score is the mean of its greedy evaluations in the last {FINAL_PERCENT}% of the steps "
    "shown. Cells give the mean over seeds ± half of its 95% Student's t interval."
)
NAME_COLUMNS = 2
"""The task and the algorithm. The others hold numbers."""


class Table(NamedTuple):
    conditions: str
    header: list[str]
    rows: list[list[str]]
    footnotes: list[str]

    @property
    def caption(self) -> str:
        return " ".join([FINAL, *self.footnotes])


def table_of(comparisons: Sequence[Comparison]) -> Table:
    first, groups = comparisons[0], [group for each in comparisons for group in each.groups]
    titles = [panel.title + " (%)" * panel.is_share for panel in first.panels]
    footnotes = {
        f"† Too few seeds to compare: fewer than {ENOUGH_SEEDS}.": any(g.has_too_few_seeds for g in groups),
        "Seeds given as N of M: the others were left out.": any(g.seeds_found > len(g.runs) for g in groups),
        "Steps given as N of M: not every seed has gone further.": any(g.is_cut_short for g in groups),
    }
    return Table(
        first.conditions,
        ["Task", "Algorithm", "Seeds", "Steps", *titles],
        [_row(each, group) for each in comparisons for group in each.groups],
        [note for note, applies in footnotes.items() if applies],
    )


def as_plain_text(report: Report) -> str:
    blocks = [
        "\n".join([table.conditions, *("  ".join(row) for row in _padded(table, str)), *table.footnotes, ""])
        for table in _tables(report)
    ]
    return "\n".join([*blocks, FINAL])


def as_markdown(report: Report) -> str:
    lines = []
    for table in _tables(report):
        header, *rows = _padded(table, markdown)
        rule = ["-" * (len(x) - 1) + ("-" if i < NAME_COLUMNS else ":") for i, x in enumerate(header)]
        lines += [f"Final scores: {markdown(table.conditions)}.", ""]
        lines += [*(f"| {' | '.join(row)} |" for row in (header, rule, *rows)), "", table.caption, ""]
    return "\n".join([*lines, *(f"- {markdown(note)}" for note in report.notes)]).rstrip() + "\n"


def as_latex(report: Report) -> str:
    lines = [
        r"% Needs \usepackage{booktabs} and \usepackage{graphicx}.",
        *(f"% {latex(x)}" for x in report.notes),
    ]
    for table in _tables(report):
        header, *rows = (" & ".join(row) + r" \\" for row in _padded(table, latex))
        columns = "l" * NAME_COLUMNS + "r" * (len(table.header) - NAME_COLUMNS)
        lines += [
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{Final scores: {latex(table.conditions)}. {latex(table.caption)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table*}",
        ]
    return "\n".join(lines) + "\n"


def as_csv(report: Report) -> str:
    records = [_record(each, group) for each in report.comparisons for group in each.groups]
    text = io.StringIO()
    columns = [*dict.fromkeys(key for record in records for key in record if key != "runs"), "runs"]
    # Quoted, or a spreadsheet that splits at semicolons would find formulas inside names.
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writeheader()
    for record in records:
        writer.writerow({key: spreadsheet(x) if isinstance(x, str) else x for key, x in record.items()})
    return text.getvalue()


def _tables(report: Report) -> list[Table]:
    return [table_of(each) for each in grouped(report.comparisons, lambda each: each.conditions)]


def _padded(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    rows = [[escape(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        [(str.ljust if i < NAME_COLUMNS else str.rjust)(cell, widths[i]) for i, cell in enumerate(row)]
        for row in rows
    ]


def _row(comparison: Comparison, group: Group) -> list[str]:
    cells = [
        comparison.task,
        group.label,
        group.seeds_text + "†" * group.has_too_few_seeds,
        count(group.steps) + f" of {count(group.planned_steps)}" * group.is_cut_short,
    ]
    largest = np.abs([each.final.mean for each in comparison.groups]).max(axis=0)
    for panel, mean, half_width, size in zip(comparison.panels, *group.final, largest, strict=True):
        # Four figures for the column's largest, since a user's returns may be of any size.
        scale, decimals = (100, 1) if panel.is_share else (1, max(0, 3 - math.floor(math.log10(size or 1))))
        cells.append(
            " ± ".join(f"{scale * x:z.{decimals}f}" for x in (mean, half_width) if not math.isnan(x))
        )
    return cells


def _record(comparison: Comparison, group: Group) -> dict[str, str | float]:
    record: dict[str, str | float] = {
        "task": comparison.task,
        "engine": comparison.env.engine,
        "conditions": comparison.conditions,
        "algo": printable(group.config.algo),
        "label": group.label,
        "seeds": len(group.runs),
        "seeds_left_out": group.seeds_found - len(group.runs),
        "too_few_seeds": int(group.has_too_few_seeds),
        "steps": group.steps,
        "cut_short": int(group.is_cut_short),
        "evaluations": len(final_window(group.curves).x),
    }
    for panel, mean, half_width in zip(comparison.panels, *group.final, strict=True):
        record[panel.key] = float(f"{mean:.7g}")
        record[f"{panel.key}_ci95"] = "" if math.isnan(half_width) else float(f"{half_width:.7g}")
    return record | {"runs": " | ".join(run.name for run in group.runs)}
