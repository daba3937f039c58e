"""Whole runs at the defaults, as `marlctl up` makes them. Together they take over an hour on two cores."""

import json
import subprocess
import sys
from statistics import mean

import pytest

pytestmark = pytest.mark.learning
BATTLES = [
    *((algo, "3m", "200k", seed, 0.9) for algo in ("qicm", "qmix") for seed in (1, 2, 3)),
    *((algo, "2s3z", "1M", 1, 0.9) for algo in ("qicm", "qmix")),
    *((algo, "3m", "500k", 1, 0.9) for algo in ("mat", "mappo", "happo", "qmix+timar")),
    *((algo, "3m", "500k", 1, 0.9) for algo in ("vdn", "iql", "qplex")),
    *((algo, "3m", "1M", 1, 0.7) for algo in ("qtran", "coma")),
]


def evaluations(folder, score, *options):
    subprocess.run([sys.executable, "-m", "marlctl", "up", "--run-dir", folder, *options], check=True)
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [line[score] for line in lines if line["kind"] == "eval"]


def best_evaluation(*arguments):
    return max(evaluations(*arguments))


def test_the_headline_wins(tmp_path):
    options = ("--algo=qicm", "--map=6h_vs_8z", "--engine=embedded")
    curves = [evaluations(tmp_path / str(seed), "win_rate", *options, f"--seed={seed}") for seed in (1, 2, 3)]
    assert mean(mean(curve[-len(curve) // 10 :]) for curve in curves) >= 0.84


@pytest.mark.parametrize(("algo", "map_name", "steps", "seed", "least"), BATTLES)
def test_battles_are_won(tmp_path, algo, map_name, steps, seed, least):
    options = (
        f"--algo={algo}",
        f"--map={map_name}",
        "--engine=embedded",
        f"--steps={steps}",
        f"--seed={seed}",
    )
    assert best_evaluation(tmp_path, "win_rate", *options) >= least


@pytest.mark.parametrize(
    ("algo", "least"), [("mat", 2000), ("mat+timar", 2000), ("mappo", 1000), ("happo", 1000)]
)
def test_the_cheetah_runs(tmp_path, algo, least):
    options = (f"--algo={algo}", "--env=mujoco:HalfCheetah-6x1", "--steps=1.5M")
    assert best_evaluation(tmp_path, "return_mean", *options) >= least


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(("observation", "share"), [("kinematic", 0.5), ("camera", 0.25)])
def test_a_flock_climbs(tmp_path, observation, share, seed):
    hovering, scripted = -190.6, -46.0
    options = ("--algo=mat+timar", "--env=drones:flock-2", f"--set=env.observation={observation}")
    best = best_evaluation(tmp_path, "return_mean", *options, "--steps=150k", f"--seed={seed}")
    assert best >= hovering + share * (scripted - hovering)
