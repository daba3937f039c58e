import json
import sys
from pathlib import Path

import numpy as np
import pytest

from marlctl_shared.envs.base import EnvSpec
from marlctl_shared.envs.sc2 import game as game_module
from marlctl_shared.envs.sc2.game import Game
from marlctl_shared.envs.sc2.host_process import GameError
from marlctl_shared.envs.singles import Singles
from marlctl_shared.errors import RunError

SPECS = {"3m": EnvSpec(3, 30, 48, 9, 60), "protoss_5_vs_5": EnvSpec(5, 92, 130, 11, 200)}
STOP, ATTACK = 1, 6

both_packages = pytest.mark.parametrize("task", SPECS)


def launch(task="3m", reward="signed", timeout_seconds=300):
    return Game(task, reward, SPECS[task], 7, timeout_seconds)


def stand_still(game, seen):
    return game.step(np.where(seen.alive, STOP, 0))


@both_packages
def test_early_resets_start_no_second_game_and_a_win_still_pays_20(installed, task):
    game = launch(task)
    assert len(installed.games) == 1
    game.reset(1)
    stand_still(game, game.reset(2))
    game.reset(3)
    seen = game.step(ATTACK + np.arange(SPECS[task].n_agents))
    assert seen.terminated and seen.reward == pytest.approx(20)
    assert game.scores() == {"won": 1, "ally_survival": 1, "enemy_mortality": 1}
    assert len(installed.launches) == 1
    assert sys.modules.keys().isdisjoint({"smac", "smacv2"})


def test_the_time_limit_terminates_and_the_dead_are_counted(installed):
    game = launch()
    game.reset(1)
    seen, steps = game.step(np.array([ATTACK, STOP, STOP])), 1
    while not seen.terminated:
        seen, steps = stand_still(game, seen), steps + 1
    assert (steps, seen.truncated, seen.alive.tolist()) == (60, False, [True, False, False])
    assert game.scores() == pytest.approx({"won": 0, "ally_survival": 1 / 3, "enemy_mortality": 1 / 3})
    game.reset(2)
    assert game.scores() == {"won": 0, "ally_survival": 1, "enemy_mortality": 0}


def test_the_reset_seed_decides_smacv2s_draws(installed):
    game = launch("protoss_5_vs_5")
    first, other, again = (game.reset(seed).state[0] for seed in (2**64 - 1, 5, 2**64 - 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("reward", "flags"),
    [("smac", {}), ("signed", {"reward_only_positive": False, "reward_negative_scale": 0})],
)
def test_the_package_gets_the_map_the_seed_and_the_reward(installed, reward, flags):
    launch(reward=reward)
    keywords = json.loads((installed.folder / "keywords.json").read_text())
    assert keywords == {"map_name": "3m", "seed": 7, **flags}


@both_packages
@pytest.mark.parametrize("call", ["step", "reset"])
def test_a_crash_raises_with_the_games_output_and_relaunches_nothing(installed, task, call):
    game = launch(task)
    seen = game.reset(1)
    installed.arrange(f"crash-{call}")
    with pytest.raises(GameError, match=r"(?s)crashed.*Segmentation fault"):
        stand_still(game, seen) if call == "step" else game.reset(2)
    with pytest.raises(GameError, match="closed"):
        game.reset(3)
    assert (len(installed.launches), installed.games) == (1, [])


@pytest.mark.parametrize("call", ["step", "reset"])
def test_a_hang_is_cut_off_and_the_game_killed(installed, call):
    game = launch(timeout_seconds=0.2)
    installed.arrange(f"hang-{call}")
    with pytest.raises(GameError, match=f"hung: its {call}"):
        game.step(np.full(3, STOP)) if call == "step" else game.reset(2)
    assert (len(installed.launches), installed.games) == (1, [])


def test_a_hung_launch_is_cut_off(installed, monkeypatch):
    monkeypatch.setattr(game_module, "LAUNCH_SECONDS", 1)
    installed.arrange("hang-join")
    with pytest.raises(RunError, match="hung: its launch"):
        launch(timeout_seconds=0.2)
    assert not installed.games


def test_a_missing_game_points_to_the_doctor(installed):
    (installed.folder / "Versions").rename(installed.folder / "gone")
    with pytest.raises(RunError, match=r"(?s)FileNotFoundError.*marlctl doctor"):
        launch()


def test_the_next_game_starts_in_prepare_and_a_failed_launch_leaves_nothing(installed):
    env, seeds = Singles(launch, SPECS["3m"], repeats_itself=False, most_parked=1), np.ones(1, np.uint64)
    env.prepare()
    env.reset(seeds)
    installed.arrange("crash-step")
    with pytest.raises(GameError):
        env.step(np.full((1, 3), STOP))
    installed.arrange("crash-join")
    with pytest.raises(RunError, match="could not connect"):
        env.prepare()
    assert not installed.games
    env.prepare()
    env.reset(seeds)
    assert env.step(ATTACK + np.arange(3)[None]).reward == pytest.approx([20])
    assert (len(installed.launches), len(installed.games)) == (3, 1)


def test_smacv2_may_retry_a_spawn_but_not_by_starting_another_game(installed):
    installed.arrange("fail-spawn")
    with pytest.raises(RunError):
        launch("protoss_5_vs_5")
    assert (len(installed.launches), installed.games) == (1, [])
    game = launch("protoss_5_vs_5")
    installed.arrange("fail-spawn")
    assert game.reset(1).obs.shape == (5, 92)
    assert len(installed.launches) == 2


def test_sizes_that_differ_from_the_simulators_are_refused(installed):
    installed.arrange("counts-steps")
    with pytest.raises(RunError, match=r"on 3m, obs_size is 31 instead of 30$"):
        launch()
    assert not installed.games


def test_a_killed_host_takes_its_game_along(installed):
    game = launch()
    installed.games[0].parent().kill()
    with pytest.raises(GameError, match="died"):
        game.reset(1)
    assert not installed.games_after_waiting()


def test_closing_ends_a_frozen_game_and_removes_its_files(installed):
    game = launch()
    (process,) = installed.games
    temporary = Path(process.environ()["TMPDIR"])
    process.suspend()
    game.close()
    game.close()
    assert not installed.games and not temporary.exists()


def test_a_forgotten_game_ends(installed):
    launch()
    assert installed.launches and not installed.games
