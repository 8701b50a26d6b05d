"""Plain feed-forward networks."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

Activation = Literal["tanh", "relu"]

# Below this many numbers, calling an operation costs more than computing it.
_FEW = 4096


def _tanh(inputs: Tensor) -> Tensor:
    """On a large batch it goes by way of the sigmoid, which a CPU computes several times faster."""
    if torch.compiler.is_exporting() or inputs.numel() <= _FEW:
        return inputs.tanh_()
    return torch.add(inputs.new_full((), -1.0), (inputs + inputs).sigmoid_(), alpha=2)


class Perceptron(nn.Module):
    """Layers from `widths[0]` inputs to `widths[-1]` outputs. Weights come from `rng` alone.

    On a few inputs the usual start is almost linear, and slow to grow bends. With `sharp`, the
    first layer starts with its bends spread over the range of standardised inputs.
    """

    def __init__(
        self,
        widths: Sequence[int],
        rng: np.random.Generator,
        activation: Activation = "tanh",
        output_gain: float = 1.0,
        sharp: bool = False,
    ) -> None:
        super().__init__()
        self.activation, self.widest = activation, max(widths)
        for depth, (inputs, outputs) in enumerate(pairwise(widths), start=1):
            gain, offset = 1.0, 0.0
            if depth == len(widths) - 1:
                gain = output_gain
            elif depth == 1 and sharp:
                gain = max(1.0, 5 / inputs**0.5)
                offset = gain / 2
            drawn = (
                rng.normal(0, gain / inputs**0.5, (outputs, inputs)).T,
                rng.normal(0, offset, outputs),
            )
            weight, bias = (
                nn.Parameter(torch.tensor(x, dtype=torch.float32).contiguous()) for x in drawn
            )
            self.register_parameter(f"weight_{depth}", weight)
            self.register_parameter(f"bias_{depth}", bias)

    def forward(self, rows: Tensor) -> Tensor:
        activate = _tanh if self.activation == "tanh" else torch.relu_
        *hidden, (weight, bias) = self.layers()
        for inner_weight, inner_bias in hidden:
            rows = activate(torch.addmm(inner_bias, rows, inner_weight))
        return torch.addmm(bias, rows, weight)

    def layers(self) -> list[tuple[Any, Any]]:
        """Weights and biases. A module for each layer would double the time of a small pass."""
        parameters = list(self._parameters.values())
        return list(zip(parameters[::2], parameters[1::2], strict=True))
