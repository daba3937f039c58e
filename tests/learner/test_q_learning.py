"""Updates: what they depend on, when the target follows, and what a checkpoint holds."""

import copy
import io

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_equal

from marlctl_learner.algorithms import make_algorithm
from marlctl_learner.schedule import exploration
from marlctl_shared.nn import parallel
from samples import SMALL_SPEC, as_arrays, lesson, make_config, packed, random_episodes

LENGTHS = (9, 6, 4, 1)
several_algorithms = pytest.mark.parametrize("algo", ["qmix", "qicm", "qtran"])


def learning(**changes):
    """An algorithm, and episodes for it."""
    config = make_config(**changes)
    return make_algorithm(config, SMALL_SPEC), random_episodes(config, LENGTHS)


def batch_of(episodes):
    return packed(episodes, np.ones(len(episodes)))


def loss_of(algorithm, batch):
    return algorithm.loss(algorithm.on_device(batch))


def weights_of(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach()


@several_algorithms
def test_an_episodes_priority_does_not_depend_on_its_batch_mates(algo):
    algorithm, episodes = learning(algo=algo)
    alone = [loss_of(algorithm, batch_of([episode])).priorities.item() for episode in episodes]
    assert_allclose(loss_of(algorithm, batch_of(episodes)).priorities, alone, rtol=1e-4)


@pytest.mark.parametrize(("index", "bootstraps"), [(0, False), (1, True)])
def test_only_a_truncated_episode_reads_its_final_observation(index, bootstraps):
    algorithm, episodes = learning()
    before = loss_of(algorithm, batch_of(episodes)).priorities
    episodes[index]["obs"][-1] += 5
    changed = loss_of(algorithm, batch_of(episodes)).priorities != before
    assert changed.tolist() == [bootstraps and other == index for other in range(len(episodes))]


@pytest.mark.parametrize(("env_steps", "share"), [(0, 1), (100, 1), (150, 0.6), (200, 0.2), (10**9, 0.2)])
def test_a_cooldown_lowers_the_step_and_epsilon_together(env_steps, share):
    config = make_config(q__cooldown_start=100, q__cooldown_steps=100, exploration__start=0.05)
    algorithm = make_algorithm(config, SMALL_SPEC)
    before = weights_of(algorithm.online)
    algorithm.update(lesson(batch_of(random_episodes(config, LENGTHS)), env_steps=env_steps))
    largest_change = (weights_of(algorithm.online) - before).abs().max()  # Adam's first step is ±lr
    assert_allclose(largest_change, share * config.q.lr, rtol=1e-2)
    assert_allclose(exploration(config, env_steps), share * 0.05)


def test_filler_rows_change_no_update():
    (clean, episodes), (other, _) = learning(), learning()
    soiled, real_rows = batch_of(episodes[:3]), sum(LENGTHS[:3]) + 3
    assert len(soiled.fields["obs"]) > real_rows
    soiled.fields["obs"][real_rows:] = soiled.fields["reward"][real_rows:] = 100
    assert_equal(other.update(lesson(soiled, 0)), clean.update(lesson(batch_of(episodes[:3]), 0)))
    assert torch.equal(weights_of(other.online), weights_of(clean.online))


@several_algorithms
def test_updates_fit_a_fixed_batch(algo):
    algorithm, episodes = learning(algo=algo, q__lr=3e-3)
    batch = batch_of(episodes)
    losses = [algorithm.update(lesson(batch, 0)).metrics["loss"] for _ in range(30)]
    assert losses[-1] < losses[0] / 3


@several_algorithms
def test_the_whole_target_is_copied_by_the_count_of_collected_episodes(algo):
    algorithm, episodes = learning(algo=algo, q__target_interval_episodes=24)
    expected = weights_of(algorithm.online)
    for collected in range(8, 64, 8):
        algorithm.update(lesson(batch_of(episodes), collected))
        if collected in (24, 48):
            expected = weights_of(algorithm.online)
        assert torch.equal(weights_of(algorithm.target), expected), collected


@several_algorithms
@pytest.mark.parametrize(("field", "value"), [("reward", np.inf), ("reward", 1e30), ("obs", np.nan)])
def test_a_diverged_update_changes_nothing(algo, field, value):
    algorithm, episodes = learning(algo=algo)
    algorithm.update(lesson(batch_of(episodes), 0))
    before = copy.deepcopy(algorithm.state_dict())
    episodes[1][field][2] = value
    with pytest.raises(FloatingPointError, match="diverged"):
        algorithm.update(lesson(batch_of(episodes), 10_000))
    assert_equal(as_arrays(algorithm.state_dict()), as_arrays(before))


@several_algorithms
def test_a_restored_algorithm_makes_the_same_updates(algo):
    (original, episodes), (restored, _) = (
        learning(algo=algo, seed=seed, q__target_interval_episodes=24) for seed in (1, 2)
    )
    batch = batch_of(episodes)
    for collected in (8, 24, 32):  # so that the target is neither the first weights nor the newest
        original.update(lesson(batch, collected))
    file = io.BytesIO()
    torch.save(original.state_dict(), file)
    restored.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))

    for collected in (40, 48, 56):
        assert_equal(restored.update(lesson(batch, collected)), original.update(lesson(batch, collected)))
    assert_equal(restored.policy.weights(), original.policy.weights())


def test_the_first_weights_depend_on_the_runs_seed_alone():
    first = weights_of(learning(seed=1)[0].online)
    torch.rand(3)
    assert torch.equal(weights_of(learning(seed=1)[0].online), first)
    assert not torch.equal(weights_of(learning(seed=2)[0].online), first)


def test_published_weights_do_not_follow_later_updates():
    algorithm, episodes = learning()
    published = algorithm.policy.weights()
    algorithm.update(lesson(batch_of(episodes), 0))
    assert not any(np.array_equal(published[name], now) for name, now in algorithm.policy.weights().items())


@several_algorithms
def test_an_updates_memory_is_linear_in_the_episode_length(algo):
    config = make_config(algo=algo)
    algorithm = make_algorithm(config, SMALL_SPEC)

    def largest_allocation(steps):
        batch = batch_of(random_episodes(config, [steps]))
        with torch.autograd.profiler.profile(profile_memory=True) as profile:
            loss_of(algorithm, batch)
        return max(event.self_cpu_memory_usage for event in profile.function_events)

    assert 0 < largest_allocation(1023) < 2.2 * largest_allocation(511)


@several_algorithms
def test_threads_change_no_bit(algo, monkeypatch):
    monkeypatch.setattr(parallel, "_PART_WORK", 1)
    config, weights = make_config(algo=algo), []
    batch = batch_of(random_episodes(config, sorted([3, 5, 9] * 35, reverse=True)))
    for threads in (1, 3):
        monkeypatch.setattr(parallel, "_threads", threads)
        algorithm = make_algorithm(config, SMALL_SPEC)
        algorithm.update(lesson(batch))
        weights.append(weights_of(algorithm.online))
    assert torch.equal(*weights)
