"""A reward that is a network on raw observations."""

import copy
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from torchirl.core.arrays import Array, Tree
from torchirl.core.errors import InputError
from torchirl.core.reward_forms import MLP, Linear
from torchirl.core.spaces import space_from_tree, space_to_tree
from torchirl.core.user_code import dotted_name
from torchirl.models.encoder import Encoder, joined_images
from torchirl.models.linear_reward import GenericLinear, LinearOnRows, UserLinear
from torchirl.models.networks import make_network
from torchirl.models.weights import load_weights, weights_of

INPUTS = ("state", "state_action", "transition")


class NeuralReward(nn.Module):
    """`reward(observations, actions, next_observations)`; it reads those that `inputs` names.

    Attributes:
        inputs: One of `INPUTS`.
        absorbing: The reward of every step after an episode has terminated.
    """

    absorbing: Tensor

    def __init__(
        self, form: Any, inputs: str, encoder: Encoder, actions: Encoder, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.inputs, self.encoder, self.action_encoder = inputs, encoder, actions
        self.register_buffer("absorbing", torch.zeros(()))
        read = [encoder, *{"state": [], "state_action": [actions], "transition": [encoder]}[inputs]]
        width, images = sum(part.width for part in read), joined_images(read)
        self.network: nn.Module
        if isinstance(form, Linear):
            self._form: Tree = {"hidden": None, "user_code": dotted_name(form.features)}
            self.network = (
                GenericLinear(width, rng) if form.features is None else UserLinear(form.features)
            )
            return
        if not isinstance(form, MLP):
            module = form
            form = MLP(network=lambda *_: copy.deepcopy(module))
        hidden = form.widths([64, 64])
        self._form = {"hidden": hidden, "user_code": dotted_name(form.network)}
        self.network = make_network(
            [width, *hidden, 1], images, rng, custom=form.network, activation="relu"
        )

    def rows(self, observations: Any, actions: Any = None, next_observations: Any = None) -> Tensor:
        """(N, width) what the network reads."""
        second = self.second_input(actions, next_observations)
        if isinstance(self.network, UserLinear):
            return self.network.rows(observations, second)
        if second is None:
            return self.encoder.encode(observations)
        encoder = self.encoder if self.inputs == "transition" else self.action_encoder
        return torch.cat([self.encoder.encode(observations), encoder.encode(second)], dim=1)

    def second_input(self, actions: Any, next_observations: Any) -> Any:
        return {"state_action": actions, "transition": next_observations}.get(self.inputs)

    @torch.no_grad()
    def forward(
        self, observations: Any, actions: Any = None, next_observations: Any = None
    ) -> Array:
        observations = self.encoder.checked("observations", observations)
        if self.inputs == "state_action":
            actions = self.action_encoder.checked("actions", _given("actions", actions))
        if self.inputs == "transition":
            name = "next_observations"
            next_observations = self.encoder.checked(name, _given(name, next_observations))
        rows = self.rows(observations, actions, next_observations)
        return self.network(rows).reshape(-1).cpu().numpy()

    def averaged(self, snapshots: list[Tree]) -> Self:
        """The mean of this model's earlier selves, as `weights_of` recorded them."""
        mean = copy.deepcopy(self)
        if isinstance(self.network, LinearOnRows):
            load_weights(
                mean,
                {
                    name: np.mean([each[name] for each in snapshots], axis=0)
                    for name in snapshots[0]
                },
            )
            return mean
        members = []
        for snapshot in snapshots:
            load_weights(mean, snapshot)
            members.append(copy.deepcopy(mean.network))
        mean.network = Ensemble(members)
        mean.absorbing.fill_(np.mean([each["absorbing"] for each in snapshots]))
        return mean

    def to_tree(self) -> Tree:
        spaces = [space_to_tree(part.space) for part in (self.encoder, self.action_encoder)]
        return {
            "spaces": spaces,
            "inputs": self.inputs,
            **self._form,
            "members": len(self.network) if isinstance(self.network, Ensemble) else 0,
            "weights": weights_of(self),
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        encoder, actions = (Encoder(space_from_tree(space)) for space in tree["spaces"])
        hidden, user_code = tree["hidden"], tree["user_code"]
        form = (
            Linear(user_code) if hidden is None else MLP(None if user_code else hidden, user_code)
        )
        reward = cls(form, tree["inputs"], encoder, actions, np.random.default_rng(0))
        if isinstance(reward.network, UserLinear):
            reward.network.resize(len(tree["weights"]["network.weights"]))
        if tree["members"]:
            reward.network = Ensemble(copy.deepcopy(reward.network) for _ in range(tree["members"]))
        load_weights(reward, tree["weights"])
        return reward


class Ensemble(nn.ModuleList):
    def forward(self, rows: Tensor) -> Tensor:
        return torch.stack([member(rows) for member in self]).mean(dim=0)


def _given(name: str, values: Any) -> Any:
    if values is None:
        raise InputError(f"This reward depends on the {name}. Pass them too.")
    return values
