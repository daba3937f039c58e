"""The one place where an auxiliary loss joins an algorithm."""

from collections.abc import Iterable

import torch
from torch import nn

from marlctl_learner.algorithms.auxiliary.base import AuxiliaryLoss
from marlctl_learner.algorithms.base import Metrics
from marlctl_learner.algorithms.descent import AdamSettings, Descent, Gradient


class Trainer(nn.Module):
    """Trains some parameters on an algorithm's loss, and on the auxiliary loss if there is one."""

    def __init__(
        self, parameters: Iterable[nn.Parameter], settings: AdamSettings, auxiliary: AuxiliaryLoss | None
    ) -> None:
        super().__init__()
        self.auxiliary = auxiliary
        trained = [*parameters, *(auxiliary.parameters() if auxiliary else ())]
        self.descent = Descent(trained, settings)
        is_separate = auxiliary and auxiliary.settings.optimiser == "separate"
        self.own_descent = Descent(trained, settings) if is_separate else None
        if auxiliary:
            self._auxiliary_gradient = self.descent.differentiate(auxiliary.loss, auxiliary.is_replayable)

    def step(self, loss: torch.Tensor, lr_share: float | torch.Tensor = 1.0) -> Metrics:
        return self.descend(self.descent.gradient(loss), lr_share)

    def descend(self, gradient: Gradient, lr_share: float | torch.Tensor = 1.0) -> Metrics:
        if not (auxiliary := self.auxiliary):
            self.descent.descend(gradient, lr_share=lr_share)
            return {"grad_norm": gradient.norm}
        if self.own_descent:
            self.descent.descend(gradient, lr_share=lr_share)
            term, metrics = self._draw(auxiliary)
            self.own_descent.descend(term, lr_share=auxiliary.lr_share)
        else:
            term, metrics = self._draw(auxiliary)
            self.descent.descend(gradient, term, lr_share=lr_share)  # TIMAR's Eq. 6
        auxiliary.follow()
        return {"grad_norm": gradient.norm, "aux_grad_norm": term.norm, **metrics}

    def _draw(self, auxiliary: AuxiliaryLoss) -> tuple[Gradient, Metrics]:
        if not (windows := auxiliary.draw()):
            return self.descent.gradient(0 * next(auxiliary.parameters()).sum()), {}
        gradient, metrics = self._auxiliary_gradient(windows)
        return gradient, metrics | auxiliary.diagnose(windows)
