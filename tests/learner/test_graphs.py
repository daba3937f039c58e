"""The GPU's way of updating: padded batches from a pool, recorded once for each length and then replayed."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from marlctl_learner.algorithms import make_algorithm
from marlctl_learner.algorithms.q import graphs
from marlctl_learner.mirror import Mirror
from marlctl_replay.feeds import ReplayFeed
from marlctl_shared.experience import Batch
from marlctl_shared.nn import fusion
from marlctl_shared.wire import group
from samples import SMALL_SPEC, joined, lesson, make_config, random_episodes

ALGORITHMS = ["qmix", "qicm", "vdn", "iql", "qplex", "qtran"]
LONGEST = [5, 7, 12, 3, 16, 20, 2, 2, 9]
NEEDING_THE_HOST = ("_local_scalar_dense", "nonzero", "masked_select", "lift_fresh")


class Tape(TorchDispatchMode):
    """Stands in for a CUDA graph: it repeats the same operations on the same memory, and runs no Python."""

    def __init__(self):
        super().__init__()
        self.calls, self.overwritten = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert not operation.__name__.startswith(NEEDING_THE_HOST), f"a graph cannot hold {operation}"
        for argument, value in zip(operation._schema.arguments, args, strict=False):
            if argument.alias_info and argument.alias_info.is_write:
                self.overwritten += [(tensor.data, tensor.clone()) for tensor in tree_leaves(value)]
        result = operation(*args, **kwargs or {})
        if torch.Tag.inplace_view not in operation.tags:
            fixed = torch.utils._pytree.tree_map_only(torch.Tensor, lambda x: x.data, (args, result))
            self.calls.append((operation, kwargs or {}, *fixed))
        return result

    def replay(self):
        for operation, kwargs, args, result in self.calls:
            for old, new in zip(tree_leaves(result), tree_leaves(operation(*args, **kwargs)), strict=True):
                if old is not None and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


class TapeRecorder:
    def record(self, rehearsal, work):
        rehearsal()
        with Tape() as tape:
            result = work()
        for tensor, before in reversed(tape.overwritten):
            tensor.copy_(before)
        return tape.replay, result


def updates(algo, device, mirrored):
    config = make_config(
        algo=algo,
        learner__device=device,
        replay__episodes=3,
        replay__batch_episodes=3,
        q__target_interval_episodes=3,
        q__cooldown_start=2,
        q__cooldown_steps=4,
    )
    feed, mirror = ReplayFeed(config, SMALL_SPEC), Mirror(config, SMALL_SPEC)
    algorithm, results = make_algorithm(config, SMALL_SPEC), []
    for index, longest in enumerate(LONGEST):
        episodes = joined(random_episodes(config, [1, longest, 2], seed=index))
        arrays = feed.deliver(feed.next_batch([episodes], 0, np.random.default_rng(index)), mirrored)
        if mirrored:
            mirror.write(arrays)
        batch = (mirror.batch if mirrored else Batch.from_arrays)(group("batch", arrays))
        metrics, priorities = algorithm.update(lesson(batch, episodes=index, env_steps=index))
        results.append([*metrics.values(), *priorities])
    return np.array(results), algorithm


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_replayed_updates_on_padded_batches_are_the_cpus_updates(algo, monkeypatch):
    expected, _ = updates(algo, "cpu", mirrored=False)
    monkeypatch.setattr(fusion, "_FUSED_DEVICES", set())
    monkeypatch.setattr(graphs, "CudaRecorder", TapeRecorder)
    actual, algorithm = updates(algo, "cpu", mirrored=True)
    assert_allclose(actual, expected, rtol=2e-3, atol=1e-4)
    assert sorted(algorithm._graphs._recordings) == [8, 16, 24]


@pytest.mark.gpu
@pytest.mark.parametrize("mirrored", [True, False])
@pytest.mark.parametrize("algo", [*ALGORITHMS, "qmix+timar"])
def test_a_gpu_makes_the_cpus_updates_and_repeats_itself(algo, mirrored):
    first, second = (updates(algo, "cuda", mirrored)[0] for _ in range(2))
    assert_allclose(first, updates(algo, "cpu", mirrored=False)[0], rtol=5e-2, atol=1e-2)  # TF32
    assert (first == second).all()


@given(st.integers(1, 10**6))
def test_padding_wastes_at_most_a_quarter(steps):
    assert steps <= graphs.padded_length(steps) <= max(1.25 * steps, steps + 7)
