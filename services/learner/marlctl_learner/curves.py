"""`curves.png`: a run's evaluations against its steps. Reports draw the same panels."""

import json
import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from marlctl_shared.config import RunConfig
from marlctl_shared.envs.labels import conditions
from marlctl_shared.files import replacing
from marlctl_shared.run_folder import RunFolder
from marlctl_shared.scores import Score, compared_scores

STEPS_LABEL = "Environment steps"


def panel_axes(figure: Figure, panels: int, **options: Any) -> list[Axes]:
    """In rows of two."""
    grid = list(figure.subplots(math.ceil(panels / 2), 2, sharex=True, **options).flat)
    if panels % 2:
        grid.pop().remove()
    for lowest in grid[-2:]:
        lowest.tick_params(labelbottom=True)
    return grid


def style_axes(axes: Axes, panel: Score) -> None:
    axes.set_title(panel.title)
    axes.grid(alpha=0.3)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if panel.is_share:
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def draw_curves(folder: RunFolder, config: RunConfig) -> None:
    lines = map(json.loads, folder.metrics.read_bytes().splitlines())
    points = [line for line in lines if line["kind"] == "eval"]
    panels = compared_scores(config.env)
    figure = Figure(figsize=(9, 1 + 2.5 * math.ceil(len(panels) / 2)), layout="constrained")
    figure.suptitle(
        f"{config.algo} on {config.env.task}, seed {config.seed}\n"
        f"{', '.join(conditions(config.env))}, {config.eval.episodes} greedy episodes a point",
        parse_math=False,  # the task's name may be a user's
    )
    steps = [point["env_steps"] for point in points]
    for axes, panel in zip(panel_axes(figure, len(panels)), panels, strict=True):
        values = [point[panel.key] for point in points]
        axes.plot(steps, values, marker="." if len(points) < 50 else "", linewidth=1.2)
        style_axes(axes, panel)
    figure.supxlabel(STEPS_LABEL, fontsize="medium")
    with replacing(folder.curves) as file:
        figure.savefig(file, format="png", dpi=110)
