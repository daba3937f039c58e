"""Episodes that cannot be saved are parked, replayed or given up."""

import numpy as np
import pytest

from marlctl_shared.envs.base import EnvSpec, TimeStep
from marlctl_shared.envs.singles import Singles

SPEC = EnvSpec(n_agents=1, obs_size=1, state_size=1, n_actions=3, episode_limit=9)
SEEDS = np.array([2**64 - 1, 11], np.uint64)  # tallies start at 5 and 1
ONES = np.ones((2, 1), np.int64)


class Tally:
    """Adds up its actions, from the seed's last digit, and ends at 8. Action 2 crashes it."""

    def __init__(self, bias):
        self.bias, self.steps, self.closed = bias, 0, False

    def reset(self, seed):
        self.total = seed % 10 + self.bias
        return self._view(0)

    def step(self, actions):
        if actions[0] == 2:
            raise ConnectionError
        self.steps, self.total = self.steps + 1, self.total + actions[0]
        return self._view(1)

    def scores(self):
        return {"total": self.total}

    def close(self):
        self.closed = True

    def _view(self, reward):
        seen = np.float32([self.total])
        return TimeStep(seen[None], seen, np.ones((1, 3), bool), [True], reward, self.total >= 8, False)


def batch(repeats_itself=True, most_parked=4, bias=0):
    """The batch, and the environments that it has made so far."""
    made = []

    def make():
        made.append(Tally(bias))
        return made[-1]

    return Singles(make, SPEC, repeats_itself, most_parked), made


def saved_after(env, steps, seeds=SEEDS):
    env.reset(seeds)
    for _ in range(steps):
        env.step(ONES)
    return env.save()


def test_a_finished_team_waits_for_its_restart():
    env, _ = batch()
    env.reset(SEEDS)
    for _ in range(4):
        seen = env.step(ONES)
    assert (seen.state.ravel().tolist(), seen.reward.tolist()) == ([8, 5], [0, 1])
    assert seen.terminated.tolist() == [True, False]
    assert env.scores()["total"].tolist() == [8, 5]
    seen = env.restart(np.array([0]), np.array([2], np.uint64))
    assert (seen.state.ravel().tolist(), seen.terminated.any()) == ([2, 5], False)


@pytest.mark.parametrize("repeats_itself", [True, False])
def test_lanes_that_come_back_are_not_played_again(repeats_itself):
    env, made = batch(repeats_itself)
    first, second = saved_after(env, 2), saved_after(env, 1, SEEDS - 1)
    assert env.load(first).state.ravel().tolist() == [7, 3]
    env.save()
    assert env.load(second).state.ravel().tolist() == [5, 1]
    assert [each.steps for each in made] == [2, 2, 1, 1]


@pytest.mark.parametrize("steps", [0, 2])
def test_another_instance_replays_episodes_of_unequal_length(steps):
    (env, _), (other, _) = batch(), batch()
    env.load(saved_after(env, steps))
    env.restart(np.array([0]), np.array([4], np.uint64))
    assert not other.load(env.save()).truncated.any()
    assert other.step(ONES).state.ravel().tolist() == [5, 2 + steps]


@pytest.mark.parametrize("elsewhere", [{"repeats_itself": False}, {"bias": 2}])
def test_episodes_that_cannot_be_replayed_show_as_truncated(elsewhere):
    (env, _), (other, _) = batch(), batch(**elsewhere)
    assert other.load(saved_after(env, 2)).truncated.all()
    assert not other.restart(np.arange(2), SEEDS).truncated.any()


def test_abandoned_lanes_give_up_their_environments():
    env, made = batch(most_parked=4)
    for lane in range(6):
        saved_after(env, 1, SEEDS - lane)
    assert len(made) == 4


def test_a_ticket_played_many_times_leaks_no_environment():
    env, made = batch(most_parked=100)
    for _ in range(5):
        saved_after(env, 1)
    env.close()
    assert [each.closed for each in made] == [True] * 4


def test_only_the_environment_that_failed_is_replaced():
    env, made = batch()
    env.prepare()
    env.reset(SEEDS)
    with pytest.raises(ConnectionError):
        env.step(np.array([[1], [2]]))
    assert env.reset(SEEDS).state.ravel().tolist() == [5, 1]
    assert [each.closed for each in made] == [False, True, False]


def test_a_failed_environment_is_replaced_before_the_next_ticket_though_others_live():
    env, made = batch()
    env.reset(SEEDS)
    with pytest.raises(ConnectionError):
        env.step(np.array([[1], [2]]))
    env.prepare()
    assert [each.closed for each in made] == [False, True, False]
