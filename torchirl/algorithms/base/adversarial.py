"""Reward networks that learn by telling the expert's steps from the policy's."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from torchirl.algorithms.base.endings import logistic_loss
from torchirl.algorithms.base.imitation import ImitationTrainer
from torchirl.core import checks
from torchirl.core.reward_forms import MLP, reward_form
from torchirl.core.seeds import random_stream
from torchirl.core.trainer import Metrics
from torchirl.models.adam import Adam
from torchirl.models.networks import training
from torchirl.models.reward import NeuralReward
from torchirl.rl.batch import Batch, reward_rows


class Schedule(NamedTuple):
    """The defaults of a discriminator."""

    hidden: tuple[int, ...]
    learning_rate: float
    updates: int
    penalty: float


@dataclass(eq=False, repr=False, kw_only=True)
class AdversarialTrainer(ImitationTrainer):
    """A subclass may change `logits`, `discriminator_loss` and `rewards`.

    A setting left at None takes the value that suits the learner.

    Args:
        reward: "mlp", "linear" (in generic features), an `MLP`, or a torch module.
        inputs: What the reward reads: "state", "state_action" or "transition".
        learning_rate: The discriminator's. It falls linearly to 0.
        updates: Its gradient steps after each rollout.
        minibatch: The steps of each side in one of those.
        penalty: The weight of the gradient penalty, which keeps the reward smooth.
    """

    reward: Any = "mlp"
    inputs: str = "state"
    learning_rate: float | None = None
    updates: int | None = None
    minibatch: int = 128
    penalty: float | None = None

    def logits(self, batch: Batch) -> Tensor:
        """(N,) the discriminator's log odds that each step is the expert's."""
        return self.reward_model.network(reward_rows(self.reward_model, batch)).reshape(-1)

    def discriminator_loss(self, expert_logits: Tensor, policy_logits: Tensor) -> Tensor:
        """A scalar to minimise: by default, the binary cross-entropy."""
        return logistic_loss(expert_logits, policy_logits)

    def discriminator_modules(self) -> list[nn.Module]:
        """Those that the loss trains."""
        return [self.reward_model.network]

    def default_schedule(self) -> Schedule:
        """Against a whole replay, a slow and smooth discriminator keeps Q's targets steady."""
        if self.is_anchored:
            return Schedule(hidden=(64,), learning_rate=5e-4, updates=16, penalty=0.05)
        return Schedule(hidden=(64, 64), learning_rate=1e-2, updates=6, penalty=0.01)

    def reads_next_observations(self) -> bool:
        """Whether `logits` can only use steps whose next observation was recorded."""
        return self.reward_model.inputs == "transition"

    def make_reward(self, probe: Batch) -> NeuralReward:
        form = reward_form(self.reward)
        if form == MLP():
            form = MLP(self.default_schedule().hidden)
        return self.new_reward(form, self.inputs, probe)

    def setup_reward(self, probe: Batch) -> None:
        super().setup_reward(probe)
        _, rate, updates, penalty = self.default_schedule()
        rate = rate if self.learning_rate is None else self.learning_rate
        self._rate = checks.positive("learning_rate", rate)
        self._updates = checks.integer("updates", updates if self.updates is None else self.updates)
        penalty = penalty if self.penalty is None else self.penalty
        self._penalty = checks.number("penalty", penalty, 0)
        self.minibatch = checks.integer("minibatch", self.minibatch, 1, 10**6)
        self._rng = random_stream(self.seed, "reward updates")
        self._discriminator = nn.ModuleList(self.discriminator_modules())
        self._optimiser = Adam(self._discriminator.parameters(), momentum=0.5)

    def fit_reward(self, progress: float) -> Metrics:
        played, count, rng = self.played(), self._updates * self.minibatch, self._rng
        expert = self.expert.sample(count, rng, self.reads_next_observations())
        policy = played[rng.integers(len(played), size=count)]
        for first in range(0, count, self.minibatch):
            both = Batch.join([side[first : first + self.minibatch] for side in (expert, policy)])
            with training(self._discriminator):
                expert_logits, policy_logits = self.logits(both).chunk(2)
            loss = total = self.discriminator_loss(expert_logits, policy_logits)
            if self._penalty:
                sides = reward_rows(self.reward_model, both).chunk(2)
                roughness = gradient_penalty(self.reward_model.network, *sides, rng=rng)
                total = loss + self._penalty * roughness
            self._optimiser.zero_grad()
            total.backward(inputs=self._optimiser.trainable)
            self._optimiser.step(self._rate * (1 - progress))
        is_right = torch.cat([expert_logits > 0, policy_logits < 0])
        return {
            "discriminator_accuracy": is_right.float().mean().item(),
            "reward_loss": loss.item(),
        }

    def parts(self) -> dict[str, Any]:
        own = {"optimiser": self._optimiser, "discriminator": self._discriminator, "rng": self._rng}
        return super().parts() | own


def gradient_penalty(
    network: nn.Module, expert_rows: Tensor, policy_rows: Tensor, *, rng: np.random.Generator
) -> Tensor:
    """The mean of ‖∇ network‖² between the two sides, which is where the policy must climb."""
    shares = torch.from_numpy(rng.random((len(expert_rows), 1), dtype=np.float32))
    between = expert_rows.lerp(policy_rows, shares.to(expert_rows.device)).requires_grad_()
    (gradients,) = torch.autograd.grad(network(between).sum(), between, create_graph=True)
    return gradients.square().sum() / len(between)
