"""What is played."""

from typing import Annotated, Any, Literal

from pydantic import Field

from marlctl_shared.config.fields import Count, Distance, ImageSide, Index, Positive, Settings

BATTLE_ENGINES = ("embedded", "sc2")


class EnvSettings(Settings):
    task: str = "3m"
    """What `--map` or `--env` names. `marlctl list` shows the choices."""
    engine: Literal["embedded", "sc2", "mujoco", "drones", "pettingzoo", "aviary"] = "embedded"
    """What plays the task."""
    battle: dict[str, Any] | None = None
    """A copy of the battle file, so that the run does not need it again."""
    timeout_seconds: Positive = 60.0
    """How long an environment may take over a step or a reset before it counts as hung."""
    reward: Literal["signed", "smac"] = "signed"
    """`smac` takes the absolute value of the damage dealt, so it pays for enemy regeneration."""
    obsk: Distance = 1
    """How many links away a robot's agent sees the other joints' angles."""
    disabled_agent: Index | None = None
    """A robot's agent whose action is replaced by zero."""
    eval_obsk: Distance | Literal["same"] = "same"
    """`obsk` in evaluation."""
    eval_disabled_agent: Index | Literal["same"] | None = "same"
    """`disabled_agent` in evaluation."""
    observation: Literal["camera", "kinematic"] = "camera"
    """What a drone sees: its camera's RGBA image, or 12 numbers about its own motion."""
    action: Literal["velocity", "thrust"] = "velocity"
    """What a drone chooses: a direction and a speed, or one thrust for all its rotors."""
    image_width: ImageSide = 48
    """Columns of a drone's image."""
    image_height: ImageSide = 48
    """Its rows."""
    flock_axis: Literal["y", "z"] = "z"
    """The coordinate in which each drone of a flock follows the one before."""
    folder: str | None = None
    """Where a PettingZoo environment's or an aviary's module may be. By default, the working folder."""
    arguments: dict[str, Any] = Field(default_factory=dict)
    """Its factory's keyword arguments: `--set env.arguments.NAME=VALUE`."""
    team_reward: Literal["mean", "sum"] = "mean"
    """How the rewards of the agents that acted become the team's."""
    episode_limit: Annotated[Count, Field(le=10**6)] | None = None
    """Steps after which its episodes are truncated. By default, its own limit or else 1000."""

    @property
    def is_battle(self) -> bool:
        return self.engine in BATTLE_ENGINES

    @property
    def is_users_own(self) -> bool:
        """Whether the user's code makes the environment, which is then played through PettingZoo's API."""
        return self.engine in ("pettingzoo", "aviary")

    @property
    def is_external(self) -> bool:
        """Whether an episode in progress is costly, or impossible, to move to another actor."""
        return self.engine == "sc2" or self.is_users_own
