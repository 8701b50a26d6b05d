"""Adam on one flat vector.

For small networks, torch's own spends most of a step looping over tensors, and its first use
takes a second to import the compiler.
"""

import math

import torch
from torch import Tensor, nn

from torchirl.core.arrays import Tree
from torchirl.core.errors import TrainingError
from torchirl.models.weights import flatten_parameters, to_array


class FlatAdam:
    """Owns the parameters of its modules: its state includes their values."""

    def __init__(
        self, *modules: nn.Module, max_norm: float = math.inf, momentum: float = 0.9
    ) -> None:
        parameters = [p for module in modules for p in module.parameters() if p.requires_grad]
        self.values = flatten_parameters(parameters)
        self._gradient, self._mean, self._square = self.values.new_zeros(3, len(self.values))
        parts = self._gradient.split([parameter.numel() for parameter in parameters])
        for parameter, part in zip(parameters, parts, strict=True):
            parameter.grad = part.view_as(parameter)
        self._max_norm, self._momentum = max_norm, momentum
        self._steps = self.values.new_zeros(())

    def step(self, learning_rate: float) -> None:
        """Descend by the gradients that were added since the last step."""
        gradient = self._gradient
        norm = math.sqrt(gradient.dot(gradient))
        if not math.isfinite(norm):
            raise TrainingError(
                "Training diverged: a gradient is not finite. Lower the learning rates."
            )
        if norm > self._max_norm:
            gradient *= self._max_norm / norm
        # The operator behind `torch.optim.Adam(fused=True)`.
        torch._fused_adam_(
            [self.values],
            [gradient],
            [self._mean],
            [self._square],
            [],
            [self._steps.add_(1)],
            lr=learning_rate,
            beta1=self._momentum,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        gradient.zero_()

    def state_dict(self) -> Tree:
        return {"vectors": to_array(torch.stack(self._vectors)), "steps": int(self._steps)}

    def load_state_dict(self, state: Tree) -> None:
        for vector, saved in zip(self._vectors, state["vectors"], strict=True):
            vector.copy_(torch.from_numpy(saved))
        self._gradient.zero_()
        self._steps.fill_(state["steps"])

    @property
    def _vectors(self) -> list[Tensor]:
        return [self.values, self._mean, self._square]
