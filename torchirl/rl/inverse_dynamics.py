"""Which action leads from one observation to the next."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from torchirl.models.adam import Adam
from torchirl.models.encoder import joined_images
from torchirl.models.networks import make_network
from torchirl.models.policy import NeuralPolicy
from torchirl.models.state import Checkpointed
from torchirl.rl.batch import Batch, Rollout

_HIDDEN, _MINIBATCH, _RATE = (128, 128), 256, 1e-3


class InverseDynamics(Checkpointed):
    """Learns from the player's own steps, to label those of an expert who recorded no actions.

    So states alone can anchor a learner (Torabi et al. 2018; Zhu et al. 2020).
    """

    def __init__(self, policy: NeuralPolicy, shown: Batch, rng: np.random.Generator) -> None:
        self._encoder, self._head, self._rng = policy.encoder, policy.head, rng
        encoder, steps = policy.encoder, shown[:: len(shown) // 4096 + 1]
        # An action shows in the change of an observation, which may be far smaller than its range.
        changes = encoder(steps.next_observations) - encoder(steps.observations)
        self._gain = 1 / changes.square().mean(dim=0).sqrt().clamp(min=0.05)
        widths = [2 * encoder.width, *_HIDDEN, policy.head.width]
        images = joined_images([encoder] * 2)
        self._network = make_network(widths, images, rng, activation="relu", output_gain=0.1)
        self._optimiser = Adam(self._network.to(encoder.device).parameters())

    def update(self, played: Rollout, updates: int) -> Tensor:
        """Returns the last loss."""
        steps = played[self._rng.integers(len(played), size=updates * _MINIBATCH)]
        fields = self._rows(steps), self._encoder.tensors(steps.samples)
        for rows, samples in zip(*(field.split(_MINIBATCH) for field in fields), strict=True):
            loss = self._head.cloning_loss(self._network(rows), samples)
            self._optimiser.zero_grad()
            loss.backward(inputs=self._optimiser.trainable)
            self._optimiser.step(_RATE)
        return loss

    @torch.no_grad()
    def samples(self, steps: Batch) -> Tensor:
        """The likeliest actions, as samples of the policy's distribution."""
        actions = self._head.to_actions(self._head.mode(self._network(self._rows(steps))))
        return self._head.to_samples(actions)

    def parts(self) -> dict[str, Any]:
        return {"optimiser": self._optimiser}

    def _rows(self, steps: Batch) -> Tensor:
        before, after = self._encoder(steps.observations), self._encoder(steps.next_observations)
        return torch.cat([before, (after - before) * self._gain], dim=1)
