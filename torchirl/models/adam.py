"""Adam on one flat vector.

For small networks, torch's own spends most of a step looping over tensors, and its first use
takes a second to import the compiler.
"""

import math

import torch
from torch import Tensor, nn

from torchirl.core.arrays import Tree
from torchirl.core.errors import TrainingError
from torchirl.models.weights import flat_gradient, flatten_parameters, to_array


class FlatAdam:
    """Owns the parameters of its modules: its state includes their values."""

    def __init__(
        self, *modules: nn.Module, max_norm: float = math.inf, momentum: float = 0.9
    ) -> None:
        self._parameters = [p for module in modules for p in module.parameters() if p.requires_grad]
        self.values = flatten_parameters(self._parameters)
        self._mean, self._square = torch.zeros_like(self.values), torch.zeros_like(self.values)
        self._max_norm, self._momentum, self._steps = max_norm, momentum, 0

    def descend(self, loss: Tensor, learning_rate: float) -> None:
        gradient = flat_gradient(loss, self._parameters)
        norm = float(gradient.norm())
        if not math.isfinite(norm):
            raise TrainingError(
                "Training diverged: a gradient is not finite. Lower the learning rates."
            )
        if norm > self._max_norm:
            gradient *= self._max_norm / norm
        self._steps += 1
        self._mean.lerp_(gradient, 1 - self._momentum)
        self._square.lerp_(gradient.square_(), 0.001)
        size = learning_rate * math.sqrt(1 - 0.999**self._steps) / (1 - self._momentum**self._steps)
        self.values.addcdiv_(self._mean, self._square.sqrt().add_(1e-8), value=-size)

    def state_dict(self) -> Tree:
        return {"vectors": to_array(torch.stack(self._vectors)), "steps": self._steps}

    def load_state_dict(self, state: Tree) -> None:
        for vector, saved in zip(self._vectors, state["vectors"], strict=True):
            vector.copy_(torch.from_numpy(saved))
        self._steps = state["steps"]

    @property
    def _vectors(self) -> list[Tensor]:
        return [self.values, self._mean, self._square]
