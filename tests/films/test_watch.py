import re
import sys
from importlib.util import find_spec
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence
from typer.testing import CliRunner

from commands import refusal, succeeds
from finished import untrained_run
from marlctl.cli import app
from marlctl.watch.battle import BattleScene
from marlctl.watch.battlefield import HEALING, HEALTH, SHIELD, SHOTS, SIDES, Battlefield
from marlctl.watch.canvas import agent_colour
from marlctl_shared.envs.battle.env import BattleEnv
from marlctl_shared.lane import Moment
from samples import make_config

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _own_import_path(monkeypatch):
    stand_ins = [] if find_spec("gym_pybullet_drones") else [str(HERE.parent / "drones" / "stand_ins")]
    monkeypatch.setattr(sys, "path", [*sys.path, *stand_ins])


def frames_of(path):
    return [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(Image.open(path))]


def shows(picture, colour, within=12):
    return (np.abs(np.asarray(picture, np.int16) - colour) <= within).all(axis=2).any()


def easel_run(path, factory="Easel", **changes):
    task = f"pettingzoo:easel:{factory}"
    return untrained_run(path, algo="mappo", env__task=task, env__folder=str(HERE), **changes)


def charge(env):
    """An episode's moments, in which agents attack or heal whom they can, and else go east."""
    seen, team = env.reset(np.array([1], np.uint64)), np.zeros(1, int)
    liking = np.array([0, 1, 0, 0, 2, 0, *[3] * (env.spec.n_actions - 6)]) + 1
    while not seen.terminated:
        actions = (seen.action_mask * liking).argmax(axis=2)
        yield Moment(seen, team, {"actions": actions})
        seen = env.step(actions)
    yield Moment(seen, team, {})


def recorded(task):
    scene = BattleScene(make_config(env__task=task, env__engine="embedded").env)
    return scene, scene.record(charge(scene.env))


def test_a_record_passes_smoothly_through_the_battles_own_steps():
    _, record = recorded("MMM2")
    unwatched = BattleEnv("MMM2", "signed")
    at_steps = np.stack([unwatched.units[0].copy() for _ in charge(unwatched)])
    for name in ("x", "y", "health"):
        np.testing.assert_array_equal(record[name][::4], at_steps[name])
    strides = np.hypot(np.diff(record["x"], axis=0), np.diff(record["y"], axis=0))
    np.testing.assert_allclose(np.median(strides[:4, 1:10], axis=1), 2.25 / 8, rtol=0.05)  # a marine's pace


@pytest.mark.parametrize(("task", "mark", "absent"), [("MMM2", HEALING, SHIELD), ("2s3z", SHIELD, HEALING)])
def test_a_battle_shows_its_sides_vitals_and_fire(task, mark, absent):
    scene, record = recorded(task)
    battlefield = Battlefield(scene.env.map, record)
    first, *later = (np.asarray(battlefield.picture(frame))[:, :500] for frame in range(0, len(record), 9))
    assert all(shows(first, colour, 0) for colour in (*SIDES, HEALTH))
    assert not any(shows(first, colour, 0) for colour in (*SHOTS, HEALING, absent))
    for colour in (*SHOTS, mark):
        assert any(shows(picture, colour, 0) for picture in later)


def test_a_seed_gives_one_film_and_its_outcome(tmp_path):
    run, films = untrained_run(tmp_path, env__task="protoss_5_vs_5", env__engine="embedded"), []
    for seed in (1, 1, 2):
        printed = succeeds("watch", run, "--seed", seed, "--max-steps", 3)
        films.append((run / "watch.gif").read_bytes())
    assert films[0] == films[1] != films[2]
    assert "embedded simulator (not StarCraft II), signed reward: Stopped after 3 steps" in printed
    assert len(frames_of(run / "watch.gif")) == 1 + 3 * 4 + 30


def test_a_starcraft_run_is_drawn_on_the_simulator_and_says_so(tmp_path):
    result = CliRunner().invoke(app, ["watch", str(untrained_run(tmp_path, env__engine="sc2"))])
    assert "trained on StarCraft II, but can only be drawn on the embedded simulator" in result.stderr
    assert re.search(r"\(not StarCraft II\).*: (Lost|Out of time) after", result.stdout)


@pytest.mark.parametrize("task", ["mujoco:HalfCheetah-2x3", "drones:flock-2", "aviary:MultiHoverAviary"])
def test_robots_and_drones_move_in_their_agents_colours(tmp_path, task):
    steering = {"env__arguments__act": "vel"} if task.startswith("aviary") else {}
    succeeds("watch", untrained_run(tmp_path, algo="mat", env__task=task, **steering), "--max-steps", 2)
    first, second = (frame[55:] for frame in frames_of(tmp_path / "watch.gif")[:2])  # below the key
    assert shows(second, agent_colour(0)) and shows(second, agent_colour(1))
    assert (first != second).any()


@pytest.mark.parametrize("factory", ["Easel", "always_drawing"])
def test_a_users_environment_draws_itself(tmp_path, factory):
    printed = succeeds("watch", easel_run(tmp_path, factory), "--episodes", 2, "--max-steps", 5)
    assert printed.count("Ended after 5 steps, return 5.0") == 2
    reds = [frame[200, 320, 0] for frame in frames_of(tmp_path / "watch.gif")]
    np.testing.assert_allclose(reds, [0, 40, 80, 120, 160, *[200] * 7] * 2, atol=20)


def test_an_mp4_has_every_frame_at_the_environments_rate(tmp_path):
    succeeds("watch", easel_run(tmp_path), "-o", film := tmp_path / "-my film: 1%d.MP4")
    assert imageio_ffmpeg.count_frames_and_secs(film) == (12, 3)


def test_an_environment_that_cannot_draw_is_refused(tmp_path):
    assert "render() returned None" in refusal("watch", easel_run(tmp_path, "never_drawing"))


@pytest.mark.parametrize("kind", ["gif", "mp4"])
def test_a_film_that_fails_midway_leaves_nothing(tmp_path, kind):
    run = easel_run(tmp_path, env__arguments__breaks_at=3)
    assert "the brush broke" in refusal("watch", run, "--format", kind)
    assert not list(run.glob("watch*"))


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    assert "pip install '.[mp4]'" in refusal("watch", easel_run(tmp_path), "--format", "mp4")
