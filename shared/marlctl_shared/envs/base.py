"""The interface between environments and everything that plays them."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

Image = tuple[int, int, int]
"""Height, width and channels, where the features are an image's uint8 pixels in that order."""


@dataclass(frozen=True)
class EnvSpec:
    n_agents: int
    obs_size: int
    state_size: int
    n_actions: int  # how many there are or, if they are continuous, the size of the longest
    episode_limit: int
    continuous: bool = False
    obs_image: Image | None = None
    state_image: Image | None = None


class TimeStep(NamedTuple):
    """What a batch of teams sees. The environment owns the arrays and overwrites them at its next call."""

    obs: np.ndarray  # [team, agent, feature] float32, or uint8 pixels
    state: np.ndarray  # [team, feature] likewise
    action_mask: np.ndarray  # [team, agent, action] bool: available actions, or the dimensions that exist
    alive: np.ndarray  # [team, agent] bool
    reward: np.ndarray  # [team] float32, for the step that led here
    terminated: np.ndarray  # [team] bool: the episode is over and nothing follows it
    truncated: np.ndarray  # [team] bool: the episode was cut short, so its value still bootstraps


def blank_time_step(spec: EnvSpec, teams: int) -> TimeStep:
    return TimeStep(
        obs=np.zeros((teams, spec.n_agents, spec.obs_size), np.uint8 if spec.obs_image else np.float32),
        state=np.zeros((teams, spec.state_size), np.uint8 if spec.state_image else np.float32),
        action_mask=np.zeros((teams, spec.n_agents, spec.n_actions), bool),
        alive=np.zeros((teams, spec.n_agents), bool),
        reward=np.zeros(teams, np.float32),
        terminated=np.zeros(teams, bool),
        truncated=np.zeros(teams, bool),
    )


class TeamEnv(Protocol):
    """A batch of independent episodes, stepped together."""

    spec: EnvSpec

    def prepare(self) -> None:
        """Do any slow start-up, or restart after a failure. A worker calls this while it holds no ticket."""

    def reset(self, seeds: np.ndarray) -> TimeStep:
        """Start one episode per uint64 seed. An episode depends on its own seed and actions alone."""

    def step(self, actions: np.ndarray) -> TimeStep:
        """Apply int64 actions [team, agent], or continuous float32 ones [team, agent, dimension].

        A finished team ignores its actions, keeps its final observation and flags, and earns nothing.
        """

    def restart(self, teams: np.ndarray, seeds: np.ndarray) -> TimeStep:
        """Start new episodes for these teams, as `reset` would, and leave the others be."""

    def executed(self, actions: np.ndarray) -> np.ndarray:
        """What `step` makes of these actions, after limits and faults."""

    def save(self) -> dict[str, np.ndarray]:
        """A copy of everything that the future depends on, in plain numeric types. Reset or load next."""

    def load(self, saved: dict[str, np.ndarray]) -> TimeStep:
        """Go on, bit for bit, from what this or another instance saved.

        A team whose episode cannot be recovered shows as truncated, and has to be restarted.
        """

    def scores(self) -> dict[str, np.ndarray]:
        """The task's own measures of each team's episode, such as whether it won."""

    def close(self) -> None:
        """End any game or other process that it has started."""
