"""What the actor records and the evaluator scores, on an environment whose every number tells its origin."""

from collections import deque
from dataclasses import asdict, replace

import numpy as np
import pytest
from numpy.testing import assert_equal

from marlctl_actor.actor import Actor
from marlctl_evaluator.evaluator import Evaluator
from marlctl_shared import worker
from marlctl_shared.envs.base import EnvSpec, TimeStep
from marlctl_shared.errors import RunError
from marlctl_shared.experience import row_layout
from marlctl_shared.metrics import Exporter
from marlctl_shared.policies.q import QPolicy
from marlctl_shared.protocol import Ask, Reply, Role, Ticket
from marlctl_shared.wire import Message, group, prefixed
from samples import make_config

CONFIG = make_config(algo="qmix")
TICKET = Ticket(Role.ACTOR, index=0, part=0, teams=3, steps=0, version=4, exploration=1.0, seed=5)
LENGTHS, TERMINAL = np.array([2, 4, 1]), np.array([True, False, True])
CLOCKS = [0, 1, 2, 10, 11, 12, 13, 14, 20, 21]
STEP_ROWS = np.array([0, 1, 3, 4, 5, 6, 8])
"""The rows that an action follows."""


class Clocks:
    """Team k sees 10k + t at time t, and earns what it sees. It has room for three teams."""

    spec = EnvSpec(n_agents=2, obs_size=1, state_size=1, n_actions=4, episode_limit=4)

    def close(self):
        pass

    def prepare(self):
        pass

    def reset(self, seeds):
        teams = len(seeds)
        self.seeds, self.actions = seeds.tolist(), [[] for _ in seeds]
        self._time, self._ends = np.zeros(teams, int), LENGTHS[:teams]
        numbers = [np.zeros(shape, np.float32) for shape in [(teams, 2, 1), (teams, 1), teams]]
        flags = [np.ones(shape, bool) for shape in [(teams, 2, 4), (teams, 2), teams, teams]]
        self._seen = TimeStep(*numbers[:2], *flags[:2], numbers[2], *flags[2:])
        return self._show(moved=False)

    def step(self, actions):
        moved = self._time < self._ends
        for team in np.flatnonzero(moved):
            self.actions[team].append(actions[team].tolist())
        self._time += moved
        return self._show(moved)

    def restart(self, teams, seeds):
        self._time[teams] = 0
        return self._show(moved=False)

    def scores(self):
        return {"won": self._seen.terminated.astype(float)}

    def _show(self, moved):
        seen, teams, over = self._seen, np.arange(len(self._time)), self._time == self._ends
        clock = 10 * teams + self._time
        seen.obs[:], seen.state[:], seen.reward[:] = clock[:, None, None], -clock[:, None], clock * moved
        seen.action_mask[:] = np.arange(4) != clock[:, None, None] % 4
        seen.terminated[:], seen.truncated[:] = over & TERMINAL[teams], over & ~TERMINAL[teams]
        return seen


class ScriptedHub:
    def __init__(self, *leases):
        setup = Message(Reply.SETUP, {"epoch": 1, "config": CONFIG.model_dump(mode="json")})
        self._leases, self.requests = iter([setup, *leases, Message(Reply.DONE)]), []

    def submit(self, request):
        self.requests.append(request)
        return lambda: next(self._leases) if request.kind == Ask.LEASE else Message(Reply.OK)


@pytest.fixture(autouse=True)
def env(monkeypatch):
    env = Clocks()
    monkeypatch.setattr(worker, "make_team_env", lambda *_, **__: env)
    return env


def lease(ticket=TICKET, favourite=0):
    """With weights that value one action above the rest, or with none."""
    weights = {}
    if favourite is not None:
        weights = QPolicy(CONFIG.policy, Clocks.spec).weights()
        weights["head.bias"][favourite] = 100
    return Message(Reply.OK, {"ticket": asdict(ticket)}, prefixed("weights", weights))


def requests_of(kind, *leases):
    hub = ScriptedHub(*leases)
    deque(kind(hub, Exporter(kind.role)).run(), maxlen=0)
    return hub.requests


