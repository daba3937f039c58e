import numpy as np
import pytest

from marlctl.report.figures import make_figures
from marlctl.report.grouping import compare
from marlctl.report.reading import read_runs
from marlctl_learner import curves
from marlctl_shared.scores import SCORES
from report.synthetic import write_run


def figures_of(folder):
    report = compare(*read_runs([folder], folder / "report"), None)
    return {stem: figure for _, stem, figure in make_figures(report.comparisons)}


def legend_of(figure):
    (legend,) = figure.legends
    return {text.get_text(): line for text, line in zip(legend.get_texts(), legend.get_lines(), strict=True)}


def test_means_and_bands_against_steps_and_time(tmp_path):
    for seed, won in enumerate((0.4, 0.5, 0.6)):
        write_run(tmp_path / str(seed), [0, won, won], seed=seed, pace=2 if seed else 1)
    against_steps, against_time = (figure.axes[0] for figure in figures_of(tmp_path).values())
    assert against_steps.lines[0].get_xydata() == pytest.approx(np.array([[0, 0], [1e4, 0.5], [2e4, 0.5]]))
    assert against_steps.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(0.5 + 0.248414)
    halfway = (0.4 + 0.25 + 0.3) / 3
    assert against_time.lines[0].get_xydata() == pytest.approx(np.array([[0, 0], [1, halfway], [2, 0.5]]))


def test_an_odd_number_of_scores_is_drawn_in_full(tmp_path, monkeypatch):
    scores = (SCORES["won"], SCORES["return"], SCORES["steps"])
    for module in ("marlctl_learner.curves", "marlctl.report.reading", "marlctl.report.grouping"):
        monkeypatch.setattr(f"{module}.compared_scores", lambda _: scores)
    folder = write_run(tmp_path / "a", [0, 1])
    curves.draw_curves(folder, folder.read_config())
    assert folder.curves.exists()
    figure = figures_of(tmp_path)["3m-embedded-signed-reward-steps"]
    assert [axes.get_title() for axes in figure.axes] == [score.title for score in scores]


def test_past_the_shortest_seed_there_is_no_mean(tmp_path):
    write_run(tmp_path / "a", [0, 1, 1, 1])
    write_run(tmp_path / "b", [0, 0], seed=2, status="stopped")
    mean, single = figures_of(tmp_path)["3m-embedded-signed-reward-steps"].axes[0].lines
    assert mean.get_xydata().tolist() == [[0, 0], [1e4, 0.5]]
    assert single.get_xydata().tolist() == [[1e4, 1], [2e4, 1], [3e4, 1]]


def test_an_algorithm_keeps_its_colour_and_each_figure_names_its_engine(tmp_path):
    write_run(tmp_path / "a", [0, 1], "qicm")
    write_run(tmp_path / "b", [0, 1], "mat")
    robot = {"env.task": "mujoco:HalfCheetah-6x1", "env.engine": "mujoco"}
    write_run(tmp_path / "c", [0, 1], "mat", settings=robot)
    figures = figures_of(tmp_path)
    battle, robots = (
        figures["3m-embedded-signed-reward-time"],
        figures["mujoco-HalfCheetah-6x1-mujoco-obsk-1-time"],
    )
    colours = [line.get_color() for figure in (battle, robots) for line in legend_of(figure).values()]
    assert colours[0] != colours[1] == colours[2]
    assert "not StarCraft II" in battle.texts[0].get_text()
    assert [axes.get_title() for axes in robots.axes] == ["Return", "Episode length"]


def test_many_groups_are_spread_over_figures_and_all_look_different(tmp_path):
    for number in range(12):
        write_run(tmp_path / str(number), [0, number / 12], settings={"q.td_lambda": number / 20})
    first, second = (figure for stem, figure in figures_of(tmp_path).items() if "steps" in stem)
    lines = legend_of(first) | legend_of(second)
    assert len({(line.get_color(), line.get_marker()) for line in lines.values()}) == 12
    assert first.axes[1].get_ylim() == second.axes[1].get_ylim()
