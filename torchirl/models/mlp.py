"""Plain feed-forward networks."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

# Scaling by the standard deviation alone would blow up a flag that is rarely set.
_LARGEST_INPUT = 10.0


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


class FeatureReward(nn.Module):
    """A reward for the rows of a feature matrix: a linear part plus a network.

    Weight decay can switch a whole network off. It only shrinks the linear part.
    """

    shift: Tensor
    gain: Tensor

    def __init__(self, features: Any, hidden: Sequence[int], rng: np.random.Generator) -> None:
        super().__init__()
        count = features.shape[1]
        self.linear = mlp([count, 1], rng, output_gain=0.0)
        self.network = mlp([count, *hidden, 1], rng)
        if sparse.issparse(features):
            shift, spread = np.zeros(count), abs(features).max(axis=0).toarray() / _LARGEST_INPUT
        else:
            shift = features.mean(axis=0)
            spread = np.maximum(2 * features.std(axis=0), np.ptp(features, axis=0) / _LARGEST_INPUT)
        self.register_buffer("shift", torch.tensor(shift))
        self.register_buffer("gain", torch.tensor(1 / np.where(spread > 0, spread, np.inf)))

    def forward(self, features: Tensor) -> Tensor:
        # Centring would fill a sparse matrix in.
        inputs = (features if features.is_sparse else features - self.shift) * self.gain
        return self.linear(inputs) + self.network(inputs)
