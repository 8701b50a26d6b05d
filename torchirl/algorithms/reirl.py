"""Relative-entropy IRL (Boularias et al. 2011), and its robust form (Viano et al. 2021).

The reward is θ·φ. Sampled trajectories are reweighted by exp(θ·f(τ)) until their features match
the expert's. As the samples come from the player, that θ is not the whole reward: it is the tilt
from the player to the expert. Climbing it by small steps, round after round, adds the tilts up
with a lag, and the player circles the expert. So each round solves for the tilt afresh, within
a trust region, and the reward delivered is the mean of the tilts that shaped the player.
"""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from torchirl.algorithms.sampled.expert import Expert
from torchirl.algorithms.sampled.imitation import SampledImitation
from torchirl.algorithms.sampled.imitation_reward import ImitationReward
from torchirl.algorithms.sampled.loop import ROBUST_ALPHA
from torchirl.algorithms.sampled.stage import Stage
from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.reward_forms import Linear
from torchirl.core.trainer import Metrics
from torchirl.models.linear_reward import LinearOnRows, UserLinear
from torchirl.models.policy import NeuralPolicy
from torchirl.models.reward import NeuralReward
from torchirl.rl.batch import Batch

# Trajectories are cut to this many steps, as whole episodes leave one sample all the weight.
_FRAGMENT = 8
_DUAL_STEPS = 8
_MOST_FEATURES = 5000
_MOST_EXPERT_STEPS = 50_000


@dataclass(eq=False, repr=False, kw_only=True)
class REIRL(SampledImitation):
    """Takes the settings of `SampledTrainer` too.

    Args:
        features: A function from raw observations to (N, K), or its dotted name. Unless
            `inputs` is "state", it gets the actions or next observations too. Default: generic.
        inputs: What the features read: "state", "state_action" or "transition".
        slack: How closely features need match, in standard deviations: the paper's ε.
    """

    features: Any = None
    inputs: str = "state"
    slack: float = 0.0

    def _reward_learner(self, policy: NeuralPolicy, probe: Batch) -> "Tilt":
        model = self._reward_model(Linear(self.features), self.inputs, policy, probe)
        return Tilt(model, self._expert, checks.number("slack", self.slack, 0))


@dataclass(eq=False, repr=False, kw_only=True)
class RobustREIRL(REIRL):
    """`REIRL` with an opponent."""

    alpha: float = ROBUST_ALPHA


class Tilt(ImitationReward):
    def __init__(self, model: NeuralReward, expert: Expert, slack: float) -> None:
        super().__init__(model, expert)
        assert isinstance(model.network, LinearOnRows)
        self._linear, self._slack = model.network.requires_grad_(False), slack
        if len(self._linear.weights) > _MOST_FEATURES:
            raise InputError(
                f"RE-IRL takes up to {_MOST_FEATURES:,} features, and these observations give "
                f"{len(self._linear.weights):,}. Give features of your own, or use gail."
            )
        shown = self._features(
            expert.steps.take(self._usable[:: len(self._usable) // _MOST_EXPERT_STEPS + 1])
        )
        self._target = shown.mean(dim=0)
        self._shown_variances = shown.var(dim=0, correction=0)

    def _fit(self, recent: Batch, progress: float) -> tuple[Metrics, float]:
        """Ascend the dual, θ·f_E − log Σ exp θ·f(τ) − ε‖θ‖₁ − θᵀMθ / 2, with M the trust region."""
        played = self._features(recent.flat()) - self._target
        length = min(_FRAGMENT, len(recent.own))
        by_time = played.reshape(*recent.own.shape, -1)[len(recent.own) % length :]
        trajectories = by_time.unflatten(0, (-1, length)).mean(dim=1).flatten(0, 1)
        variances = (self._shown_variances + played.square().mean(dim=0)) / 2 + 1e-8
        # M ignores how features correlate. Whitened, the tilt would be a density ratio, which is
        # flat wherever the expert is not, and so gives the player no direction.
        metric = 2 * len(variances) * variances

        tilt = torch.zeros_like(self._target)
        for _ in range(_DUAL_STEPS):
            weights = (trajectories @ tilt).softmax(dim=0)
            mismatch = -(weights @ trajectories)
            excess = mismatch.sign() * (mismatch.abs() - self._slack * variances.sqrt()).relu()
            tilt = tilt.lerp(excess / metric, 1 / 2)
        # Only its direction matters to the player; a fixed size keeps it level with the endings.
        self._size = float(tilt.square() @ metric + 1e-12) ** 0.5
        self._linear.weights.copy_(tilt / self._size)
        neutral = (self._target + played.mean(dim=0) / 2) @ self._linear.weights
        return {"effective_sample_size": float(1 / weights.square().sum())}, float(neutral)

    def _features(self, steps: Batch) -> Tensor:
        return self._linear.features(self._rows(steps))

    def _snapshot(self) -> Tree:
        """At its true size, so that the small last corrections do not drown the first tilts."""
        weights = super()._snapshot()
        return weights | {
            name: np.asarray(self._size * weights[name])
            for name in ("network.weights", "absorbing")
        }

    def outcome(self, stage: Stage) -> dict[str, Any]:
        outcome = super().outcome(stage)
        if isinstance(self._linear, UserLinear):
            linear = cast(UserLinear, self._delivered().network)
            weights = (linear.weights * linear.encoder.gain).tolist()
            outcome["weights"] = {f"feature_{k}": weight for k, weight in enumerate(weights)}
        return outcome
