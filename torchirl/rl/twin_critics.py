"""SAC's two estimates of Q."""

import numpy as np
import torch
from torch import Tensor, nn

from torchirl.models.heads import GaussianHead
from torchirl.models.networks import make_network
from torchirl.models.passes import Pass, forward_pass
from torchirl.models.policy import NeuralPolicy
from torchirl.rl.learner import LearnerSettings


class TwinCritics(nn.Module):
    """For discrete actions Q is linear in the head's code, so means over actions are exact."""

    def __init__(
        self, policy: NeuralPolicy, settings: LearnerSettings, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self._reads_action = isinstance(policy.head, GaussianHead)
        seen, actions = policy.encoder.width, policy.head.width
        widths = (
            [seen + actions, *settings.hidden, 1]
            if self._reads_action
            else [seen, *settings.hidden, actions]
        )
        self.twins = nn.ModuleList(
            make_network(
                widths, policy.encoder.images, rng, custom=settings.network, activation="relu"
            )
            for _ in range(2)
        )

    def forward(self, inputs: Tensor, codes: Tensor) -> Tensor:
        """(N,) the lower estimate."""
        return self._passes(inputs, codes)[0].amin(dim=0)

    def add_error_gradient(self, inputs: Tensor, codes: Tensor, targets: Tensor) -> Tensor:
        """That of the mean squared error. Returns the errors, (2, N)."""
        values, passes = self._passes(inputs, codes)
        errors = values - targets
        for twin, slopes in zip(passes, errors.unsqueeze(2) / len(targets), strict=True):
            twin.add_gradient(slopes if self._reads_action else slopes * codes)
        return errors

    def value_and_slopes(self, inputs: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        """The lower estimate (N,), and its derivatives (N, width) by the codes."""
        values, (first, second) = self._passes(inputs, codes, to_inputs=True)
        lower, which = values.min(dim=0)
        is_second = which.unsqueeze(1).float()
        if not self._reads_action:
            return lower, first.outputs.lerp(second.outputs, is_second)
        slopes = first.input_slopes(1 - is_second) + second.input_slopes(is_second)
        return lower, slopes[:, inputs.shape[1] :]

    def _passes(
        self, inputs: Tensor, codes: Tensor, *, to_inputs: bool = False
    ) -> tuple[Tensor, list[Pass]]:
        """(2, N) both estimates, and the passes that gave them."""
        rows = torch.cat([inputs, codes], dim=1) if self._reads_action else inputs
        passes = [forward_pass(twin, rows, to_inputs=to_inputs) for twin in self.twins]
        outputs = torch.stack([twin.outputs for twin in passes])
        return outputs.squeeze(2) if self._reads_action else (outputs * codes).sum(dim=2), passes
