"""The memory that a run's experience can need, checked before anything starts."""

from pydantic import ByteSize

from marlctl_replay.store import INDEX
from marlctl_shared.config import RunConfig
from marlctl_shared.envs import env_spec
from marlctl_shared.envs.base import EnvSpec
from marlctl_shared.errors import InputError
from marlctl_shared.experience import mirror_bytes, row_bytes, row_layout
from marlctl_shared.machine import machine_memory

_BATCH_COPIES = 4
"""Prefetched, on the wire, and widened for the networks."""
_ROLLOUT_COPIES = 6
"""Of one rollout, between its recording and the learner's inputs."""


def indexed_row_bytes(config: RunConfig, spec: EnvSpec) -> int:
    return row_bytes(row_layout(config, spec)) + 2 * INDEX.itemsize


def needed_bytes(config: RunConfig) -> ByteSize:
    """The most that is needed. For a store, that is when every episode runs to the limit."""
    spec = env_spec(config.env)  # which may build a user's environment
    if config.replays:
        rows = config.pool_rows(spec.episode_limit)
    else:
        steps = config.rollout.steps if config.is_ppo else spec.episode_limit
        rows = sum(config.ticket_sizes) * (steps + 1) * (_ROLLOUT_COPIES + config.collection.lag)
    return ByteSize(rows * indexed_row_bytes(config, spec))


def check_budget(config: RunConfig, on_this_machine: bool = True) -> ByteSize:
    needed, task = needed_bytes(config), config.env.task
    if config.is_ppo:
        count, unit, key = config.rollout.envs, "environments", "rollout.envs"
        what = f"a rollout of {config.rollout.steps:,} steps in {count:,} {unit} of {task}"
    elif not config.replays:
        count, unit, key = config.collection.episodes_per_round, "episodes", "collection.episodes_per_round"
        what = f"a round of {count:,} {unit} of {task}"
    else:
        unit = "steps" if config.replay.steps else "episodes"
        count, key = config.replay.steps or config.replay.episodes, f"replay.{unit}"
        what = f"a replay of {count:,} {unit} of {task}"
    memory = machine_memory() if on_this_machine else None
    for limit, name in [(memory, "this machine's memory"), (config.replay.max_bytes, "replay.max_bytes")]:
        if limit is not None and needed > limit:
            spare = config.collection.spare_episodes * (config.replays and unit == "episodes")
            raise InputError(
                f"{what} needs up to {needed.human_readable()}, but {name} is "
                f"{ByteSize(limit).human_readable()}. "
                f"{max((count + spare) * limit // needed - spare, 0):,} {unit} would fit: see {key}."
            )
    return needed


def experience_bytes(config: RunConfig) -> tuple[int, int]:
    """What replay holds, and what the learner's copies take."""
    needed = check_budget(config, on_this_machine=False)
    if not config.replays:
        return needed, needed
    spec = env_spec(config.env)
    episode = indexed_row_bytes(config, spec) * (spec.episode_limit + 1)
    staged = episode * config.collection.episodes_per_round * (config.collection.lag + 1)
    batch = episode * config.replay.batch_episodes
    return needed + staged + batch, batch * _BATCH_COPIES + mirror_bytes(config, spec)
