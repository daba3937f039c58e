"""The optional pybullet, without the line that it prints on being imported."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from marlctl_shared.extras import missing_extra

_STDERR = 2


@contextmanager
def _stderr_discarded() -> Iterator[None]:
    """By its descriptor, since compiled code does not go through `sys.stderr`."""
    sys.stderr.flush()
    original = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(original, _STDERR)
        os.close(original)


try:
    with _stderr_discarded():
        import pybullet
except ModuleNotFoundError as error:
    raise missing_extra("drones", "a drone task", error) from error

__all__ = ["pybullet"]
