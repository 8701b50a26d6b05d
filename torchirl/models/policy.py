"""A policy that is a network."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from torchirl.core.arrays import Array, Tree
from torchirl.core.spaces import Space, space_from_tree, space_to_tree
from torchirl.core.user_code import dotted_name
from torchirl.models.encoder import Encoder
from torchirl.models.heads import make_head
from torchirl.models.networks import make_network
from torchirl.models.passes import Pass, forward_pass, outputs_of
from torchirl.models.weights import load_weights, weights_of


class NeuralPolicy(nn.Module):
    """Raw observations in, actions in the environment's units out.

    `available` (S, A) bars actions by state, where the observation is a tabular model's state.
    """

    barriers: Tensor | None

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        hidden: Sequence[int],
        rng: np.random.Generator,
        network: Any = None,
        available: Array | None = None,
    ) -> None:
        super().__init__()
        self.action_space, self.hidden, self.custom = action_space, list(hidden), network
        self.encoder, self.head = Encoder(observation_space), make_head(action_space)
        widths = [self.encoder.width, *hidden, self.head.width]
        self.network = make_network(
            widths, self.encoder.images, rng, custom=network, output_gain=0.01
        )
        self.register_buffer(
            "barriers", None if available is None else torch.tensor(~available) * -1e9
        )

    def untrained_twin(self, rng: np.random.Generator) -> "NeuralPolicy":
        """A new policy that reads the same encoded observations."""
        twin = NeuralPolicy(self.encoder.space, self.action_space, self.hidden, rng, self.custom)
        twin.encoder, twin.barriers = self.encoder, self.barriers
        # Draws must mean the same actions for both; only the spread starts afresh.
        twin.head.load_state_dict(dict(self.head.named_buffers()), strict=False)
        return twin.to(self.encoder.gain.device)

    def outputs(self, inputs: Tensor) -> Tensor:
        """The parameters of the head's distribution, from encoded observations."""
        return self._barred(self.network(inputs), inputs)

    def training_outputs(self, inputs: Tensor) -> Tensor:
        """The same under `no_grad`, by code that is faster once it is loaded."""
        return self._barred(outputs_of(self.network, inputs), inputs)

    def forward_pass(self, inputs: Tensor) -> Pass:
        """Of `outputs`, for training."""
        acting = forward_pass(self.network, inputs)
        acting.outputs = self._barred(acting.outputs, inputs)
        return acting

    def _barred(self, outputs: Tensor, inputs: Tensor) -> Tensor:
        outputs = outputs.reshape(-1, self.head.width)
        return outputs if self.barriers is None else outputs + inputs @ self.barriers

    def forward(self, observations: Any) -> Tensor:
        """The mode, from raw observations as tensors."""
        return self.head.to_actions(self.head.mode(self.outputs(self.encoder(observations))))

    @torch.no_grad()
    def act(self, observations: Any, rng: np.random.Generator | None = None) -> Array:
        outputs = self.outputs(
            self.encoder.encode(self.encoder.checked("observations", observations))
        )
        draws = self.head.mode(outputs) if rng is None else self.head.draw(outputs, rng)
        return self.head.to_actions(draws).cpu().numpy()

    def log_density(self, observations: Array, actions: Array) -> Tensor:
        """log π(a|s), with bounded actions measured as if they ranged from −1 to 1."""
        outputs = self.outputs(self.encoder.encode(observations))
        return self.head.log_density(
            outputs, self.head.to_draws(torch.tensor(actions).to(outputs.device))
        )

    def to_tree(self) -> Tree:
        return {
            "observation_space": space_to_tree(self.encoder.space),
            "action_space": space_to_tree(self.action_space),
            "hidden": self.hidden,
            "user_code": dotted_name(self.custom),
            "weights": weights_of(self),
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        spaces = [space_from_tree(tree[name]) for name in ("observation_space", "action_space")]
        barriers = tree["weights"].get("barriers")
        available = None if barriers is None else barriers == 0
        rng = np.random.default_rng(0)
        policy = cls(spaces[0], spaces[1], tree["hidden"], rng, tree["user_code"], available)
        load_weights(policy, tree["weights"])
        return policy
