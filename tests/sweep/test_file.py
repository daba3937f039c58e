"""From a sweep file to its runs."""

import csv
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from commands import refusal
from marlctl.settings import resolve
from marlctl.sweep import grids
from marlctl.sweep.cell import runs_of
from marlctl.sweep.file import MAX_RUNS

ROOT = Path(__file__).parents[2]
CLEAN = "algo: [qicm, qmix]\nenv.task: [MMM2, 3m]\nq.lr: [0.001, 0.0005]\nsteps: 10000000\nseed: [1, 2, 3]\n"


def cells(text, **typed):
    Path("s.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
    return grids.load(Path("s.yaml"), typed)


def configs(text, **typed):
    return [run.config for run in runs_of(cells(text, **typed))]


def test_runs_come_seed_by_seed_with_the_settings_that_up_would_use():
    assert configs(CLEAN) == [
        resolve(None, [f"q.lr={lr}"], {"algo": algo, "env.task": task, "seed": seed, "steps": "10M"})
        for seed in (1, 2, 3)
        for algo in ("qicm", "qmix")
        for task in ("MMM2", "3m")
        for lr in (1e-3, 5e-4)
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("0.001, 0.0005", "1e-3, 5E-4, 0.0010"),
        CLEAN.replace("10000000", "10M"),
        CLEAN.replace("10000000", "10_000_000"),
        CLEAN.replace("MMM2, 3m", "mmm2, 3M"),
        CLEAN.replace("env.task", "map"),
        CLEAN.replace("env.task", "env"),
        CLEAN.replace("env.task", "env:\n  task").replace("q.lr", "q:\n  lr"),
        CLEAN.replace("[1, 2, 3]", "1..3"),
        CLEAN.replace("[1, 2, 3]", "[01, 2..3, 2]"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(text):
    assert configs(text) == configs(CLEAN)
    assert [cell.label for cell in cells(text)] == [cell.label for cell in cells(CLEAN)]


def test_a_setting_applies_where_it_has_effect():
    found = cells("algo: [qicm, qmix, mat]\nattention.heads: [1, 4]\nq.lr: 1e-4\nppo.epochs: 3")
    assert [cell.label for cell in found] == [
        "qicm on 3m, attention.heads=1",
        "qicm on 3m, attention.heads=4",
        "qmix on 3m",
        "mat on 3m",
    ]
    assert (found[2].config.q.lr, found[3].config.ppo.epochs) == (1e-4, 3)


def test_grids_override_what_they_share_and_overlap_runs_once_for_the_longer():
    text = """
    steps: 1k
    seed: [1, 2]
    grids:
      - {q.td_lambda: [0.6, 0.8]}
      - {replay.alpha: [0.4, 0.6], seed: [2, 3], steps: 2k}
    """
    assert [(each.seed, each.q.td_lambda, each.replay.alpha, each.steps) for each in configs(text)] == [
        (1, 0.6, 0.6, 1000),
        (1, 0.8, 0.6, 1000),
        (2, 0.6, 0.6, 1000),
        (2, 0.8, 0.6, 2000),
        (2, 0.8, 0.4, 2000),
        (3, 0.8, 0.6, 2000),
        (3, 0.8, 0.4, 2000),
    ]


def test_the_command_line_overrides_every_grid():
    found = configs("grids: [{algo: qmix, steps: 1M}, {algo: qicm, seed: 7}]", steps="5k", seed="1..2")
    assert [(each.seed, each.steps) for each in found] == [(1, 5000)] * 2 + [(2, 5000)] * 2


def test_a_factorys_arguments_are_swept_and_skip_other_tasks():
    found = cells(
        f"env.folder: '{ROOT}'\nenv.task: [3m, 'pettingzoo:examples.rendezvous:Rendezvous']\n"
        "env.arguments: {walkers: [2, 3], size: 4}"
    )
    assert [cell.config.env.arguments for cell in found] == [{}, *({"walkers": n, "size": 4} for n in (2, 3))]
    assert found[1].distinctions == {"env.arguments.walkers": 2}


def test_your_own_classs_settings_are_swept_and_skip_other_algorithms():
    own = "examples.softmax_mixer:SoftmaxMixer"
    text = f"code_folder: '{ROOT}'\nalgo: ['{own}', qmix]\nplugin: {{temperature: [5e-1, 0.5, 2]}}"
    assert [cell.label for cell in cells(text)] == [
        f"{own} on 3m, plugin.temperature=0.5",
        f"{own} on 3m, plugin.temperature=2.0",
        "qmix on 3m",
    ]
    Path("s.yaml").write_text(text.replace("temperature", "temprature"))
    assert "Did you mean plugin.temperature?" in refusal("sweep", "s.yaml")


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sets(st.sampled_from("123"), min_size=1), st.integers(0, 2)), min_size=1))
def test_the_runs_are_the_union_of_the_grids(parts):
    text = "grids:" + "".join(f"\n- {{attention.heads: {sorted(x)}, seed: 0..{last}}}" for x, last in parts)
    expected = {(int(heads), seed) for x, last in parts for heads in x for seed in range(last + 1)}
    assert sorted((each.attention.heads, each.seed) for each in configs(text)) == sorted(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no settings"),
        ("- qmix", "expected lines of `key: value`"),
        ("algo: [qmix", "line 1"),
        ("algos: [qmix, qicm]", "unknown setting 'algos'. Did you mean algo?"),
        ("seeds: 3", "unknown setting 'seeds'. Did you mean seed"),
        ("maps: [3m]", "unknown setting 'maps'. Did you mean map?"),
        ("grid: [{algo: qmix}]", "unknown setting 'grid'. Did you mean grids?"),
        ("grids: [{q: {lrr: [1, 2]}}]", "unknown setting 'q.lrr'. Did you mean q.lr?"),
        ("seed: 1\nseed: [2, 3]", "seed is set twice"),
        ("map: 3m\nenv: {task: 8m}", "env.task is set twice"),
        ("grids: [{seed: 1}]\ngrids: [{seed: 2}]", "grids is set twice"),
        ("grids: {algo: qmix}", "grids takes a list"),
        ("grids: [{grids: [{seed: 1}]}]", "cannot hold further grids"),
        ("algo: []", "the list of algo is empty"),
        ("q.lr: [[1, 2]]", "q.lr takes a single value"),
        ("seed: 3..1", "is empty"),
        ("seed: [1, -1]", "seed cannot be '-1'"),
        ("seed: 1-3", "seed cannot be '1-3'"),
        ("steps: [1M, 2M]", "steps takes one value"),
        ("format_version: 1", "a run's own file"),
        ("algo: [qmix, qmx]", "Did you mean qmix"),
        ("map: [3m, 8m]\nq.gamma: [0.9, 1.5]", "In: qicm on 3m, q.gamma=1.5"),
        ("algo: [qmix, mat]\nattention.heads: [1, 2]", "line 2: attention.heads affects no run"),
        ("grids:\n- {q.lr: 1}\n- {algo: mat, q.lr: 1}", "line 3: q.lr affects no run"),
        ("q.lr: 1\ngrids: [{q.lr: 2}]", "Every grid sets its own"),
        ("seed: 0..9999999999999999999", f"{MAX_RUNS:,} runs at most"),
        (f"algo: [nonsense, qmix]\nseed: 1..{MAX_RUNS}", f"{MAX_RUNS:,} runs at most"),
        (f"grids: [{{seed: 1..{MAX_RUNS}}}, {{seed: 0}}]", f"{MAX_RUNS:,} runs at most"),
    ],
)
def test_bad_input_names_the_file_and_the_cause_and_starts_nothing(workspace, text, message):
    Path("s.yaml").write_text(text)
    error = refusal("sweep", "s.yaml")
    assert error.startswith("error: s.yaml: ")
    assert message in error
    assert list(workspace.iterdir()) == [workspace / "s.yaml"]


