"""What the errors of estimated transitions do to a fit by likelihood, to first order.

An error δP in a pair's row acts as an addition of γ δP·V to that pair's reward.
"""

import numpy as np

from torchirl.core.arrays import Array
from torchirl.tabular.curvature import DenseCurvature
from torchirl.tabular.problem import Point


class TransitionNoise:
    def __init__(self, point: Point, curvature: DenseCurvature) -> None:
        self._plan, self._mdp = point.plan, point.problem.planner.mdp
        assert self._mdp.sample_sizes is not None
        # A Dirichlet's mean of f varies as f itself does, over one more than its sample size.
        self._shrinkage = self._mdp.discount**2 / (self._mdp.sample_sizes.ravel() + 1)
        self._expected_choices = (point.slope.information[:, None] * point.plan.policy).ravel()
        self._contrasts = curvature.contrasts(slice(None))
        self._value_gradient = curvature.value_gradient

    def score_covariance(self) -> Array:
        """(K, K) what the noise adds to the covariance of the log-likelihood's gradient."""
        mdp, plan = self._mdp, self._plan
        direct = self._expected_choices[:, None] * self._contrasts
        upstream = plan.visits(mdp.discount * (mdp.transitions.T @ direct))
        by_reward = direct + plan.policy.reshape(-1, 1) * upstream.repeat(mdp.n_actions, axis=0)
        values = plan.value - plan.value.mean()
        spreads = np.maximum(mdp.transitions @ values**2 - (mdp.transitions @ values) ** 2, 0)
        return (by_reward.T * spreads * self._shrinkage) @ by_reward

    def false_information(self) -> Array:
        """(K, K) the information that noise alone would give, by making actions seem to differ."""
        transitions = self._mdp.transitions
        gradients = self._value_gradient - self._value_gradient.mean(axis=0)
        weights = self._expected_choices * (1 - self._plan.policy.ravel()) * self._shrinkage
        ahead = transitions @ gradients
        return (gradients.T * (weights @ transitions)) @ gradients - (ahead.T * weights) @ ahead

    def selection_bias(self) -> Array:
        """(K,) of the gradient. Where untried pairs are left out, the rest were tried too often."""
        mdp, expected = self._mdp, np.maximum(self._expected_choices, 1e-9)
        can_be_shunned = ~mdp.available[~mdp.terminal].all(axis=0)
        excess = expected / -np.expm1(-expected) - expected
        return (excess * (mdp.available & can_be_shunned).ravel()) @ self._contrasts
