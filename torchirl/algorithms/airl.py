"""Adversarial inverse RL (Fu et al. 2018).

The discriminator's logit is g + γ v(s') − v(s) − log π(a|s). The potential v takes up what is
particular to the dynamics, which leaves g as a reward that transfers.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from torchirl.algorithms.sampled.contrast import (
    ContrastReward,
    ContrastTrainer,
    Verdict,
    logistic_verdict,
)
from torchirl.algorithms.sampled.expert import Expert
from torchirl.core import checks
from torchirl.core.errors import InputError
from torchirl.core.seeds import random_stream
from torchirl.models.networks import make_network
from torchirl.models.passes import forward_pass
from torchirl.models.policy import NeuralPolicy
from torchirl.models.reward import NeuralReward
from torchirl.rl.batch import Batch


@dataclass(eq=False, repr=False, kw_only=True)
class AIRL(ContrastTrainer):
    """Has the settings of `ContrastTrainer`. `inputs` is "state" or "state_action"."""

    def _reward_learner(self, policy: NeuralPolicy, probe: Batch) -> "ShapedDiscriminator":
        if self.demos.actions is None or not self.demos.has_next.any():
            lacking = "actions" if self.demos.actions is None else "next observations"
            raise InputError(
                f"AIRL needs {lacking}, and the demonstrations have none. Give whole episodes "
                "with actions, or use GAIL, which needs neither."
            )
        inputs = checks.choice("inputs", self.inputs, ["state", "state_action"])
        model = self._reward_model(self.reward, inputs, policy, probe)
        return ShapedDiscriminator(self, model, self._expert, policy, self._discount)


class ShapedDiscriminator(ContrastReward):
    """The player earns g and an entropy bonus: the logit, less shaping that changes no policy."""

    temperature: float | None = 1.0

    def __init__(
        self,
        settings: AIRL,
        model: NeuralReward,
        expert: Expert,
        policy: NeuralPolicy,
        discount: float,
    ) -> None:
        encoder, rng = model.encoder, random_stream(settings.seed, "potential")
        potential = make_network([encoder.width, 64, 64, 1], encoder.images, rng, activation="relu")
        self._potential = potential.to(encoder.gain.device)
        super().__init__(settings, model, expert, self._potential)
        self._policy, self._discount = policy, discount
        self._usable = np.flatnonzero(expert.has_next)

    def _delivered(self) -> NeuralReward:
        """The logit already allows for the player, so the latest g is the whole reward."""
        return self.model

    def _judge(self, rewards: Tensor, shown: Batch, played: Batch) -> Verdict:
        observations, actions, reached, terminated = (
            np.concatenate([getattr(shown, field), getattr(played, field)])
            for field in ("observations", "actions", "next_observations", "terminated")
        )
        both = self.model.encoder.encode(np.concatenate([observations, reached]))
        shaping = forward_pass(self._potential, both)
        here, there = shaping.outputs.chunk(2)
        discounts = both.new_tensor(self._discount * ~terminated[:, None])
        log_densities = self._policy.log_density(observations, actions)[:, None]
        verdict = logistic_verdict(rewards + discounts * there - here - log_densities)
        shaping.add_gradient(torch.cat([-verdict.slopes, discounts * verdict.slopes]))
        return verdict
