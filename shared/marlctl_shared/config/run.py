"""A whole run's settings, and what follows from them."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from marlctl_shared.config.env import EnvSettings
from marlctl_shared.config.experience import (
    CollectionSettings,
    ExplorationSettings,
    ReplaySettings,
    RolloutSettings,
)
from marlctl_shared.config.fields import Count, Settings, split_teams
from marlctl_shared.config.learning import (
    AttentionSettings,
    AuxiliarySettings,
    COMASettings,
    MixerSettings,
    PolicySettings,
    PPOSettings,
    QLearningSettings,
    QTRANSettings,
)
from marlctl_shared.config.running import EvalSettings, LearnerSettings, TrackingSettings

TRANSFORMERS, ACTOR_CRITICS = ("mat", "mat-dec"), ("mappo", "happo")
"""The PPO family."""
Q_LEARNERS = (
    "qicm",
    "qmix",
    "qicm-no-per",
    "qicm-no-td",
    "qicm-no-attention",
    "vdn",
    "iql",
    "qplex",
    "qtran",
)
PLUGIN = "plugin."


def nested(flat: dict[str, Any]) -> dict[str, Any]:
    """The inverse of `RunConfig.flat`."""
    sections: dict[str, Any] = {}
    for key, value in flat.items():
        section, _, name = key.rpartition(".")
        (sections.setdefault(section, {}) if section else sections)[name] = value
    return sections


class RunConfig(Settings):
    algo: str = "qicm"
    """The algorithm, with any auxiliary loss as a suffix. Either may be your own MODULE:CLASS."""
    extends: str | None = None
    """The algorithm whose policy and settings your own class takes. By default the class says, or qmix."""
    code_folder: str | None = None
    """Where your own class's module may be. By default, the working folder."""
    preset: Literal["default", "paper", "timar-paper"] = "default"
    """`paper` follows the algorithm's paper. `timar-paper` runs plain QMIX as that paper's baseline."""
    seed: int = Field(1, ge=0, lt=2**63)
    """Seeds everything that is random."""
    steps: Count = 2_000_000
    """Joint environment steps to train for. It only sets where the run stops."""
    init_from: str | None = None
    """The run whose policy gives this one its first weights: DIR, DIR@best or DIR@STEP."""
    env: EnvSettings = EnvSettings()
    policy: PolicySettings = PolicySettings()
    exploration: ExplorationSettings = ExplorationSettings()
    collection: CollectionSettings = CollectionSettings()
    rollout: RolloutSettings = RolloutSettings()
    replay: ReplaySettings = ReplaySettings()
    q: QLearningSettings = QLearningSettings()
    mixer: MixerSettings = MixerSettings()
    attention: AttentionSettings = AttentionSettings()
    qtran: QTRANSettings = QTRANSettings()
    coma: COMASettings = COMASettings()
    ppo: PPOSettings = PPOSettings()
    aux: AuxiliarySettings = AuxiliarySettings()
    learner: LearnerSettings = LearnerSettings()
    eval: EvalSettings = EvalSettings()
    tracking: TrackingSettings = TrackingSettings()
    plugin: dict[str, Any] = Field(default_factory=dict)

    def flat(self) -> dict[str, Any]:
        """Values by dotted key."""
        flat: dict[str, Any] = {}
        for name, value in self.model_dump(mode="json").items():
            flat |= (
                {f"{name}.{key}": x for key, x in value.items()} if isinstance(value, dict) else {name: value}
            )
        return flat

    @property
    def base_algo(self) -> str:
        """The built-in algorithm that the run is, or extends."""
        return self.extends or self.algo.partition("+")[0]

    @property
    def has_plugin(self) -> bool:
        return ":" in self.algo

    @property
    def auxiliary(self) -> str:
        """The auxiliary loss's name, or nothing."""
        return self.algo.partition("+")[2]

    @property
    def is_ppo(self) -> bool:
        return self.base_algo in TRANSFORMERS + ACTOR_CRITICS

    @property
    def replays(self) -> bool:
        """Whether experience is stored, rather than learned from once."""
        return self.base_algo in Q_LEARNERS

    @property
    def has_mixer(self) -> bool:
        return self.replays and self.algo.partition("+")[0] not in ("vdn", "iql")

    @property
    def reads_state(self) -> bool:
        return self.base_algo in (*ACTOR_CRITICS, "coma") or (
            self.has_mixer and self.mixer.context == "state"
        )

    @property
    def window_steps(self) -> int:
        """Steps in an auxiliary window. MA2CL reads the actions of two."""
        return 2 if self.auxiliary == "ma2cl" else self.aux.horizon

    @property
    def ticket_sizes(self) -> list[int]:
        """The teams in each ticket of a round."""
        if self.is_ppo:
            return split_teams(self.rollout.envs, self.rollout.envs_per_ticket)
        return split_teams(self.collection.episodes_per_round, self.collection.episodes_per_ticket)

    def pool_rows(self, episode_limit: int) -> int:
        return self.replay.most_rows(episode_limit) + self.collection.spare_episodes * (episode_limit + 1)

    @property
    def sequence_steps(self) -> int:
        """Steps that stay together in a PPO minibatch."""
        return self.ppo.chunk_steps if self.policy.recurrent else 1

    @model_validator(mode="after")
    def _has_the_precision(self) -> Self:
        if not self.replays and self.learner.precision == "bf16":
            raise ValueError(
                f"{self.algo} learns in float32 only, since bf16 would change the policy that acted"
            )
        return self

    @model_validator(mode="after")
    def _plays_the_policy_that_it_trains(self) -> Self:
        if self.base_algo == "coma" and self.collection.lag:
            raise ValueError(
                "coma has no correction for an older policy's episodes, so collection.lag must be 0"
            )
        if self.base_algo == "coma" and not (self.exploration.start and self.exploration.end):
            raise ValueError("coma's exploration.start and exploration.end must be above 0, which is greedy")
        return self

    @model_validator(mode="after")
    def _fills_the_minibatches(self) -> Self:
        sequences = self.rollout.envs * -(-self.rollout.steps // self.sequence_steps)
        if self.is_ppo and self.ppo.minibatches > sequences:
            raise ValueError(
                f"ppo.minibatches ({self.ppo.minibatches}) exceeds the {sequences} samples "
                "that rollout.envs and rollout.steps give"
            )
        return self


class PluginSettings(Settings):
    """The settings of a user's own class. Its field NAME is the run's `plugin.NAME`."""

    @classmethod
    def of(cls, config: RunConfig) -> Self:
        return cls.among(config.plugin)

    @classmethod
    def among(cls, values: dict[str, Any]) -> Self:
        return cls.model_validate({name: x for name, x in values.items() if name in cls.model_fields})
