"""Made-up settings and experience."""

import numpy as np
import torch

from marlctl import settings
from marlctl_learner.algorithms.base import Lesson
from marlctl_shared.envs.base import EnvSpec
from marlctl_shared.experience import Batch, Episodes, Packing, row_layout

SMALL_SPEC = EnvSpec(n_agents=3, obs_size=11, state_size=13, n_actions=5, episode_limit=20)


def make_config(**changes):
    """Settings by dotted key, written with two underscores: replay__alpha=0.5."""
    chosen = {"learner__device": "cpu", "learner__precision": "float32"} | changes
    return settings.resolve(None, [], {key.replace("__", "."): value for key, value in chosen.items()})


def random_episode(config, spec, steps, rng, terminal=True):
    layout = row_layout(config, spec)
    fields = {name: rng.normal(size=(steps + 1, *kind.shape)) for name, kind in layout.items()}
    fields["actions"] = rng.integers(spec.n_actions, size=fields["actions"].shape)
    fields["action_mask"] = (fields["action_mask"] > 0) | np.eye(spec.n_actions, dtype=bool)[
        fields["actions"]
    ]
    fields["terminated"] = (np.arange(steps + 1) == steps - 1) & terminal
    return {name: fields[name].astype(kind.base) for name, kind in layout.items()}


def lengths_of(episodes):
    return np.array([len(episode["reward"]) - 1 for episode in episodes])


def joined(episodes):
    fields = {name: np.concatenate([episode[name] for episode in episodes]) for name in episodes[0]}
    return Episodes(lengths_of(episodes), fields)


def packed(episodes, weights):
    """`episodes` must come longest first."""
    places = list(zip(*Packing(lengths_of(episodes)).coordinates, strict=True))
    fields = {name: np.stack([episodes[e][name][t] for t, e in places]) for name in episodes[0]}
    return Batch(lengths_of(episodes), np.asarray(weights, np.float32), fields)


def lesson(batch, episodes=0, seed=0, env_steps=0):
    return Lesson(batch, batch, env_steps=env_steps, episodes=episodes, rng=np.random.default_rng(seed))


def as_arrays(state):
    """A state dict that NumPy can compare."""
    if isinstance(state, dict):
        return {key: as_arrays(value) for key, value in state.items()}
    return state.numpy() if isinstance(state, torch.Tensor) else state


def random_episodes(config, lengths, seed=0):
    """Episodes of `SMALL_SPEC`. Those of even length are truncated."""
    rng = np.random.default_rng(seed)
    return [random_episode(config, SMALL_SPEC, steps, rng, terminal=steps % 2 == 1) for steps in lengths]
