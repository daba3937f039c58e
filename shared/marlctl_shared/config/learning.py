"""The networks and the losses."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from marlctl_shared.config.fields import Count, Fraction, Positive, Settings, Width


class PolicySettings(Settings):
    hidden_size: Width = 64
    """Width of the policy's and the critic's layers."""
    blocks: int = Field(1, ge=1, le=16)
    """Transformer blocks in MAT's encoder, and in its decoder."""
    heads: int = Field(1, ge=1, le=64)
    """Attention heads in each block."""
    layers: int = Field(3, ge=1, le=16)
    """Dense layers of MAPPO's, HAPPO's and MAT-Dec's networks."""
    recurrent: bool = False
    """Whether a GRU follows those layers, in MAPPO and HAPPO."""
    standardise: bool = False
    """Whether each input feature or pixel is standardised by its running mean and deviation."""

    @property
    def memory_size(self) -> int:
        return self.hidden_size * self.recurrent

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.hidden_size % self.heads:
            raise ValueError(
                f"policy.heads ({self.heads}) must divide policy.hidden_size ({self.hidden_size})"
            )
        return self


class QLearningSettings(Settings):
    gamma: Fraction = 0.99
    """Discount."""
    td_lambda: Fraction = 0.6
    """The λ of TD(λ); 0 gives one-step targets."""
    lr: Positive = 1e-3
    """Adam's learning rate."""
    max_grad_norm: Positive = 10.0
    """Clip on the global gradient norm."""
    target_interval_episodes: Count = 200
    """Collected episodes between copies to the target networks."""
    cooldown_start: Count | None = None
    """The step from which the learning rate and epsilon both fall, to settle a policy. By default, never."""
    cooldown_steps: Count = 2_000_000
    """Steps over which they fall."""
    cooldown_share: Annotated[float, Field(gt=0, le=1)] = 0.2
    """The share of each that is left."""

    def warmth(self, env_steps: int) -> float:
        """What multiplies the learning rate and epsilon."""
        cooled = min(max(env_steps - (self.cooldown_start or env_steps), 0) / self.cooldown_steps, 1)
        return 1 - (1 - self.cooldown_share) * cooled


class MixerSettings(Settings):
    context: Literal["state", "attention", "hidden"] = "state"
    """What the hypernetworks read: the state, attention over the agents' hidden states, or those joined."""
    embed_size: Width = 32
    """Width of the mixing layer."""
    hypernet_size: Width = 64
    """Width of the hypernetworks, or of QPLEX's and QTRAN's networks."""
    heads: int = Field(4, ge=1, le=64)
    """Heads that weigh QPLEX's advantages."""
    head_layers: int = Field(2, ge=1, le=8)
    """Layers in each of their networks."""


class QTRANSettings(Settings):
    opt_weight: float = Field(1.0, ge=0)
    """Weight of the loss at the greedy joint action."""
    nopt_weight: float = Field(0.1, ge=0)
    """Weight of the loss at the other joint actions."""


class COMASettings(Settings):
    gamma: Fraction = 0.99
    """Discount."""
    td_lambda: Fraction = 0.8
    """The λ of the critic's TD(λ) targets."""
    entropy: float = Field(0.05, ge=0)
    """Weight of the entropy bonus. Without it the softmax saturates early, and learning stops."""
    lr: Positive = 1e-3
    """The actor's learning rate."""
    critic_lr: Positive = 5e-4
    """The critic's."""
    critic_size: Width = 128
    """Width of the critic's layers."""
    max_grad_norm: Positive = 10.0
    """Clip on each network's gradient norm."""
    target_interval_steps: Count = 200
    """The critic's gradient steps between copies to its target."""


class AttentionSettings(Settings):
    heads: int = Field(2, ge=1, le=64)
    """Attention heads."""
    head_size: Width = 32
    """Width of each head's queries, keys and values."""
    projection_layers: int = Field(1, ge=1, le=4)
    """Layers that make queries, keys and values; 1 is linear."""
    mask_self: bool = True
    """Whether an agent attends only to the others."""


class PPOSettings(Settings):
    gamma: Fraction = 0.99
    """Discount."""
    gae_lambda: Fraction = 0.95
    """The λ of generalised advantage estimation."""
    epochs: int = Field(5, ge=1, le=1000)
    """Passes over each rollout."""
    minibatches: Count = 10
    """Gradient steps in each pass."""
    clip: Positive = 0.2
    """Clip on the ratio's distance from 1, and on the change of a normalised value."""
    entropy: float = Field(0.001, ge=0)
    """Weight of the entropy bonus."""
    lr: Positive = 5e-4
    """Adam's learning rate."""
    critic_lr: Positive = 1e-3
    """The same for MAPPO's and HAPPO's critic."""
    critic_input: Literal["state", "state+obs"] = "state"
    """What that critic reads: the state, for one team value, or also an agent's observation, for its own."""
    max_grad_norm: Positive = 0.5
    """Clip on each optimiser's gradient norm."""
    chunk_steps: Count = 10
    """Steps through which a GRU is trained."""


class AuxiliarySettings(Settings):
    windows: Annotated[Count, Field(ge=2, le=4096)] = 128
    """Windows of the newest experience for each gradient step: the papers' B'."""
    horizon: int = Field(1, ge=1, le=16)
    """Steps that TIMAR predicts: the paper's K."""
    weight: Positive = 1.0
    """The paper's λ."""
    tau: Annotated[float, Field(gt=0, le=1)] = 0.05
    """How far the target encoder moves toward the online one after each step."""
    projector_size: Width = 512
    """Hidden width of the projection and prediction heads."""
    optimiser: Literal["shared", "separate"] = "shared"
    """Whether the loss is added to the algorithm's, or takes a step with its own Adam."""
    lr_decay_steps: Count = 10_000_000
    """Steps over which a separate Adam's learning rate falls to zero."""
