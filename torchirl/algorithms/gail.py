"""Generative adversarial imitation learning (Ho and Ermon 2016).

A discriminator tells the expert's steps from the game's, and its logit is the player's reward.
"""

from dataclasses import dataclass

from torch import Tensor

from torchirl.algorithms.sampled.contrast import (
    ContrastReward,
    ContrastTrainer,
    Verdict,
    logistic_verdict,
)
from torchirl.models.policy import NeuralPolicy
from torchirl.rl.batch import Batch


@dataclass(eq=False, repr=False, kw_only=True)
class GAIL(ContrastTrainer):
    """`inputs="auto"` reads states and actions or, where no actions were recorded, transitions."""

    inputs: str = "auto"

    def _reward_learner(self, policy: NeuralPolicy, probe: Batch) -> "Discriminator":
        inputs = self.inputs
        if inputs == "auto":
            inputs = "transition" if self.demos.actions is None else "state_action"
        return Discriminator(
            self, self._reward_model(self.reward, inputs, policy, probe), self._expert
        )


class Discriminator(ContrastReward):
    def _judge(self, rewards: Tensor, shown: Batch, played: Batch) -> Verdict:
        return logistic_verdict(rewards)
