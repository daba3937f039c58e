"""Gradient steps: Adam with a clip on the gradient's norm."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch import nn

from marlctl_learner.algorithms.base import Metrics, require_finite
from marlctl_shared import watchdog
from marlctl_shared.nn.fusion import fused
from marlctl_shared.tape import Arguments, Tape

Loss = tuple[torch.Tensor, Metrics]

_BETAS = {"beta1": 0.9, "beta2": 0.999}


class AdamSettings(NamedTuple):
    lr: float
    max_grad_norm: float
    epsilon: float


class Gradient(NamedTuple):
    loss: torch.Tensor
    vector: torch.Tensor  # of all of a descent's parameters
    norm: torch.Tensor


class Descent(nn.Module):
    """Works on one flat vector, since these networks have many small tensors and take many small steps.

    A step that is not finite changes nothing. On a CPU it raises at once. On a GPU no step waits for the
    device, so that a CUDA graph can hold it, and the caller gives its losses and norms to `mean_metrics`.
    """

    steps: torch.Tensor
    mean: torch.Tensor
    mean_square: torch.Tensor

    def __init__(self, parameters: Iterable[nn.Parameter], settings: AdamSettings) -> None:
        super().__init__()
        self._trained: list[torch.Tensor] = [parameter for parameter in parameters if parameter.requires_grad]
        self._settings = settings
        sizes = [parameter.numel() for parameter in self._trained]
        # Adam's step does not depend on where it starts, so from zero it gives the change itself.
        self._change = torch.zeros(sum(sizes), device=self._trained[0].device)
        self._changes = list(map(torch.Tensor.view_as, self._change.split(sizes), self._trained))
        self._zeros = torch.zeros_like(self._change).split(sizes)
        self.register_buffer("steps", self._change.new_zeros(()))
        self.register_buffer("mean", torch.zeros_like(self._change))
        self.register_buffer("mean_square", torch.zeros_like(self._change))

    def gradient(self, loss: torch.Tensor) -> Gradient:
        parts = zip(torch.autograd.grad(loss, self._trained, allow_unused=True), self._zeros, strict=True)
        vector = torch.cat([zeros if part is None else part.reshape(-1) for part, zeros in parts])
        return Gradient(loss.detach(), vector, vector.norm())

    def differentiate(
        self, loss: Callable[Arguments, Loss], is_replayable: bool
    ) -> Callable[Arguments, tuple[Gradient, Metrics]]:
        """The same function with a gradient in place of its loss.

        A user's code is not replayable: a `Tape` would freeze the Python numbers that it draws or anneals.
        """
        differentiated = functools.partial(self._differentiated, loss)
        return Tape(differentiated) if is_replayable else differentiated

    def _differentiated(self, loss: Callable[..., Loss], *arguments: Any) -> tuple[Gradient, Metrics]:
        value, metrics = loss(*arguments)
        return self.gradient(value), {name: metric.detach() for name, metric in metrics.items()}

    @torch.no_grad()
    def descend(self, *gradients: Gradient, lr_share: float | torch.Tensor = 1.0) -> None:
        """Uses up the gradients' vectors. A share that a CUDA graph is to vary must be a tensor."""
        watchdog.feed()  # an update may take any number of steps
        loss, vector, norm = gradients[0]
        for other in gradients[1:]:
            loss, norm = loss + other.loss, vector.add_(other.vector).norm()
        if fused(vector):
            require_finite({"loss": float(loss), "gradient norm": float(norm)})
            skip = None
        else:
            skip = (~(loss + norm).isfinite()).float()
        self.steps.add_(1 if skip is None else 1 - skip)
        # What torch.optim calls. That itself takes over a second to import its compiler.
        torch._fused_adam_(  # type: ignore[call-overload]
            *([x] for x in (self._change.zero_(), vector, self.mean, self.mean_square)),
            [],
            [self.steps],
            lr=self._settings.lr * lr_share,
            eps=self._settings.epsilon,
            grad_scale=((norm + 1e-6) / self._settings.max_grad_norm).clamp(min=1),
            found_inf=skip,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
            **_BETAS,
        )
        torch._foreach_add_(self._trained, self._changes)