def results_of(kind, *leases):
    return [request.arrays for request in requests_of(kind, *leases) if request.kind == Ask.RESULT]


@pytest.fixture
def recording():
    (result,) = results_of(Actor, lease())
    assert result["steps"].tolist() == LENGTHS.tolist()
    return group("fields", result)


def test_a_recording_holds_every_view_including_the_final_one(recording):
    assert recording["obs"][:, 0, 0].tolist() == (-recording["state"][:, 0]).tolist() == CLOCKS
    assert recording["action_mask"][:, 0].argmin(axis=1).tolist() == [clock % 4 for clock in CLOCKS]


def test_a_row_holds_the_action_taken_there_and_what_it_earned(recording, env):
    assert recording["actions"][STEP_ROWS].tolist() == [actions for team in env.actions for actions in team]
    assert recording["reward"].tolist() == [1, 2, 0, 11, 12, 13, 14, 0, 21, 0]


def test_the_last_step_is_marked_terminal_unless_the_episode_was_truncated(recording):
    assert recording["terminated"][STEP_ROWS].tolist() == [0, 1, 0, 0, 0, 0, 1]


def test_a_recording_has_the_stores_layout(recording):
    layout = {name: np.dtype((rows.dtype, rows.shape[1:])) for name, rows in recording.items()}
    assert layout == row_layout(CONFIG, Clocks.spec)


def test_an_evaluation_scores_every_episode_to_its_own_end():
    (result,) = results_of(Evaluator, lease())
    assert_equal(result, {"steps": LENGTHS, "return": [3, 50, 21], "won": [1, 0, 1]})


def test_the_ticket_alone_decides_how_episodes_go():
    first, other, again = results_of(Actor, lease(), lease(replace(TICKET, seed=6)), lease())
    assert_equal(again, first)
    assert not np.array_equal(other["fields/actions"], first["fields/actions"])


def test_each_episode_has_a_seed_of_its_own(env):
    seeds = set()
    for seed in (5, 6):
        results_of(Actor, lease(replace(TICKET, seed=seed)))
        seeds |= set(env.seeds)
    assert len(seeds) == 2 * TICKET.teams


def test_weights_are_kept_until_others_arrive():
    greedy = replace(TICKET, exploration=0.0)
    leases = lease(greedy, 1), lease(greedy, None), lease(replace(greedy, version=5), 3)
    assert [result["fields/actions"][0, 0] for result in results_of(Actor, *leases)] == [1, 1, 3]
    asked = [request.body["version"] for request in requests_of(Actor, *leases) if request.kind == Ask.LEASE]
    assert asked == [None, None, 4, 4, 5]


def test_a_ticket_that_raises_is_handed_back_with_its_cause_and_work_goes_on():
    requests = requests_of(Actor, lease(replace(TICKET, teams=4)), lease())
    failure, result = (request for request in requests if request.kind != Ask.LEASE)
    assert (failure.kind, result.kind) == (Ask.FAIL, Ask.RESULT)
    assert "ValueError" in failure.body["cause"]


def test_a_ticket_that_outlasts_its_lease_is_renewed(monkeypatch):
    monkeypatch.setattr(worker, "LEASE_SECONDS", -1)
    renewed = [request.body["ticket"] for request in requests_of(Actor, lease()) if request.kind == Ask.RENEW]
    assert renewed == [asdict(TICKET)] * LENGTHS.max()


def test_an_error_from_the_hub_ends_the_worker():
    with pytest.raises(RunError, match="no room"):
        requests_of(Actor, Message(Reply.ERROR, {"cause": "no room"}))


@pytest.mark.parametrize("name", ["obs", "state", "reward"])
def test_a_number_that_is_not_finite_is_fatal_and_named(env, monkeypatch, name):
    def spoil(actions, step=env.step):
        seen = step(actions)
        getattr(seen, name)[1:2] = np.nan
        return seen

    monkeypatch.setattr(env, "step", spoil)
    _, failure = requests_of(Actor, lease(replace(TICKET, steps=3)))[1:3]
    assert (failure.kind, failure.body["fatal"]) == (Ask.FAIL, True)
    assert f"not finite: {name}[1" in failure.body["cause"]
