"""An environment of gym-pybullet-drones 2.x, as a PettingZoo ParallelEnv."""

import importlib
import inspect
import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from enum import Enum
from importlib.util import find_spec
from typing import Any

import numpy as np
from gymnasium import spaces

from marlctl_shared.envs.pettingzoo.source import Source
from marlctl_shared.errors import InputError, unknown_name
from marlctl_shared.extras import install_advice, missing_extra
from marlctl_shared.users_code import find, import_module, users_code

_PACKAGE = "gym_pybullet_drones"
_ENUMS = {"obs": "ObservationType", "act": "ActionType", "physics": "Physics", "drone_model": "DroneModel"}
_CAMERA_CONTROL_HZ = 48
"""The package refuses cameras at its examples' 30 Hz, which is no multiple of their 24 frames a second."""

ByAgent = dict[str, Any]


class AviarySource(Source):
    """Its task is aviary:CLASS for one of the package's own, or aviary:MODULE:CLASS."""

    def build(self) -> "ParallelAviary":
        aviary_class = self._find_class()
        arguments = {key: _typed(key, value) for key, value in self.arguments.items()}
        has_cameras = getattr(arguments.get("obs"), "name", None) == "RGB"
        if has_cameras and "ctrl_freq" in inspect.signature(aviary_class).parameters:
            arguments.setdefault("ctrl_freq", _CAMERA_CONTROL_HZ)
        given = ", ".join(f"{key}={value!r}" for key, value in self.arguments.items())
        with users_code(f"{aviary_class.__name__}({given})"), _without_chatter():
            return ParallelAviary(aviary_class(**arguments))

    def _find_class(self) -> type:
        base, name = _base_class(), self.task.removeprefix("aviary:")
        if not {":", "."} & set(name):
            offered = vars(importlib.import_module(f"{_PACKAGE}.envs"))
            known = {key: x for key, x in offered.items() if isinstance(x, type) and issubclass(x, base)}
            if name not in known:
                raise InputError(f"{unknown_name('aviary', name, known)} Your own is aviary:MODULE:CLASS.")
            return known[name]
        module, _, attribute = name.rpartition(":" if ":" in name else ".")
        found = find(import_module(module, self.folder, "env.folder"), attribute, "class", inspect.isclass)
        if not (isinstance(found, type) and issubclass(found, base)):
            raise InputError(f"{name} is not a subclass of BaseRLAviary")
        return found


class ParallelAviary:
    """Each drone is an agent, and gets the aviary's one reward."""

    def __init__(self, aviary: Any) -> None:
        self._aviary, self.control_hz = aviary, aviary.CTRL_FREQ
        self.possible_agents = [f"drone_{index}" for index in range(aviary.NUM_DRONES)]
        self.agents: list[str] = []
        self._observation_spaces = self._by_drone("observation_space")
        self._action_spaces = self._by_drone("action_space")
        if seconds := getattr(aviary, "EPISODE_LEN_SEC", None):
            self.max_cycles = int(seconds * aviary.CTRL_FREQ) + 2  # the package's clocks run two steps over

    def observation_space(self, agent: str) -> spaces.Box:
        return self._observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Box:
        return self._action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        # The aviary's own reset keeps both of these, so an episode would depend on the one before.
        for controller in getattr(self._aviary, "ctrl", ()):
            controller.reset()
        history = self._aviary.action_buffer  # a full deque, so new entries push out the old
        history.extend([np.zeros(self._aviary.action_space.shape) for _ in history])
        observations, info = self._aviary.reset(seed=seed, options=options)
        self.agents = list(self.possible_agents)
        return self._split(observations), dict.fromkeys(self.agents, info)

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        drones = self.possible_agents
        observations, *outcome = self._aviary.step(np.array([actions[drone] for drone in drones]))
        _, terminated, truncated, _ = outcome
        if terminated or truncated:
            self.agents = []
        return self._split(observations), *(dict.fromkeys(drones, part) for part in outcome)

    def poses(self) -> np.ndarray:
        """[drone, position and then quaternion]."""
        return np.hstack([self._aviary.pos, self._aviary.quat])

    def close(self) -> None:
        self._aviary.close()

    def _by_drone(self, name: str) -> dict[str, spaces.Box]:
        space, drones = getattr(self._aviary, name), self.possible_agents
        has_rows = isinstance(space, spaces.Box) and len(space.shape) > 1
        if not (has_rows and space.shape[0] == len(drones) > 0):
            raise InputError(f"{name} must be a Box with a row for each of {len(drones)} drones, not {space}")
        rows = zip(drones, space.low, space.high, strict=True)
        return {drone: spaces.Box(low, high, dtype=space.dtype) for drone, low, high in rows}

    def _split(self, observations: np.ndarray) -> ByAgent:
        """Images come as float32, although their space says uint8."""
        rows = np.asarray(observations).astype(self._aviary.observation_space.dtype)
        return dict(zip(self.possible_agents, rows, strict=True))


@contextmanager
def _without_chatter() -> Iterator[None]:
    """The package prints eight lines of parameters for each aviary, and trips a warning of gymnasium's."""
    printed = io.StringIO()
    try:
        with redirect_stdout(printed), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*precision lowered")
            yield
    finally:
        lines = printed.getvalue().splitlines(keepends=True)
        sys.stderr.writelines(line for line in lines if not line.startswith("[INFO]"))


def _base_class() -> type:
    if not find_spec(_PACKAGE):
        raise missing_extra("aviary", "an aviary, unlike drones:flock-N and drones:leader-follower-N,")
    try:
        return importlib.import_module(f"{_PACKAGE}.envs.BaseRLAviary").BaseRLAviary
    except ImportError as error:
        raise InputError(
            f"gym-pybullet-drones cannot be imported ({error}). The aviary extra brings version 2.x and the "
            f"older setuptools that it needs. {install_advice('aviary')}"
        ) from error


def _typed(key: str, value: Any) -> Any:
    """Settings hold text where the package wants a member of one of its enums."""
    if key not in _ENUMS:
        return value
    kind: type[Enum] = getattr(importlib.import_module(f"{_PACKAGE}.utils.enums"), _ENUMS[key])
    members = {member.value: member for member in kind}
    if str(value).lower() not in members:
        raise unknown_name(f"env.arguments.{key}", value, members)
    return members[str(value).lower()]
