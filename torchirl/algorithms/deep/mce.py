"""MCE-IRL and its robust form, where there is only a simulator to sample."""

from dataclasses import dataclass

import torch
from torch import Tensor

from torchirl.algorithms.base.adversarial import AdversarialTrainer, Schedule
from torchirl.core import checks
from torchirl.models.reward import NeuralReward
from torchirl.rl.batch import Batch


@dataclass(eq=False, repr=False, kw_only=True)
class SampledMCE(AdversarialTrainer):
    """What `MCE` and `RobustMCE` use on a simulator.

    Args:
        prior: The standard deviation of a Gaussian prior on the reward's values. Without it the
            reward of a deterministic expert would grow for ever. Default: by the learner.
    """

    prior: float | None = None

    def discriminator_loss(self, expert_logits: Tensor, policy_logits: Tensor) -> Tensor:
        """The policy's mean reward less the expert's, whose gradient is the likelihood's."""
        size = torch.cat([expert_logits, policy_logits]).square().mean()
        return (policy_logits.mean() - expert_logits.mean() + self._ridge * size) / 2

    def default_schedule(self) -> Schedule:
        usual = super().default_schedule()
        return usual if self.is_anchored else usual._replace(penalty=0.002)

    def make_reward(self, probe: Batch) -> NeuralReward:
        usual = 1.5 if self.is_anchored else 30.0
        self._ridge = checks.positive("prior", usual if self.prior is None else self.prior) ** -2
        model = super().make_reward(probe)
        model.temperature = 1.0
        return model

    @torch.no_grad()
    def neutral_reward(self) -> float:
        """The player's entropy bonus, which ending would forgo."""
        steps = self.recent()[-max(1, self.minibatch // self.learner_settings.envs) :].flat()
        entropy = -self.policy.log_prob(steps.observations, steps.actions).mean().item()
        return (self.players.player.role.temperature or 0.0) * entropy
