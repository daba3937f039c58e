"""Trying a user's environment before a run starts."""

import itertools
import numbers
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from marlctl_shared.envs.base import EnvSpec, TimeStep
from marlctl_shared.envs.pettingzoo.actions import BoxActions
from marlctl_shared.envs.pettingzoo.adapter import ParallelAdapter
from marlctl_shared.envs.pettingzoo.source import Source
from marlctl_shared.errors import InputError
from marlctl_shared.users_code import users_code

DEFAULT_LIMIT, _LONGEST_LIMIT = 1000, 10**6
_LIMIT_NAMES = ("max_cycles", "max_steps", "max_episode_steps", "episode_limit", "episode_length", "horizon")
_INNER_NAMES = ("aec_env", "env", "unwrapped")
_EPISODES, _SECONDS, _LEAST_STEPS = 5, 0.3, 30
_LONGEST_PLAIN_VECTOR = 4096


def check(source: Source) -> list[str]:
    """Plays at random for a moment. Raises on a broken contract, and returns warnings."""
    with (
        _naming(source),
        closing(ParallelAdapter(source)) as env,
        closing(ParallelAdapter(source)) as twin,
    ):
        if getattr(env.env, "unwrapped", env.env) is getattr(twin.env, "unwrapped", twin.env):
            raise InputError("the factory must make a new environment each time, since several play at once")
        return [*_about_spaces(env), *_about_play(env, twin, source)]


def detect_episode_limit(source: Source) -> int:
    """The limit that the environment declares, unless it is seen to play for longer."""
    with _naming(source), closing(ParallelAdapter(replace(source, episode_limit=_LONGEST_LIMIT))) as env:
        if (declared := _declared_limit(env.env, source)) is None:
            return DEFAULT_LIMIT
        generous = min(max(2 * declared, DEFAULT_LIMIT), _LONGEST_LIMIT)
        for steps, (view,) in enumerate(_play([env], 0, time.monotonic() + _SECONDS)):
            if view.truncated or steps == generous:
                return max(steps, declared)
        return declared if steps <= declared else generous


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        with users_code("the environment"):
            yield
    except InputError as error:
        raise InputError(f"{source.task}: {error}") from error


def _declared_limit(env: Any, source: Source) -> int | None:
    """The largest in the arguments, the environment and what it wraps."""
    layers = [env]
    for layer in itertools.islice(layers, 32):  # it grows meanwhile
        inner = (getattr(layer, name, None) for name in _INNER_NAMES)
        layers += [each for each in inner if each is not None and not any(each is seen for seen in layers)]
    values = [getattr(layer, name, None) for layer in layers for name in _LIMIT_NAMES]
    values += map(source.arguments.get, _LIMIT_NAMES)
    limit = max((float(value) for value in values if isinstance(value, numbers.Real)), default=0)
    return int(limit) if 1 <= limit <= _LONGEST_LIMIT else None


def _play(envs: list[ParallelAdapter], seed: int, deadline: float) -> Iterator[list[TimeStep]]:
    """One episode of each, in turns, with the first one's random actions, until it ends or time is up."""
    rng = np.random.default_rng(seed)
    with users_code("reset()"):
        views = [env.reset(seed) for env in envs]
    for steps in itertools.count():
        yield views
        if (
            views[0].terminated
            or views[0].truncated
            or (steps >= _LEAST_STEPS and time.monotonic() > deadline)
        ):
            return
        actions = _random_actions(envs[0].spec, views[0].action_mask, rng)
        with users_code("step()"):
            views = [env.step(actions) for env in envs]


def _random_actions(spec: EnvSpec, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    draws = rng.uniform(-1, 1, mask.shape).astype(np.float32)
    return draws if spec.continuous else np.where(mask, draws, -2).argmax(axis=1)


def _about_play(env: ParallelAdapter, twin: ParallelAdapter, source: Source) -> Iterator[str]:
    *_, (last,) = _play([env], 0, time.monotonic() + _SECONDS)
    limit, declared = source.episode_limit, _declared_limit(env.env, source)
    if env.was_cut or limit < (declared or 0):
        yield f"env.episode_limit truncates episodes at {limit} steps, before the environment ends them."
    elif declared is None and limit == DEFAULT_LIMIT and not last.truncated:
        yield f"the environment has no max_cycles, so env.episode_limit truncates episodes at {limit} steps."
    if not _repeats(env, twin):
        yield (
            "the same seed and actions gave different episodes, so results will not repeat bit for bit. "
            "Draw all randomness from a generator that reset(seed=...) makes for that instance."
        )


def _repeats(used: ParallelAdapter, fresh: ParallelAdapter) -> bool:
    """As in a run, the instances take turns and have different pasts."""
    deadline = time.monotonic() + _SECONDS
    for seed in range(1, _EPISODES):
        if not all(all(map(np.array_equal, *views)) for views in _play([used, fresh], seed, deadline)):
            return False
        if time.monotonic() > deadline:
            break
    return True


def _about_spaces(env: ParallelAdapter) -> Iterator[str]:
    largest = max(env.observations.readers, key=lambda reader: reader.size)
    for reader, image in ((largest, env.spec.obs_image), (env.state, env.spec.state_image)):
        if reader and not image and (reader.image or reader.size > _LONGEST_PLAIN_VECTOR):
            yield (
                f"{reader.what} is read as a vector of {reader.size:,} numbers. An image must be a uint8 Box "
                "of height × width × channels, on its own, and for every agent."
            )
        if reader and image and (brightest := reader.space.high.max()) < 128:
            yield (
                f"{reader.what} is read as an image, and divided by 255, but it only goes up to {brightest}. "
                "Scale it to 255, or declare it as float32 to have it read as a vector."
            )
    if any(isinstance(each, BoxActions) and not each.bounded.all() for each in env.converters):
        yield "some actions have no finite bounds, so they get the policy's output unscaled."
