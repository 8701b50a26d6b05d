"""A reward that is a network on raw observations."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.reward_forms import MLP, Linear
from torchirl.core.spaces import space_from_tree, space_to_tree
from torchirl.core.user_code import dotted_name
from torchirl.models.encoder import Encoder, joined_images
from torchirl.models.linear_reward import GenericLinear, LinearOnRows, UserLinear
from torchirl.models.networks import make_network
from torchirl.models.state import restore, state_of

INPUTS = ("state", "state_action", "transition")
# The most by which the place of an ending lowers its reward. It never raises it, or the policy
# would be lured to the one fall of an expert who seldom falls.
_MOST_FOR_PLACE = 5.0


class NeuralReward(nn.Module):
    """A reward as a torch module, called as `reward(observations, actions, next_observations)`.

    It reads only those that `inputs` names. Given tensors it returns a differentiable tensor, and
    given arrays an array.

    Attributes:
        inputs: One of "state", "state_action" and "transition".
        absorbing: The reward of every step after an episode has terminated.
        place: Lowers that where the expert did not terminate; None if that makes no difference.
        temperature: The weight of the entropy bonus that it was fitted with, if that was fixed.
    """

    absorbing: Tensor

    def __init__(
        self, form: Any, inputs: str, encoder: Encoder, actions: Encoder, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.inputs, self.encoder, self.action_encoder = inputs, encoder, actions
        self.register_buffer("absorbing", torch.zeros(()))
        self.place: nn.Module | None = None
        self.temperature: float | None = None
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

    def forward(self, observations: Any, actions: Any = None, next_observations: Any = None) -> Any:
        second = self.second_input(actions, next_observations)
        name = "actions" if self.inputs == "state_action" else "next_observations"
        if second is None and self.inputs != "state":
            raise InputError(f"This reward depends on the {name}. Pass them too.")
        if _holds_tensors(observations):
            return self.network(self.rows(observations, second)).reshape(-1)
        observations = self.encoder.checked("observations", observations)
        second = None if second is None else self._second_encoder.checked(name, second)
        with torch.no_grad():
            return self.network(self.rows(observations, second)).reshape(-1).cpu().numpy()

    def second_input(self, actions: Any, next_observations: Any) -> Any:
        """Whichever of the two it reads beside the observations, or None."""
        return {"state_action": actions, "transition": next_observations}.get(self.inputs)

    def rows(self, observations: Any, second: Any) -> Tensor:
        """(N, width) what the network reads."""
        if isinstance(self.network, UserLinear):
            return self.network.rows(observations, second)
        if second is None:
            return self.encoder(observations)
        return torch.cat([self.encoder(observations), self._second_encoder(second)], dim=1)

    def after_ending(self, final_observations: Any) -> Tensor:
        """(N,) the reward of every step after an episode has terminated in these observations."""
        inputs = self.encoder(final_observations)
        if self.place is None:
            return self.absorbing.expand(len(inputs))
        return self.absorbing + self.place(inputs)[:, 0].clamp(-_MOST_FOR_PLACE, 0)

    def new_place(self, rng: np.random.Generator) -> nn.Module:
        widths, images = [self.encoder.width, 64, 1], self.encoder.images
        network = make_network(widths, images, rng, activation="relu", output_gain=0.0)
        return network.to(self.encoder.device)

    def weights(self) -> dict[str, Tensor]:
        """Its tensors by name, but for those of `place`, which is trained apart."""
        return {key: x for key, x in self.state_dict().items() if not key.startswith("place.")}

    def averaged(self, snapshots: list[Tree]) -> Self:
        """The mean of this model's earlier selves, given their `weights`."""
        mean, members = copy.deepcopy(self), []
        for snapshot in snapshots:
            restore(mean.weights(), snapshot)
            members.append(copy.deepcopy(mean.network))
        restore(mean.weights(), {k: np.mean([x[k] for x in snapshots], 0) for k in snapshots[0]})
        if not isinstance(self.network, LinearOnRows):
            mean.network = Ensemble(members)
        return mean

    def to_tree(self) -> Tree:
        return {
            "spaces": [space_to_tree(part.space) for part in (self.encoder, self.action_encoder)],
            "inputs": self.inputs,
            **self._form,
            "members": len(self.network) if isinstance(self.network, Ensemble) else 0,
            "has_place": self.place is not None,
            "temperature": self.temperature,
            "weights": state_of(self),
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        encoder, actions = (Encoder(space_from_tree(space)) for space in tree["spaces"])
        hidden, user_code, rng = tree["hidden"], tree["user_code"], np.random.default_rng(0)
        form = (
            Linear(user_code) if hidden is None else MLP(None if user_code else hidden, user_code)
        )
        reward = cls(form, tree["inputs"], encoder, actions, rng)
        if isinstance(reward.network, UserLinear):
            reward.network.resize(len(tree["weights"]["network.weights"]))
        if tree["members"]:
            reward.network = Ensemble(copy.deepcopy(reward.network) for _ in range(tree["members"]))
        reward.place = reward.new_place(rng) if tree["has_place"] else None
        reward.temperature = tree["temperature"]
        return restore(reward, tree["weights"])

    @property
    def _second_encoder(self) -> Encoder:
        return self.encoder if self.inputs == "transition" else self.action_encoder


class Ensemble(nn.ModuleList):
    def forward(self, rows: Tensor) -> Tensor:
        return torch.stack([member(rows) for member in self]).mean(dim=0)


def _holds_tensors(batch: Any) -> bool:
    if isinstance(batch, Mapping):
        return any(map(_holds_tensors, batch.values()))
    return isinstance(batch, Tensor)
