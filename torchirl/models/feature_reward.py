"""The neural reward of tabular models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.models.flat import FlatNetwork
from torchirl.models.perceptron import Perceptron
from torchirl.models.state import restore

# Scaling by the standard deviation alone would blow up a flag that is rarely set.
_LARGEST_INPUT = 10.0


class FeatureReward(nn.Module):
    """A reward for the rows of a feature matrix: a linear part plus a network.

    Weight decay can switch a whole network off. It only shrinks the linear part.
    """

    shift: Tensor
    gain: Tensor

    def __init__(self, count: int, hidden: Sequence[int], rng: np.random.Generator) -> None:
        super().__init__()
        self.linear = Perceptron([count, 1], rng, output_gain=0.0)
        self.network = Perceptron([count, *hidden, 1], rng)
        self.register_buffer("shift", torch.zeros(count, dtype=torch.float64))
        self.register_buffer("gain", torch.ones(count, dtype=torch.float64))

    def standardise(self, seen: Any, ranges: Array) -> None:
        """`seen` are the rows of the visited states, and `ranges` (K,) are all above 0."""
        spread = ranges / _LARGEST_INPUT
        if not sparse.issparse(seen):
            self.shift = torch.tensor(seen.mean(axis=0))
            spread = np.maximum(2 * seen.std(axis=0), spread)
        self.gain = torch.tensor(1 / spread)

    def forward(self, features: Tensor) -> Tensor:
        # Centring would fill a sparse matrix in.
        inputs = (features if features.is_sparse else features - self.shift) * self.gain
        return self.linear(inputs) + self.network(inputs)


def saved_values(weights: dict[str, Array], features: Any) -> Array:
    """What a fitted `FeatureReward` gives for new rows of its features."""
    hidden = [len(array) for name, array in weights.items() if name.startswith("network.bias")][:-1]
    module = FeatureReward(features.shape[1], hidden, np.random.default_rng(0)).double()
    if module.state_dict().keys() != weights.keys():
        raise InputError(
            "This reward is a network of your own. Load its `parameters` into it, and pass its "
            "values to RL as true_reward."
        )
    restore(module, weights)
    network = FlatNetwork(module, features, "cpu", by_row=True)
    return network.values(network.initial)
