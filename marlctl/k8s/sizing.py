"""What a run's pods ask for, from the most that its experience can need."""

import math
from typing import NamedTuple

from marlctl_replay.budget import experience_bytes
from marlctl_shared.config import RunConfig
from marlctl_shared.protocol import STOP_SECONDS, Role

_GIB = 1 << 30
_SNAPSHOTS = 2
"""The committed one, and the one being written."""
_SLOW_DISK_BYTES_PER_SECOND = 50e6


class Sizes(NamedTuple):
    memory_gib: dict[Role, int]
    volume_gib: dict[Role, int]
    grace_seconds: int


def size_run(config: RunConfig) -> Sizes:
    held, copied = experience_bytes(config)
    worker = 3 if config.env.engine == "sc2" else 1
    return Sizes(
        memory_gib={
            Role.REPLAY: 1 + _gib(2 * held),  # a restore reads the snapshot beside the new store
            Role.LEARNER: (3 if config.learner.device == "cuda" else 1) + _gib(copied),
            Role.ACTOR: worker,
            Role.EVALUATOR: worker,
        },
        volume_gib={Role.REPLAY: 1 + _gib(_SNAPSHOTS * held), Role.LEARNER: 2},
        grace_seconds=math.ceil(2 * STOP_SECONDS + held / _SLOW_DISK_BYTES_PER_SECOND),
    )


def _gib(size: int) -> int:
    return math.ceil(size / _GIB)
