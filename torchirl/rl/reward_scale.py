"""Keeps a critic's targets near 1 in size while a learned reward drifts."""

from torch import Tensor

from torchirl.core.arrays import Tree
from torchirl.rl.batch import Rewards

_RATE = 0.2


class RewardScale:
    """Shifts and scales all rewards alike, the absorbing one too, so no policy's rank changes."""

    def __init__(self, discount: float) -> None:
        self._discount = discount
        self.memory: Tree = {"mean": 0.0, "variance": 0.0, "updates": 0}

    @property
    def has_varied(self) -> bool:
        return self.memory["variance"] > 1e-12 * self.memory["mean"] ** 2

    def update(self, rewards: Rewards, terminated: Tensor) -> tuple[Tensor, Tensor]:
        """The scaled rewards, and the scaled value of having terminated at each step."""
        memory, horizon = self.memory, 1 / (1 - self._discount)
        rate = max(_RATE, 1 / (memory["updates"] + 1))
        mean = memory["mean"] + rate * (float(rewards.steps.mean()) - memory["mean"])
        steps, absorbing = (part - mean for part in rewards)
        ends = min(horizon / len(terminated), 1 / max(1, int(terminated.sum())))
        variance = float(steps.square().mean() + ends * absorbing[terminated].square().sum())
        variance = memory["variance"] + rate * (variance - memory["variance"])
        memory.update(mean=mean, variance=variance, updates=memory["updates"] + 1)
        gain = min(1.0, 3 / horizon) / (variance**0.5 + 1e-6 * abs(mean) + 1e-12)
        return steps * gain, absorbing * gain * horizon
