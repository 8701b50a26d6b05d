"""SAC's two estimates of Q."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from torchirl.core.spaces import Box
from torchirl.models.networks import make_network
from torchirl.models.policy import NeuralPolicy
from torchirl.rl.learner import LearnerSettings


class TwinCritics(nn.Module):
    """For discrete actions Q is linear in the head's code, so means over actions are exact.

    `layer_norm` applies to plain perceptrons, and not to images or the user's own network.
    """

    def __init__(
        self,
        policy: NeuralPolicy,
        settings: LearnerSettings,
        layer_norm: bool,
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        self._reads_action = isinstance(policy.action_space, Box)
        seen, codes, images = policy.encoder.width, policy.head.code_width, policy.encoder.images
        ends = (seen + codes, 1) if self._reads_action else (seen, codes)
        widths, custom = [ends[0], *settings.hidden, ends[1]], settings.network
        self.twins: nn.Module
        if layer_norm and settings.hidden and not images and custom is None:
            self.twins = NormalisedTwins(widths, rng)
        else:
            self.twins = SideBySide(
                make_network(widths, images, rng, custom=custom, activation="relu") for _ in "12"
            )

    def forward(self, inputs: Tensor, codes: Tensor) -> Tensor:
        """(2, N) both estimates."""
        if self._reads_action:
            return self.twins(torch.cat([inputs, codes], dim=1)).squeeze(2)
        return (self.twins(inputs) * codes).sum(dim=2)


class SideBySide(nn.ModuleList):
    def forward(self, rows: Tensor) -> Tensor:
        return torch.stack([network(rows).reshape(len(rows), -1) for network in self])


class NormalisedTwins(nn.Module):
    """Two perceptrons as one batched product. Layer norm keeps Q bounded far from the data."""

    def __init__(self, widths: Sequence[int], rng: np.random.Generator) -> None:
        super().__init__()

        def drawn(inputs: int, *shape: int) -> Tensor:
            return torch.tensor(rng.uniform(-1, 1, (2, *shape)) / inputs**0.5).float()

        self.weights = nn.ParameterList(drawn(n, n, m) for n, m in pairwise(widths))
        self.biases = nn.ParameterList(drawn(n, 1, m) for n, m in pairwise(widths))

    def forward(self, rows: Tensor) -> Tensor:
        (weight, bias), *rest = zip(self.weights, self.biases, strict=True)
        sums = torch.baddbmm(bias, rows.expand(2, -1, -1), weight)
        sums = functional.layer_norm(sums, sums.shape[2:])
        for weight, bias in rest:
            sums = torch.baddbmm(bias, sums.relu_(), weight)
        return sums
