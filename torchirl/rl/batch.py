"""Steps taken in an environment, or shown by an expert."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from torchirl.core.arrays import Array
from torchirl.models.reward import NeuralReward


@dataclass(eq=False)
class Batch:
    """Transitions, as raw arrays of shape (steps, ...) or (time, copies, ...).

    Index it as you would its arrays. `terminated` means that the episode ended, and not merely
    that a time limit cut it off.
    """

    observations: Array
    actions: Array
    next_observations: Array
    terminated: Array

    def __len__(self) -> int:
        return len(self.terminated)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(field[index] for field in vars(self).values()))

    def flat(self) -> Self:
        """With time and copies as one axis."""
        size, axes = self.terminated.size, self.terminated.ndim
        return type(self)(*(x.reshape(size, *x.shape[axes:]) for x in vars(self).values()))

    @classmethod
    def join(cls, batches: Sequence["Batch"], how: Callable[..., Array] = np.concatenate) -> Self:
        """One batch of several. `how` joins each of their arrays."""
        return cls(*(how([vars(x)[name] for x in batches]) for name in cls.__dataclass_fields__))


@dataclass(eq=False)
class Rollout(Batch):
    """Steps of play, with what only the learners need.

    Attributes:
        truncated: Whether a time limit cut the episode off.
        samples: What moved the state, in the terms of the policy's distribution.
        is_own: Whether that was the learner's choice. `actions` are the player's regardless.
        env_rewards: For `algo=rl` and the logs. Imitation never reads them.
    """

    truncated: Array
    samples: Array
    is_own: Array
    env_rewards: Array


class Rewards(NamedTuple):
    """Both (steps,). `absorbing` is paid at every step after one that terminated."""

    steps: Tensor
    absorbing: Tensor


#: From a flat batch. Rewards are computed when they are used, since the model keeps changing.
RewardFunction = Callable[[Batch], Rewards]


def reward_rows(model: NeuralReward, batch: Batch) -> Tensor:
    return model.rows(
        batch.observations, model.second_input(batch.actions, batch.next_observations)
    )


def model_rewards(model: NeuralReward, batch: Batch) -> Rewards:
    steps = model.network(reward_rows(model, batch)).reshape(-1)
    absorbing = torch.zeros_like(steps)
    if len(ends := np.flatnonzero(batch.terminated)):
        absorbing[ends] = model.after_ending(batch.next_observations[ends])
    return Rewards(steps, absorbing)
