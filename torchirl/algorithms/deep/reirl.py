"""Relative-entropy IRL (Boularias et al. 2011), and its robust form (Viano et al. 2021).

The reward is θ·φ. Sampled trajectories are reweighted by exp(θ·f(τ)) until their features match
the expert's. As the samples come from the player, that θ is not the whole reward: it is the tilt
from the player to the expert. Climbing it by small steps, round after round, adds the tilts up
with a lag, and the player circles the expert. So each round solves for the tilt afresh, within
a trust region, and the reward delivered is the mean of the tilts that shaped the player.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torchirl.algorithms.base.imitation import ImitationTrainer
from torchirl.algorithms.base.online import ROBUST_ALPHA
from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.reward_forms import Linear
from torchirl.core.trainer import Metrics
from torchirl.models.linear_reward import LinearOnRows, UserLinear
from torchirl.models.reward import NeuralReward
from torchirl.rl.batch import Batch, reward_rows

# Trajectories are cut to this many steps, as whole episodes leave one sample all the weight.
_FRAGMENT = 8
_DUAL_STEPS = 8
_MOST_FEATURES = 5000
_MOST_EXPERT_STEPS, _MOST_PLAYED_STEPS = 50_000, 2048


@dataclass(eq=False, repr=False, kw_only=True)
class REIRL(ImitationTrainer):
    """Relative-entropy IRL: a reward that is linear in features, from states alone if need be.

    Args:
        features: A function from raw observations to (N, K), or its dotted name. Unless
            `inputs` is "state", it gets the actions or next observations too. Default: generic.
        inputs: What the features read: "state", "state_action" or "transition".
        slack: How closely features need match, in standard deviations: the paper's ε.
    """

    features: Any = None
    inputs: str = "state"
    slack: float = 0.0

    def make_reward(self, probe: Batch) -> NeuralReward:
        checks.number("slack", self.slack, 0)
        self.reward_model = model = self.new_reward(Linear(self.features), self.inputs, probe)
        assert isinstance(model.network, LinearOnRows)
        self._linear = model.network
        if len(self._linear.weights) > _MOST_FEATURES:
            raise InputError(
                f"RE-IRL takes up to {_MOST_FEATURES:,} features, and these observations give "
                f"{len(self._linear.weights):,}. Give features of your own, or use gail."
            )
        usable = np.flatnonzero(self.expert.demos.has_next | (self.inputs != "transition"))
        shown = self._features(self.expert.steps[usable[:: len(usable) // _MOST_EXPERT_STEPS + 1]])
        self._target, self._shown_variances = shown.mean(dim=0), shown.var(dim=0, correction=0)
        self._size, self._neutral = 1.0, 0.0
        return model

    @torch.no_grad()
    def fit_reward(self, progress: float) -> Metrics:
        """Ascend the dual, θ·f_E − log Σ exp θ·f(τ) − ε‖θ‖₁ − θᵀMθ / 2, with M the trust region."""
        fragments = self._fragments()
        played = self._features(fragments.flat()) - self._target
        trajectories = played.unflatten(0, fragments.terminated.shape).mean(dim=1)
        variances = (self._shown_variances + played.square().mean(dim=0)) / 2 + 1e-8
        # M ignores how features correlate. Whitened, the tilt would be a density ratio, which is
        # flat wherever the expert is not, and so gives the player no direction.
        metric = 2 * len(variances) * variances

        tilt = torch.zeros_like(self._target)
        for _ in range(_DUAL_STEPS):
            weights = (trajectories @ tilt).softmax(dim=0)
            mismatch = -(weights @ trajectories)
            excess = mismatch.sign() * (mismatch.abs() - self.slack * variances.sqrt()).relu()
            tilt = tilt.lerp(excess / metric, 1 / 2)
        # Only its direction matters to the player; a fixed size keeps it level with the endings.
        self._size = float(tilt.square() @ metric + 1e-12) ** 0.5
        self._linear.weights.copy_(tilt / self._size)
        self._neutral = float((self._target + played.mean(dim=0) / 2) @ self._linear.weights)
        return {"effective_sample_size": float(1 / weights.square().sum())}

    def neutral_reward(self) -> float:
        return self._neutral

    def snapshot(self) -> Tree:
        """At its true size, so that the small last corrections do not drown the first tilts."""
        weights = super().snapshot()
        scaled = ("network.weights", "absorbing")
        return weights | {name: np.asarray(self._size * weights[name]) for name in scaled}

    def outcome(self) -> dict[str, Any]:
        outcome = super().outcome()
        if isinstance(linear := self.delivered_reward().network, UserLinear):
            weights = (linear.weights * linear.encoder.gain).tolist()
            outcome["weights"] = {f"feature_{k}": weight for k, weight in enumerate(weights)}
        return outcome

    def _fragments(self) -> Batch:
        """(fragments, time) the latest play; or, from a whole replay, single steps."""
        played = self.played()
        if self.is_anchored:
            return played[np.linspace(0, len(played) - 1, _MOST_PLAYED_STEPS).astype(int)[:, None]]
        times, copies = self.recent().terminated.shape
        length = min(_FRAGMENT, times)
        rows = np.arange(len(played)).reshape(times, copies)[times % length :]
        return played[rows.T.reshape(-1, length)]

    def _features(self, steps: Batch) -> Tensor:
        return self._linear.features(reward_rows(self.reward_model, steps))


@dataclass(eq=False, repr=False, kw_only=True)
class RobustREIRL(REIRL):
    """`REIRL` against an opponent, for an expert who acted under other dynamics."""

    alpha: float = ROBUST_ALPHA
