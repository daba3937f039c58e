"""Curves over seeds, against steps and against time, at the width of a two-column paper."""

import io
import math
import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from marlctl.intervals import estimate
from marlctl.report.estimates import Curves, align, binned
from marlctl.report.grouping import Comparison, Group
from marlctl.report.styles import Style, line_styles
from marlctl.report.text import distinct, escaped, file_stem
from marlctl_learner.curves import STEPS_LABEL, panel_axes, style_axes

MOST_GROUPS = 10
"""In one figure. More are spread over several, with the same axes."""
MOST_POINTS = 100

_RC = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titley": 1,  # or each drawing would measure every tick to place the title
    "axes.formatter.limits": (-2, 5),  # longer numbers would not fit in the margin
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "text.parse_math": False,  # names may be users'
    "pdf.fonttype": 42,  # publishers refuse Type 3
}
_DPI = 200
# In inches. Laid out by hand, since matplotlib's constrained layout draws each figure twice.
_WIDTH, _ROW, _TEXT_LINE, _MARGIN = 7.0, 1.85, 0.165, 0.08
_LINE_LENGTH = 100  # characters


class Drawing(NamedTuple):
    comparison: Comparison
    stem: str
    description: str
    png: bytes
    pdf: bytes


class _Trace(NamedTuple):
    pooled: Curves
    beyond: list[Curves]  # single seeds, past the end of the shortest


class _Plot(NamedTuple):
    """What the figures of one comparison against one axis share."""

    x_label: str
    traces: dict[Group, _Trace]
    bin_width: int


def draw_figures(comparisons: Sequence[Comparison]) -> list[Drawing]:
    with matplotlib.style.context(["default", _RC]):
        return [
            Drawing(comparison, stem, str(figure.get_label()), _saved(figure, "png"), _saved(figure, "pdf"))
            for comparison, stem, figure in make_figures(comparisons)
        ]


def make_figures(comparisons: Sequence[Comparison]) -> Iterator[tuple[Comparison, str, Figure]]:
    styles = line_styles(comparisons)
    for comparison, stem in zip(comparisons, distinct(map(_stem, comparisons), "-"), strict=True):
        size = math.ceil(len(comparison.groups) / math.ceil(len(comparison.groups) / MOST_GROUPS))
        parts = [comparison.groups[start : start + size] for start in range(0, len(comparison.groups), size)]
        for axis in ("steps", "time"):
            plot = _plot(comparison, axis)
            for number, groups in enumerate(parts, 1):
                title = comparison.task + f", part {number} of {len(parts)}" * (len(parts) > 1)
                figure = _figure(comparison, title, plot, {group: styles[group] for group in groups})
                figure.set_label(f"{title}, {comparison.conditions}: curves against {axis}")
                yield comparison, f"{stem}-{axis}" + f"-{number}" * (len(parts) > 1), figure


def _stem(comparison: Comparison) -> str:
    details = comparison.conditions.partition(", ")[2]
    return file_stem(f"{comparison.task[:60]} {comparison.env.engine} {details}")


def _plot(comparison: Comparison, axis: str) -> _Plot:
    longest = max(run.seconds[-1] for group in comparison.groups for run in group.runs)
    unit, seconds = (
        ("hours", 3600) if longest > 10_800 else ("minutes", 60) if longest > 180 else ("seconds", 1)
    )
    traces, widest = {}, 1
    for group in comparison.groups:
        seeds = [
            Curves(run.steps if axis == "steps" else run.seconds / seconds, run.scores) for run in group.runs
        ]
        pooled = align(seeds, dense=axis == "time")
        width = _bin_width(pooled)
        beyond = []
        if group.is_cut_short:
            for x, scores in seeds:
                later = x >= pooled.x[-1]
                rest = Curves(x[later], scores[:, later])
                if len(rest.x) > 1:
                    beyond.append(binned(rest, _bin_width(Curves(x, scores))))
                    widest = max(widest, _bin_width(Curves(x, scores)))
        traces[group], widest = _Trace(binned(pooled, width), beyond), max(widest, width)
    return _Plot(STEPS_LABEL if axis == "steps" else f"Wall time ({unit})", traces, widest)


def _bin_width(curves: Curves) -> int:
    return max(1, math.ceil((len(curves.x) - 1) / MOST_POINTS))


