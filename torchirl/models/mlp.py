"""Plain feed-forward networks."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn


class Tanh(nn.Module):
    """tanh by way of the sigmoid, which torch computes up to eight times faster on a CPU."""

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.add(inputs.new_full((), -1.0), (inputs + inputs).sigmoid_(), alpha=2)


def mlp(
    widths: Sequence[int],
    rng: np.random.Generator,
    activation: type[nn.Module] = Tanh,
    output_gain: float = 1.0,
    sharp: bool = False,
) -> nn.Sequential:
    """Layers from `widths[0]` inputs to `widths[-1]` outputs. Weights come from `rng` alone.

    On a few inputs the usual start is almost linear, and slow to grow bends. With `sharp`, the
    first layer starts with its bends spread over the range of standardised inputs.
    """
    layers: list[nn.Module] = []
    for depth, (inputs, outputs) in enumerate(pairwise(widths), start=1):
        gain, offset = 1.0, 0.0
        if depth == len(widths) - 1:
            gain = output_gain
        elif depth == 1 and sharp:
            gain = max(1.0, 5 / inputs**0.5)
            offset = gain / 2
        layer = nn.Linear(inputs, outputs)
        weight = rng.normal(0, gain / inputs**0.5, (outputs, inputs))
        with torch.no_grad():
            layer.weight.copy_(torch.from_numpy(weight))
            layer.bias.copy_(torch.from_numpy(rng.normal(0, offset, outputs)))
        layers += [layer, activation()]
    return nn.Sequential(*layers[:-1])
