"""Reward networks that learn by gradient steps on expert and sampled steps, side by side."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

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
from torchirl.models.passes import add_roughness_gradient, forward_pass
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


class Verdict(NamedTuple):
    loss: Tensor
    #: (N, 1) the loss's derivatives by the rewards.
    slopes: Tensor
    #: Positive where a step is told rightly.
    margins: Tensor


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

    @torch.no_grad()
    def _fit(self, recent: Batch, progress: float) -> tuple[Metrics, float]:
        sampled, rng = recent.flat(), self._rng
        for _ in range(self._updates):
            shown = self._expert.steps.take(
                self._usable[rng.integers(len(self._usable), size=_SAMPLES)]
            )
            played = sampled.take(rng.integers(len(sampled.own), size=_SAMPLES))
            rows = self._rows(shown), self._rows(played)
            judging = forward_pass(self.model.network, torch.cat(rows))
            verdict = self._judge(judging.outputs, shown, played)
            judging.add_gradient(verdict.slopes)
            if self._penalty:
                self._add_roughness_gradient(*rows)
            self._optimiser.step(self._rate * (1 - progress))
        accuracy = float((verdict.margins > 0).float().mean())
        metrics = {"discriminator_accuracy": accuracy, "reward_loss": float(verdict.loss)}
        return metrics, self._neutral(played)

    @abstractmethod
    def _judge(self, rewards: Tensor, shown: Batch, played: Batch) -> Verdict:
        """`rewards` (N, 1) are those of the shown steps, and then of the played ones.

        It adds the gradients of any `others` itself.
        """

    def _neutral(self, played: Batch) -> float:
        """The reward of a step that favours neither side."""
        return 0.0

    def _add_roughness_gradient(self, shown: Tensor, played: Tensor) -> None:
        """The penalty applies between the two sides, which is where the player must climb."""
        shares = torch.from_numpy(self._rng.random((len(shown), 1), dtype=np.float32))
        between = shown.lerp(played, shares.to(shown.device))
        add_roughness_gradient(self.model.network, between, self._penalty / len(between))

    def state_dict(self) -> Tree:
        own = {"optimiser": self._optimiser.state_dict(), "rng": self._rng.bit_generator.state}
        return super().state_dict() | own

    def load_state_dict(self, state: Tree) -> None:
        super().load_state_dict(state)
        self._optimiser.load_state_dict(state["optimiser"])
        self._rng.bit_generator.state = state["rng"]


def sides_of(logits: Tensor) -> Tensor:
    """1 for the first half, which is the expert's, and −1 for the game's."""
    sides = torch.ones_like(logits)
    sides[len(sides) // 2 :] = -1
    return sides


def logistic_verdict(logits: Tensor) -> Verdict:
    """At the least loss, the logit is the log ratio of the expert's density to the game's."""
    sides = sides_of(logits)
    margins = sides * logits
    slopes = (-margins).sigmoid_().mul_(sides).div_(-len(logits))
    return Verdict(nn.functional.softplus(-margins).mean(), slopes, margins)