def _figure(comparison: Comparison, title: str, plot: _Plot, styles: dict[Group, Style]) -> Figure:
    heading = _wrapped(f"{title}: {comparison.conditions}", 85)
    if "\n" in heading:
        heading = f"{_wrapped(title, 85)}\n{_wrapped(comparison.conditions, 85)}"
    caption = _wrapped(_caption(plot, list(styles)), 125)
    names = [_wrapped(f"{group.label}, {_seeds(group)}", _LINE_LENGTH - 10) for group in styles]
    columns = min(len(names), max(1, _LINE_LENGTH // (max(map(len, names)) + 9)))
    legend_lines = math.ceil(len(names) / columns) + sum(name.count("\n") for name in names)

    rows = math.ceil(len(comparison.panels) / 2)
    above = _MARGIN + _TEXT_LINE * (heading.count("\n") + 2.5)
    legend_top = _MARGIN + _TEXT_LINE * (0.8 * caption.count("\n") + 1.5 + legend_lines)
    below = legend_top + 0.42
    height = above + _ROW * rows - 0.3 + below
    figure = Figure(figsize=(_WIDTH, height))
    spacing = {"left": 0.09, "right": 0.975, "top": 1 - above / height, "bottom": below / height}
    grid = panel_axes(figure, len(comparison.panels), gridspec_kw=spacing | {"wspace": 0.2, "hspace": 0.22})
    for index, axes in enumerate(grid):
        _draw_panel(axes, comparison, index, plot, styles)
    for axes in grid[-2:]:
        axes.set_xlabel(plot.x_label)

    figure.text(0.5, 1 - _MARGIN / height, heading, ha="center", va="top", size=9.5)
    figure.text(0.5, _MARGIN / height, caption, ha="center", va="bottom", size=7, color="0.35")
    legend = figure.legend(
        [Line2D([], [], **style) for style in styles.values()],
        [" "] * len(names),  # named below, since matplotlib hides a name that starts with an underscore
        loc="upper center",
        bbox_to_anchor=(0.5, legend_top / height),
        borderaxespad=0,
        ncols=columns,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    return figure


def _draw_panel(
    axes: Axes, comparison: Comparison, index: int, plot: _Plot, styles: dict[Group, Style]
) -> None:
    panel = comparison.panels[index]
    everything = [curves for trace in plot.traces.values() for curves in (trace.pooled, *trace.beyond)]
    # By the seeds' own scores, since the band of two seeds would flatten every curve.
    low = min(curves.scores[..., index, :].min() for curves in everything)
    high = max(curves.scores[..., index, :].max() for curves in everything)
    room = 0.08 * (high - low or abs(high) or 1)
    axes.set(xlim=(0, 1.01 * max(curves.x[-1] for curves in everything) or 1), ylim=(low - room, high + room))
    style_axes(axes, panel)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    if plot.x_label != STEPS_LABEL:
        axes.xaxis.set_major_formatter(ScalarFormatter())

    for place, (group, style) in enumerate(styles.items()):
        (x, scores), beyond = plot.traces[group]
        mean, half_width = estimate(scores[:, index])
        stride = max(1, len(x) // 6)
        # Staggered, so that equal curves do not hide each other's markers.
        axes.plot(x, mean, markevery=(stride * place // len(styles), stride), zorder=3, **style)
        if len(scores) > 1:
            limits = (0, 1) if panel.is_share else (-np.inf, np.inf)
            band = np.clip([mean - half_width, mean + half_width], *limits)
            axes.fill_between(x, *band, color=style["color"], alpha=0.18 if len(styles) < 5 else 0.1, lw=0)
        thin: Style = style | {"marker": "", "linewidth": 0.5, "alpha": 0.6}
        for seed in beyond:
            axes.plot(seed.x, seed.scores[index], **thin)


def _seeds(group: Group) -> str:
    return f"{group.seeds_text} seed{'s' * (group.seeds_found > 1)}" + "†" * group.has_too_few_seeds


def _caption(plot: _Plot, groups: list[Group]) -> str:
    sentences = {
        "Means over seeds, with 95% Student's t intervals.": any(len(group.runs) > 1 for group in groups),
        f"Smoothed over up to {plot.bin_width} evaluations.": plot.bin_width > 1,
        "Thin lines are single seeds.": any(plot.traces[g].beyond for g in groups),
        "† Too few seeds to compare.": any(group.has_too_few_seeds for group in groups),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _wrapped(text: str, width: int) -> str:
    drawable = "".join(each if ord(each) in _font_characters() else escaped(each) for each in text)
    if len(drawable) > 4 * width:  # from the middle, since the end has the seeds or the engine
        drawable = f"{drawable[: 2 * width]}…{drawable[-2 * width :]}"
    return textwrap.fill(drawable, width, break_on_hyphens=False)


@cache
def _font_characters() -> set[int]:
    """Others would all be drawn as the same empty box."""
    return set(font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap())


def _saved(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    undated = {"CreationDate": None} if kind == "pdf" else {}
    figure.savefig(file, format=kind, dpi=_DPI, metadata=undated)
    return file.getvalue()
