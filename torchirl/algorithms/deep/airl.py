"""Adversarial inverse RL (Fu et al. 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from torchirl.algorithms.base.adversarial import AdversarialTrainer
from torchirl.core import checks
from torchirl.core.errors import InputError
from torchirl.core.seeds import random_stream
from torchirl.models.networks import make_network
from torchirl.models.reward import NeuralReward
from torchirl.rl.batch import Batch


@dataclass(eq=False, repr=False, kw_only=True)
class AIRL(AdversarialTrainer):
    """Adversarial inverse RL: a policy, and a reward that can transfer to other dynamics.

    It learns a reward g beside a potential h, which takes up what is particular to the dynamics.
    The player earns g and an entropy bonus: the logit, less shaping that changes no policy.

    Args:
        inputs: "state", for a reward that transfers, or "state_action".
        potential_hidden: The widths of h's hidden layers. Default: the reward's usual ones.
    """

    potential_hidden: Sequence[int] | None = None

    def logits(self, batch: Batch) -> Tensor:
        """g + γ h(s') − h(s) − log π(a|s), with log π at the player's temperature."""
        encoder = self.reward_model.encoder
        both = encoder(np.concatenate([batch.observations, batch.next_observations]))
        here, there = self.potential(both).reshape(2, -1)
        shaping = self.discount * there * encoder.tensors(~batch.terminated) - here
        with torch.no_grad():
            log_probs = self.policy.log_prob(batch.observations, batch.actions)
        return super().logits(batch) + shaping - self.players.player.temperature * log_probs

    def make_reward(self, probe: Batch) -> NeuralReward:
        if self.demos.actions is None or not self.demos.has_next.any():
            lacking = "actions" if self.demos.actions is None else "next observations"
            raise InputError(
                f"AIRL needs {lacking}, and the demonstrations have none. Give whole episodes "
                "with actions, or use GAIL, which needs neither."
            )
        checks.choice("inputs", self.inputs, ["state", "state_action"])
        model, hidden = super().make_reward(probe), self.potential_hidden
        hidden = self.default_schedule().hidden if hidden is None else hidden
        widths = [model.encoder.width, *checks.widths("potential_hidden", hidden), 1]
        rng = random_stream(self.seed, "potential")
        potential = make_network(widths, model.encoder.images, rng, activation="relu")
        self.potential, model.temperature = potential.to(self.adapter.device), 1.0
        return model

    def discriminator_modules(self) -> list[nn.Module]:
        return [*super().discriminator_modules(), self.potential]

    def reads_next_observations(self) -> bool:
        return True

    def delivered_reward(self) -> NeuralReward:
        """The logit already allows for the player, so the latest g is the whole reward."""
        return self.reward_model
