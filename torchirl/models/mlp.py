"""Plain feed-forward networks."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

# Below this many numbers, calling an operation costs more than computing it.
_FEW = 4096


def tanh(inputs: Tensor) -> Tensor:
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
        activation: Callable[[Tensor], Tensor] = tanh,
        output_gain: float = 1.0,
        sharp: bool = False,
    ) -> None:
        super().__init__()
        self._activation = activation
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
        # A module for each layer would double the time of a small pass.
        *hidden, weight, bias = cast(Iterable[Tensor], self._parameters.values())
        for inner_weight, inner_bias in zip(hidden[::2], hidden[1::2], strict=True):
            rows = self._activation(torch.addmm(inner_bias, rows, inner_weight))
        return torch.addmm(bias, rows, weight)
