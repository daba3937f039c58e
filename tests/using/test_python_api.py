"""`marlctl.train`, `marlctl.resume` and `marlctl.load_policy`."""

import logging
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import yaml

import marlctl
from finished import finished_run
from launching import ENDLESS, TINY, Run
from marlctl import training
from marlctl.overrides import parse_assignment
from marlctl.playing.trained import open_trained
from marlctl_shared.envs import make_team_env
from marlctl_shared.lane import Lane
from marlctl_shared.protocol import Role, Ticket

ROOT = Path(__file__).parents[2]


def test_an_interrupt_saves_the_run_and_a_thread_can_finish_it(tmp_path, monkeypatch):
    def interrupt_at_progress(line, **_):
        if line.startswith("steps ") and not interrupts:
            interrupts.append(line)
            raise KeyboardInterrupt

    def callers_state():
        return signal.getsignal(signal.SIGINT), list(logging.root.handlers), dict(os.environ), list(sys.path)

    interrupts, before = [], callers_state()
    monkeypatch.setattr(training, "print", interrupt_at_progress, raising=False)
    with Run(tmp_path) as run:
        with pytest.raises(KeyboardInterrupt):
            marlctl.train(steps=ENDLESS, run_dir=run.folder, settings=yaml.safe_load(TINY))
        assert (run.summary["status"], run.processes()) == ("stopped", [])
        assert marlctl.load_policy(run.folder).env_steps == run.summary["env_steps"] > 0

        with ThreadPoolExecutor() as pool:
            result = pool.submit(marlctl.resume, run.folder, steps=run.summary["env_steps"] + 1).result()
    assert (result.folder, result.summary["status"]) == (run.folder, "finished")
    assert marlctl.load_policy(result).env_steps == result.summary["env_steps"]
    assert callers_state() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"settings": {"q": {"lrr": 1}}}, r"^unknown setting 'q\.lrr'"),
        ({"actors": 0}, "^Invalid value for '--actors'"),
        ({"env": "pettingzoo:__main__:Task"}, "move the code to a module"),
        ({"env": dict}, "import path"),
    ],
)
def test_bad_input_is_an_exception(tmp_path, capsys, arguments, cause):
    with pytest.raises(marlctl.InputError, match=cause):
        marlctl.train(run_dir=tmp_path / "run", quiet=True, **arguments)
    assert (list(tmp_path.iterdir()), capsys.readouterr().out) == ([], "")


def test_a_factorys_arguments_keep_their_types():
    arguments = {"a": "10", "b": 1e-3, "c": None, "d": {"e": [True, "é: #"]}, "f": np.int64(3), "g": np.inf}
    texts = [f"{key}={value}" for key, value in training._assignments({"env": {"arguments": arguments}})]
    assert dict(map(parse_assignment, texts)) == {f"env.arguments.{k}": v for k, v in arguments.items()}


def test_a_plugins_settings_read_as_after_set():
    texts = [f"{k}={v}" for k, v in training._assignments({"plugin": {"rate": 0.5, "sizes": (8, None)}})]
    assert dict(map(parse_assignment, texts)) == {"plugin.rate": "0.5", "plugin.sizes": [8, None]}


@pytest.mark.parametrize(
    "changes",
    [
        {"algo": "qicm"},
        {"algo": "mat"},
        {"algo": "mappo"},
        {"algo": "happo", "env__task": "mujoco:Hopper-3x1"},
        {"env__task": "pettingzoo:examples.rendezvous:Rendezvous", "env__folder": str(ROOT)},
    ],
    ids=str,
)
def test_a_loaded_policy_plays_as_the_evaluator_does(tmp_path, changes):
    if "mujoco" in str(changes):
        pytest.importorskip("gymnasium_robotics")
    folder = finished_run(tmp_path, **changes)
    trained, policy = open_trained(folder.path), marlctl.load_policy(folder.path)
    env = policy.make_env()
    for seed in (3, 4):  # the second shows that `reset` forgets the first
        ticket = Ticket(Role.EVALUATOR, 0, 0, teams=1, steps=0, version=0, exploration=0.0, seed=seed)
        lane = Lane(make_team_env(trained.config.env), trained.policy, ticket, {})
        expected = [moment.decision["actions"][0] for moment in lane.play() if moment.decision]
        if trained.config.env.is_users_own:
            seed = int(np.random.default_rng(seed).integers(2**64, dtype=np.uint64)) % 2**31
        observations, _ = env.reset(seed=seed)
        policy.reset()
        for joint in expected:
            actions = policy.act(observations)
            for agent in env.agents:
                assert env.action_space(agent).contains(actions[agent])
                np.testing.assert_array_equal(actions[agent], joint[policy.agents.index(agent)])
            observations, *_ = env.step(actions)
        assert not env.agents


def test_masks_may_come_in_the_infos(tmp_path):
    folder = finished_run(tmp_path, env__task="pettingzoo:toys:Toy", env__folder=str(ROOT / "tests/zoo"))
    policy = marlctl.load_policy(folder.path)
    for action, mask in enumerate(np.eye(3, dtype=np.int8)):
        assert policy.act({"b": np.ones(2)}, {"b": {"action_mask": mask}}) == {"b": action}


def test_observations_of_another_task_are_refused(battle_run):
    policy = marlctl.load_policy(str(battle_run.path), checkpoint=2000)
    with pytest.raises(marlctl.InputError, match=r"\(30,\).*its shape is \(80,\)"):
        policy.act(marlctl.make_env(map="8m").reset()[0])
    with pytest.raises(marlctl.InputError, match="takes a dict"):
        policy.act(marlctl.make_env(map="3m").reset())
