"""Every setting of a run, with its default. An unknown key or a value out of range is an error."""

from marlctl_shared.config.env import BATTLE_ENGINES, EnvSettings
from marlctl_shared.config.fields import Settings
from marlctl_shared.config.learning import AttentionSettings, PolicySettings, PPOSettings
from marlctl_shared.config.run import (
    ACTOR_CRITICS,
    PLUGIN,
    Q_LEARNERS,
    TRANSFORMERS,
    Count,
    PluginSettings,
    RunConfig,
    nested,
)
from marlctl_shared.config.running import LearnerSettings, TrackingSettings

__all__ = [
    "ACTOR_CRITICS",
    "BATTLE_ENGINES",
    "PLUGIN",
    "Q_LEARNERS",
    "TRANSFORMERS",
    "AttentionSettings",
    "Count",
    "EnvSettings",
    "LearnerSettings",
    "PPOSettings",
    "PluginSettings",
    "PolicySettings",
    "RunConfig",
    "Settings",
    "TrackingSettings",
    "nested",
]
