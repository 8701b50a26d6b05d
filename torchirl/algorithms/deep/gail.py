"""Generative adversarial imitation learning (Ho and Ermon 2016)."""

from dataclasses import dataclass

from torchirl.algorithms.base.adversarial import AdversarialTrainer
from torchirl.models.reward import NeuralReward
from torchirl.rl.batch import Batch


@dataclass(eq=False, repr=False, kw_only=True)
class GAIL(AdversarialTrainer):
    """Generative adversarial imitation learning: a policy, from demonstrations and a simulator.

    A discriminator tells the expert's steps from the policy's. `discriminator_loss` is the paper's
    equation 17, with D the chance that a step is the expert's. The reward is the logit,
    log D − log(1 − D), where the paper has only the second term.

    Args:
        inputs: "auto" reads states and actions or, where no actions were recorded, transitions.
    """

    inputs: str = "auto"

    def make_reward(self, probe: Batch) -> NeuralReward:
        if self.inputs == "auto":
            self.inputs = "transition" if self.demos.actions is None else "state_action"
        return super().make_reward(probe)
