"""Double Q-learning of a factorised team value, with TD(λ) targets and importance weights."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import nn

from marlctl_learner.algorithms.base import Lesson, Metrics, Update, mean_metrics
from marlctl_learner.algorithms.episodes import DeviceBatch
from marlctl_learner.algorithms.q.contexts import make_context
from marlctl_learner.algorithms.q.graphs import Graphs
from marlctl_learner.algorithms.q.mixers import built_in_mixer
from marlctl_learner.algorithms.q.mixers.base import Choice, Mixer
from marlctl_learner.algorithms.recurrent import EpisodeLearning
from marlctl_shared.config import RunConfig
from marlctl_shared.nn.fusion import fused
from marlctl_shared.policies.q import QPolicy

PRIORITY_FLOOR = 1e-6


class TeamValue(nn.Module):
    """Q_tot: the agents' network under a mixer."""

    def __init__(self, config: RunConfig, policy: QPolicy, mixer: type[Mixer]) -> None:
        super().__init__()
        self.policy, self.context = policy, make_context(config, policy.spec)
        self.mixer = mixer(config, policy.spec, self.context.size)

    def unroll(self, batch: DeviceBatch) -> Choice:
        """The actions that were taken, as this network sees them."""
        by_agent = (-1, self.policy.spec.n_agents)
        hidden = self.policy(batch.inputs, batch.counts).unflatten(0, by_agent)
        context = self.context(hidden.detach(), batch.state)
        if not self.mixer.takes_bf16:
            hidden, context = hidden.float(), context.float()
        actions, mask = (x.unflatten(0, by_agent) for x in (batch.actions, batch.action_mask))
        return Choice(actions, context, hidden, mask, self.policy.head)

    def forward(self, choice: Choice) -> torch.Tensor:
        """[row, agent or 1]."""
        values, shape = self.mixer(choice), choice.actions.shape
        if values.shape not in (shape, shape[:1], (shape[0], 1)):
            raise ValueError(f"a mixer must give [row] or [row, agent] for {[*shape]}, not {[*values.shape]}")
        return values.reshape(shape[0], -1)


class TDLoss(NamedTuple):
    value: torch.Tensor
    priorities: torch.Tensor  # [episode]
    diagnostics: Metrics


def td_loss(batch: DeviceBatch, q_total: torch.Tensor, returns: torch.Tensor) -> TDLoss:
    """L = the mean of w ½δ² over all steps, with δ = Q_tot − G. An episode's priority is Σ |δ| / √T."""
    td_error = q_total - returns
    loss = batch.mean(batch.plan.importance[:, None] * 0.5 * td_error.square())
    with torch.no_grad():
        size = td_error.abs()
        priorities = batch.sum_by_episode(size.mean(dim=1)) / batch.plan.valid.sum(dim=0).sqrt()
        reported = {"td_error_abs": size, "q_total_mean": q_total, "target_mean": returns}
        return TDLoss(
            loss, priorities + PRIORITY_FLOOR, {name: batch.mean(x) for name, x in reported.items()}
        )


class QLearning(EpisodeLearning):
    episodes_at_target_copy: torch.Tensor

    def __init__(self, config: RunConfig, policy: QPolicy, mixer: type[Mixer] | None = None) -> None:
        super().__init__(config)
        self.settings = config.q
        self.online = TeamValue(config, policy, mixer or built_in_mixer(config.base_algo))
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.prepare(config, self.online.parameters(), config.q.lr, config.q.max_grad_norm)
        self.register_buffer("episodes_at_target_copy", torch.tensor(0))
        # An auxiliary loss draws on the host, and a user's class might.
        self._is_recordable = not (fused(policy.head.weight) or config.auxiliary or config.has_plugin)

    @property
    def policy(self) -> QPolicy:
        return self.online.policy

    def update(self, lesson: Lesson) -> Update:
        self.show_auxiliary(lesson)
        lr_share = self.settings.warmth(lesson.env_steps)
        if self._is_recordable and lesson.batch.pool_rows is not None:
            recorded_share = self._graphs.lr_share.fill_(lr_share)
            metrics, priorities = self._graphs.run(
                lesson.batch,
                rehearse=lambda batch: self.trainer.descent.gradient(self.loss(batch).value),
                step=lambda batch: self._descend(self.loss(batch), recorded_share),
            )
        else:
            metrics, priorities = self._descend(self.loss(self.on_device(lesson.batch)), lr_share)
        update = Update(mean_metrics([metrics]), priorities.to("cpu", copy=True).numpy())

        if lesson.episodes - self.episodes_at_target_copy >= self.settings.target_interval_episodes:
            self.target.load_state_dict(self.online.state_dict())
            self.episodes_at_target_copy.fill_(lesson.episodes)
        return update

    @cached_property
    def _graphs(self) -> Graphs:
        return Graphs(self.policy.spec, self.device, self.dtype)

    def _descend(self, loss: TDLoss, lr_share: float | torch.Tensor) -> tuple[Metrics, torch.Tensor]:
        metrics = {"loss": loss.value.detach(), **loss.diagnostics, **self.trainer.step(loss.value, lr_share)}
        return metrics, loss.priorities

    def loss(self, batch: DeviceBatch) -> TDLoss:
        taken = self.online.unroll(batch)
        q_total = self.online(taken)
        loss = td_loss(batch, q_total, self.targets(batch, taken))
        if (penalty := self.online.mixer.penalty(taken, q_total.squeeze(1))) is None:
            return loss
        term = batch.mean((batch.plan.importance * penalty)[:, None])
        return TDLoss(loss.value + term, loss.priorities, loss.diagnostics | {"penalty": term.detach()})

    @torch.no_grad()
    def targets(self, batch: DeviceBatch, taken: Choice) -> torch.Tensor:
        """Double Q: the online network picks the next actions, and the target network values them."""
        values = self.target(replace(self.target.unroll(batch), actions=taken.greedy.actions))
        return batch.returns(values, self.settings.gamma, self.settings.td_lambda)
