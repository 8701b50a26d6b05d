"""Plain feed-forward networks."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from torchirl.core.arrays import Array


def mlp(
    widths: Sequence[int],
    rng: np.random.Generator,
    activation: type[nn.Module] = nn.Tanh,
    output_gain: float = 1.0,
) -> nn.Sequential:
    """Layers from `widths[0]` inputs to `widths[-1]` outputs. Weights come from `rng` alone."""
    layers: list[nn.Module] = []
    for depth, (inputs, outputs) in enumerate(pairwise(widths), start=2):
        gain = output_gain if depth == len(widths) else 1.0
        layer = nn.Linear(inputs, outputs)
        with torch.no_grad():
            layer.weight.copy_(
                torch.from_numpy(rng.normal(0, gain / inputs**0.5, (outputs, inputs)))
            )
            layer.bias.zero_()
        layers += [layer, activation()]
    return nn.Sequential(*layers[:-1])


class Standardise(nn.Module):
    """Shifts and scales its input by fixed amounts, which are saved with the network."""

    shift: torch.Tensor
    scale: torch.Tensor

    def __init__(self, shift: Array, scale: Array) -> None:
        super().__init__()
        self.register_buffer("shift", torch.tensor(shift))
        self.register_buffer("scale", torch.tensor(scale))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return (inputs - self.shift) / self.scale
