"""Steps taken in an environment, or shown by an expert."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from torchirl.core.arrays import Array
from torchirl.models.passes import outputs_of
from torchirl.models.reward import NeuralReward


class Batch(NamedTuple):
    """Arrays of shape (time, copies, ...), or (steps, ...) once flattened. Nothing is encoded."""

    observations: Array
    #: What the player chose, in the environment's units, even where the opponent moved instead.
    actions: Array
    next_observations: Array
    terminated: Array
    truncated: Array
    #: The draw that moved the state, and whether it was the choice of whoever learns from it.
    moves: Array
    own: Array
    #: For `algo=rl` and the logs. Imitation never reads it.
    env_rewards: Array

    def take(self, index: Any) -> "Batch":
        return Batch(*(field[index] for field in self))

    def flat(self) -> "Batch":
        return Batch(
            *(field.reshape(self.own.size, *field.shape[self.own.ndim :]) for field in self)
        )

    @staticmethod
    def join(batches: Iterable["Batch"], how: Callable[..., Array] = np.concatenate) -> "Batch":
        return Batch(*map(how, zip(*batches, strict=True)))


class Rewards(NamedTuple):
    #: (steps,)
    steps: Tensor
    #: The reward of every step after a termination.
    absorbing: float


#: From a flat batch. Rewards are computed when they are used, since the model keeps changing.
RewardFunction = Callable[[Batch], Rewards]


def model_rewards(model: NeuralReward, steps: Batch) -> Rewards:
    rows = model.rows(steps.observations, steps.actions, steps.next_observations)
    return Rewards(outputs_of(model.network, rows).reshape(-1), float(model.absorbing))
