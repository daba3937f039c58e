"""The optional libraries, kept from printing and from writing logs."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr

from marlctl_shared.extras import missing_extra

try:
    with redirect_stderr(io.StringIO()):  # gymnasium-robotics prints a notice about its other tasks.
        import gymnasium
        import mujoco
        from gymnasium_robotics.envs import multiagent_mujoco as mamujoco
except ModuleNotFoundError as error:
    raise missing_extra("mujoco", "a robot", error) from error


__all__ = ["caught_warnings", "gymnasium", "mamujoco", "mujoco"]


@contextmanager
def caught_warnings() -> Iterator[list[str]]:
    """Collect what MuJoCo would print and append to MUJOCO_LOG.TXT in the working directory."""
    messages: list[str] = []
    previous = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(messages.append)
    try:
        yield messages
    finally:
        mujoco.set_mju_user_warning(previous)
