"""MCE-IRL and its robust form, where there is only a simulator to sample."""

from dataclasses import dataclass

from torch import Tensor

from torchirl.algorithms.sampled.contrast import ContrastReward, ContrastTrainer, Verdict, sides_of
from torchirl.algorithms.sampled.expert import Expert
from torchirl.core import checks
from torchirl.models.policy import NeuralPolicy
from torchirl.models.reward import NeuralReward
from torchirl.rl.batch import Batch


@dataclass(eq=False, repr=False, kw_only=True)
class SampledMCE(ContrastTrainer):
    """`MCE` and `RobustMCE` become this on a simulator.

    `prior` is the standard deviation of a Gaussian prior on the reward's values. Without it the
    reward of a deterministic expert would grow for ever.
    """

    prior: float = 30.0
    penalty: float = 0.002

    def _reward_learner(self, policy: NeuralPolicy, probe: Batch) -> "OccupancyMatcher":
        return OccupancyMatcher(
            self, self._reward_model(self.reward, self.inputs, policy, probe), self._expert, policy
        )


class OccupancyMatcher(ContrastReward):
    """The gradient is the game's mean of ∇r less the expert's."""

    temperature: float | None = 1.0

    def __init__(
        self, settings: SampledMCE, model: NeuralReward, expert: Expert, policy: NeuralPolicy
    ) -> None:
        super().__init__(settings, model, expert)
        self._ridge, self._policy = checks.positive("prior", settings.prior) ** -2, policy

    def _judge(self, rewards: Tensor, shown: Batch, played: Batch) -> Verdict:
        sides = sides_of(rewards)
        margins = sides * rewards
        loss = self._ridge * rewards.square().mean() / 2 - margins.mean()
        return Verdict(loss, (self._ridge * rewards - sides) / len(rewards), margins)

    def _neutral(self, played: Batch) -> float:
        return -float(self._policy.log_density(played.observations, played.actions).mean())