def test_one_cell_that_this_machine_cannot_hold_refuses_them_all():
    Path("s.yaml").write_text("replay.episodes: [1000, 1e11]")
    assert "3m/qicm,replay.episodes=100000000000/seed1: a replay of" in refusal("sweep", "s.yaml")
    assert not Path("runs").exists()


def test_a_warm_start_is_checked_before_any_run_starts():
    Path("s.yaml").write_text("init_from: [none, nowhere]")
    assert "nowhere is not a run folder" in refusal("sweep", "s.yaml")
    assert not Path("runs").exists()


SHIPPED = {
    "first": 6,
    "qicm-maps": 540,
    "qicm-ablations": 360,
    "qicm-lambda": 30,
    "qicm-alpha": 30,
    "timar-mujoco": 175,
    "timar-smac": 90,
    "timar-drones": 100,
    "timar-obsk": 60,
    "timar-disabled-joint": 70,
}


@pytest.mark.parametrize("path", sorted(ROOT.glob("sweeps/*.yaml")), ids=lambda path: path.stem)
def test_a_shipped_sweep_has_the_runs_that_the_manual_states(path):
    assert len(runs_of(grids.load(path, {}))) == SHIPPED[path.stem]
    (row,) = [x for x in (ROOT / "docs/sweeps.md").read_text().splitlines() if f"| `{path.name}` |" in x]
    assert row.endswith(f"| {SHIPPED[path.stem]} |")


@pytest.mark.parametrize("path", sorted(ROOT.glob("sweeps/results/*.yaml")), ids=lambda path: path.stem)
def test_the_published_results_are_of_the_runs_that_their_sweep_lists(path):
    listed = Counter(
        (run.config.env.task, run.config.algo, run.config.steps) for run in runs_of(grids.load(path, {}))
    )
    rows = csv.DictReader((ROOT / f"docs/results/{path.stem}.csv").read_text().splitlines())
    runs = ((row["task"], row["algo"], int(row["steps"])) for row in rows for _ in range(int(row["seeds"])))
    assert Counter(runs) == listed


def test_a_list_can_be_typed():
    assert configs("steps: 1k", algo="[qmix, vdn]", seed="[1..2,5]") == configs(
        "steps: 1k\nalgo: [qmix, vdn]\nseed: [1, 2, 5]"
    )


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("seed: 1-3", "write a range as 1..3"),
        ("seed: 1, 2, 3", "or a list as [1, 2, 3]"),
        ("algo: qmix, vdn", "a list goes in brackets"),
        ("temperature: 2", "your own class's are plugin.NAME"),
    ],
)
def test_a_common_slip_is_told_the_right_spelling(text, advice):
    Path("s.yaml").write_text(text)
    assert advice in refusal("sweep", "s.yaml")
