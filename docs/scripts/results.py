"""Reports on runs/results/STUDY, and puts its table and figures in results.md. See `make results-STUDY`."""

import csv
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from marlctl.intervals import estimate
from marlctl.numerals import count
from marlctl.report import write_report
from marlctl.report.grouping import Comparison, Group
from page import DOCS, fill, table

PUBLISHED = {
    (row["task"], row["algo"]): row["figure"]
    for row in csv.DictReader((DOCS / "results/published.csv").read_text(encoding="utf-8").splitlines())
}


def _row(comparison: Comparison, group: Group) -> list[str]:
    scale = 100 if comparison.panels[0].is_share else 1
    final, over_the_run = scale * group.final_scores[:, 0], scale * group.curves.scores[:, 0].mean(axis=1)
    return [
        f"`{comparison.task}`",
        f"`{group.label}`",
        count(group.steps),
        _mean(final),
        ", ".join(f"{score:.0f}" for score in final) * (len(final) > 1),
        _mean(over_the_run),
        PUBLISHED.get((comparison.task, group.label), ""),
    ]


def _mean(scores: np.ndarray) -> str:
    return " ± ".join(f"{x:.0f}" for x in estimate(scores) if not np.isnan(x))


def publish(study: str) -> None:
    runs = Path("runs/results", study)
    out = runs.with_name(f"{study}-report")
    comparisons = write_report([runs], out).comparisons
    first, groups = comparisons[0], [(each, group) for each in comparisons for group in each.groups]
    if any(group.is_cut_short for _, group in groups):
        sys.exit(f"{runs} has unfinished runs")
    score = first.panels[0].title.lower() + " (%)" * first.panels[0].is_share
    published = "Published, in StarCraft II" if first.env.is_battle else "Published"
    header = ["Task", "Algorithm", "Steps", f"Final {score}", "Seeds 1, 2, 3", "Over the run", published]
    caption = f"Measured on the {first.conditions}, with `make results-{study}`."
    fill(DOCS / "results.md", study, f"{caption}\n\n{table(header, [_row(*pair) for pair in groups])}")

    (DOCS / f"results/{study}.csv").write_bytes((out / "final.csv").read_bytes())
    page = (DOCS / "results.md").read_text(encoding="utf-8")
    for figure in out.glob("*.png"):
        if f"results/{figure.name}" in page:  # a palette makes it a third of the size
            Image.open(figure).convert("RGB").quantize(128).save(
                DOCS / "results" / figure.name, optimize=True
            )


if __name__ == "__main__":
    publish(sys.argv[1])
