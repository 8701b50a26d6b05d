"""A policy that is a network."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from torchirl.core.arrays import Array, Tree
from torchirl.core.errors import InputError
from torchirl.core.spaces import Box, Space, space_from_tree, space_to_tree
from torchirl.core.user_code import dotted_name, user_callable
from torchirl.models.distributions import ActionDistribution, Categorical, Gaussian
from torchirl.models.encoder import Encoder
from torchirl.models.networks import make_network
from torchirl.models.perceptron import Activation
from torchirl.models.state import restore, state_of


class NeuralPolicy(nn.Module):
    """A policy as a torch module, from raw observations to actions in the environment's units.

    It is an `encoder`, a `network`, and a `head` that makes a distribution of the outputs.

    Args:
        hidden: The widths of the hidden layers.
        rng: Draws the first weights.
        network: The user's `network(inputs, outputs)` in place of `hidden`, or its dotted name.
        distribution: An `ActionDistribution` class, or its dotted name. Default: by the space.
        available: (S, A) bars actions by state, where observations are a tabular model's states.
    """

    barriers: Tensor | None

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        hidden: Sequence[int],
        rng: np.random.Generator,
        *,
        network: Any = None,
        distribution: Any = None,
        activation: Activation = "tanh",
        available: Array | None = None,
    ) -> None:
        super().__init__()
        self.action_space, self.hidden = action_space, list(hidden)
        self.form = {"network": network, "distribution": distribution, "activation": activation}
        usual = Gaussian if isinstance(action_space, Box) else Categorical
        self.encoder = Encoder(observation_space)
        kind = user_callable("distribution", distribution or usual)
        self.head: ActionDistribution = kind(action_space)
        if not isinstance(self.head, ActionDistribution):
            raise InputError(f"distribution must be an ActionDistribution; got {distribution!r}.")
        widths = [self.encoder.width, *hidden, self.head.width]
        # A head of several parts needs them to differ from the start.
        gain = 0.01 if distribution is None else 1.0
        self.network = make_network(
            widths,
            self.encoder.images,
            rng,
            custom=network,
            activation=activation,
            output_gain=gain,
        )
        barriers = None if available is None else torch.tensor(~available) * -1e9
        self.register_buffer("barriers", barriers)

    def forward(self, observations: Any) -> Tensor:
        """The most likely actions, for a batch of tensors or arrays."""
        return self.head.to_actions(self.head.mode(self.outputs(self.encoder(observations))))

    def outputs(self, inputs: Tensor) -> Tensor:
        """The parameters of the head's distribution, from encoded observations."""
        outputs = self.network(inputs).reshape(-1, self.head.width)
        return outputs if self.barriers is None else outputs + inputs @ self.barriers

    def log_prob(self, observations: Any, actions: Any) -> Tensor:
        """(N,) log π(a|s), with bounded actions measured as if they ranged from −1 to 1."""
        outputs = self.outputs(self.encoder(observations))
        return self.head.log_density(outputs, self.head.to_samples(self.encoder.tensors(actions)))

    @torch.no_grad()
    def act(self, observations: Any, rng: np.random.Generator | None = None) -> Array:
        """Actions for a batch of raw observations: drawn with `rng`, or else the mode."""
        observations = self.encoder.checked("observations", observations)
        if rng is None:
            return self(observations).cpu().numpy()
        samples = self.head.sample(self.outputs(self.encoder(observations)), rng)
        return self.head.to_actions(samples).cpu().numpy()

    def untrained_twin(self, rng: np.random.Generator) -> "NeuralPolicy":
        """A new policy that reads the same encoded observations."""
        twin = NeuralPolicy(self.encoder.space, self.action_space, self.hidden, rng, **self.form)
        twin.encoder, twin.barriers = self.encoder, self.barriers
        # Samples must mean the same actions for both; only the spread starts afresh.
        twin.head.load_state_dict(dict(self.head.named_buffers()), strict=False)
        return twin.to(self.encoder.device)

    def to_tree(self) -> Tree:
        form = {name: dotted_name(value) for name, value in self.form.items()}
        return {
            "observation_space": space_to_tree(self.encoder.space),
            "action_space": space_to_tree(self.action_space),
            "hidden": self.hidden,
            "form": form,
            "user_code": form["network"] or form["distribution"],
            "weights": state_of(self),
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        seen, done = (space_from_tree(tree[name]) for name in ("observation_space", "action_space"))
        barriers = tree["weights"].get("barriers")
        available = None if barriers is None else barriers == 0
        rng = np.random.default_rng(0)
        policy = cls(seen, done, tree["hidden"], rng, available=available, **tree["form"])
        return restore(policy, tree["weights"])
