"""Reward networks that learn by gradient steps on expert and sampled steps, side by side."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from torchirl.algorithms.sampled.expert import Expert
from torchirl.algorithms.sampled.imitation import SampledImitation
from torchirl.algorithms.sampled.imitation_reward import ImitationReward
from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.seeds import random_stream
from torchirl.core.trainer import Metrics
from torchirl.models.adam import FlatAdam
from torchirl.models.reward import NeuralReward
from torchirl.rl.batch import Batch

# Of each side, in a gradient step.
_SAMPLES = 128


@dataclass(eq=False, repr=False, kw_only=True)
class ContrastTrainer(SampledImitation, ABC):
    """Takes the settings of `SampledTrainer` too.

    Args:
        reward: "mlp", "linear" (in generic features), an `MLP`, or a torch module.
        inputs: What the reward reads: "state", "state_action" or "transition".
        learning_rate, updates: Of the reward network; `updates` are its steps after each batch.
        penalty: The weight of the penalty on the reward's gradient, which keeps it smooth.
    """

    reward: Any = "mlp"
    inputs: str = "state"
    learning_rate: float = 1e-2
    updates: int = 6
    penalty: float = 0.01


class ContrastReward(ImitationReward):
    def __init__(
        self, settings: ContrastTrainer, model: NeuralReward, expert: Expert, *others: nn.Module
    ) -> None:
        super().__init__(model, expert)
        self._rate = checks.positive("learning_rate", settings.learning_rate)
        self._updates = checks.integer("updates", settings.updates)
        self._penalty = checks.number("penalty", settings.penalty, 0)
        self._rng = random_stream(settings.seed, "reward updates")
        self._optimiser = FlatAdam(model, *others, momentum=0.5)

    def _fit(self, recent: Batch, progress: float) -> tuple[Metrics, float]:
        sampled, rng = recent.flat(), self._rng
        for _ in range(self._updates):
            shown = self._expert.steps.take(
                self._usable[rng.integers(len(self._usable), size=_SAMPLES)]
            )
            played = sampled.take(rng.integers(len(sampled.own), size=_SAMPLES))
            rows = self._rows(shown), self._rows(played)
            rewards = self.model.of_rows(torch.cat(rows))
            loss, margins, neutral = self._loss(rewards, shown, played)
            total = loss + self._penalty * self._roughness(*rows) if self._penalty else loss
            self._optimiser.descend(total, self._rate * (1 - progress))
        accuracy = float((margins > 0).float().mean())
        return {"discriminator_accuracy": accuracy, "reward_loss": loss.item()}, neutral

    @abstractmethod
    def _loss(self, rewards: Tensor, shown: Batch, played: Batch) -> tuple[Tensor, Tensor, float]:
        """From the rewards of the shown steps and then the played ones.

        Returns the loss, margins that are positive where a step is told rightly, and the reward
        of a step that favours neither side.
        """

    def _roughness(self, shown: Tensor, played: Tensor) -> Tensor:
        """The mean squared gradient between the two sides, which is where the player must climb."""
        shares = torch.from_numpy(self._rng.random((len(shown), 1), dtype=np.float32))
        between = shown.lerp(played, shares.to(shown.device)).requires_grad_()
        (slopes,) = torch.autograd.grad(
            self.model.of_rows(between).sum(), between, create_graph=True
        )
        return slopes.square().sum() / len(slopes)

    def state_dict(self) -> Tree:
        own = {"optimiser": self._optimiser.state_dict(), "rng": self._rng.bit_generator.state}
        return super().state_dict() | own

    def load_state_dict(self, state: Tree) -> None:
        super().load_state_dict(state)
        self._optimiser.load_state_dict(state["optimiser"])
        self._rng.bit_generator.state = state["rng"]


def margins_of(logits: Tensor) -> Tensor:
    """The first half are the expert's, which should be positive, and the second the game's."""
    shown, played = logits.chunk(2)
    return torch.cat([shown, -played])


def logistic_loss(logits: Tensor) -> tuple[Tensor, Tensor, float]:
    """At its minimum the logit is the log ratio of the expert's density to the game's."""
    margins = margins_of(logits)
    return nn.functional.softplus(-margins).mean(), margins, 0.0
