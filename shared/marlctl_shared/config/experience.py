"""How experience is collected and kept."""

from typing import Annotated, Literal, Self

from pydantic import ByteSize, Field, model_validator

from marlctl_shared.config.fields import Count, Fraction, Settings


class ExplorationSettings(Settings):
    start: Fraction = 1.0
    """First epsilon. In a warm start it is the last one, unless you set it."""
    end: Fraction = 0.05
    """Last epsilon, before any cooldown."""
    anneal_steps: Count = 100_000
    """Steps over which epsilon falls."""

    def epsilon(self, env_steps: int) -> float:
        return self.end + (self.start - self.end) * max(1 - env_steps / self.anneal_steps, 0)


class CollectionSettings(Settings):
    episodes_per_round: Annotated[Count, Field(le=4096)] = 8
    """Episodes collected for each update."""
    episodes_per_ticket: Count | None = None
    """Episodes that one actor plays at once. By default, a whole round."""
    lag: int = Field(2, ge=0, le=64)
    """Updates by which the actors' weights trail. Above 0, acting overlaps learning."""

    @property
    def prefetch(self) -> int:
        """Batches sampled ahead of the learner, and so the updates by which priorities trail."""
        return min(self.lag, 1)

    @property
    def spare_episodes(self) -> int:
        """What one round can drop from a replay while a pending batch still uses it."""
        return self.episodes_per_round + 1


class RolloutSettings(Settings):
    envs: Annotated[Count, Field(le=4096)] = 40
    """Environments that play side by side for each on-policy update."""
    steps: Annotated[Count, Field(le=100_000)] = 100
    """Steps that each of them takes. Episodes run on from one update to the next."""
    envs_per_ticket: Count | None = None
    """Environments that one actor plays at once. By default, all."""


class ReplaySettings(Settings):
    episodes: Count = 5000
    """How many of the newest episodes are kept."""
    steps: Count | None = None
    """Old episodes also go once all hold more steps than this. By default, only on the largest battles."""
    batch_episodes: Count = 128
    """Episodes in each update."""
    alpha: Fraction = 0.0
    """Priority exponent; 0 samples uniformly."""
    beta_start: Fraction = 0.4
    """First importance-weight exponent."""
    beta_anneal_steps: Count = 2_000_000
    """Steps over which it rises to 1. By default, the QICM paper's run length for the map."""
    dtype: Literal["float16", "float32"] = "float16"
    """How observations and states are stored."""
    max_bytes: ByteSize | None = None
    """The byte budget, such as `2GiB`. It is never more than the machine's memory."""

    def most_rows(self, episode_limit: int) -> int:
        """An episode has a row for each step and one more. A batch of the longest always fits."""
        unbounded, batch = (count * (episode_limit + 1) for count in (self.episodes, self.batch_episodes))
        return min(unbounded, max(self.steps or unbounded, batch))

    @model_validator(mode="after")
    def _holds_a_batch(self) -> Self:
        if self.batch_episodes > self.episodes:
            raise ValueError(
                f"replay.batch_episodes ({self.batch_episodes}) exceeds replay.episodes ({self.episodes}), "
                "so learning would never start"
            )
        return self
