"""Adam without `torch.optim`, whose first use takes a second and whose steps are slow to call."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.models.state import Weights


class Adam:
    """Steps as `torch.optim.Adam` does after `clip_grad_norm_`. Its state includes the weights."""

    def __init__(
        self, parameters: Iterable[Tensor], max_norm: float = math.inf, momentum: float = 0.9
    ) -> None:
        parameters = list(parameters)
        self.parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self._frozen = [parameter for parameter in parameters if not parameter.requires_grad]
        self._means, self._squares = (list(map(torch.zeros_like, self.parameters)) for _ in "12")
        self._max_norm, self._momentum = max_norm, momentum
        self._steps = self.parameters[0].new_zeros(())

    @property
    def trainable(self) -> list[Tensor]:
        """The parameters that have not been frozen since."""
        return [parameter for parameter in self.parameters if parameter.requires_grad]

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        if any(parameter.requires_grad for parameter in self._frozen):
            raise InputError("To thaw a layer later, freeze it only after the trainer is built.")
        # One without a gradient is left out, or its momentum would go on moving it.
        each = zip(self.parameters, self._means, self._squares, strict=True)
        moving = ((p, p.grad, mean, square) for p, mean, square in each if p.grad is not None)
        parameters, gradients, means, squares = zip(*moving, strict=True)
        excess = None
        if self._max_norm < math.inf:
            norm = torch.stack(torch._foreach_norm(gradients)).norm()
            excess = (norm / self._max_norm).clamp_(min=1)
        # The operator behind `torch.optim.Adam(fused=True)`.
        torch._fused_adam_(
            parameters,
            gradients,
            means,
            squares,
            [],
            [self._steps.add_(1)] * len(gradients),
            lr=learning_rate,
            beta1=self._momentum,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
            grad_scale=excess,
        )

    def state_dict(self) -> Tree:
        vectors = np.stack([each.state_dict() for each in self._vectors()])
        return {"vectors": vectors, "steps": int(self._steps)}

    def load_state_dict(self, state: Tree) -> None:
        for each, saved in zip(self._vectors(), state["vectors"], strict=True):
            each.load_state_dict(saved)
        self._steps.fill_(state["steps"])

    def _vectors(self) -> Iterable[Weights]:
        return map(Weights, (self.parameters, self._means, self._squares))
