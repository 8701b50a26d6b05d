"""Second derivatives for linear rewards.

With ∇V = (I − γ P_mix)⁻¹ Φ_π and ∇Q = Φ + γ α P ∇V, the score of a choice is the contrast
C(s,a) = ∇Q(s,a) − Σ_b π(b|s) ∇Q(s,b), and the Hessian is Σ w(s) π(a|s) C Cᵀ.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from torchirl.core.arrays import Array, row_sum
from torchirl.core.mdp import TabularMDP
from torchirl.tabular.problem import Point

_DENSE_FEATURES = 300
_DENSE_ENTRIES = 1e8
_BLOCK_ENTRIES = 2**20


class Curvature(Protocol):
    def step(self, damping: float) -> tuple[Array, Array]:
        """The damped Newton step, and the change in V that it brings, to first order."""


def has_few_features(mdp: TabularMDP) -> bool:
    """Whether (K, K) and (S, K) arrays are affordable."""
    count = mdp.features.count
    return count <= _DENSE_FEATURES and count * mdp.n_states <= _DENSE_ENTRIES


class DenseCurvature:
    """For few features: the Hessian itself."""

    def __init__(self, point: Point, tolerance: float = 1e-5) -> None:
        self._point = point
        self._mdp = mdp = point.problem.planner.mdp
        self.features = mdp.features.dense() / point.problem.scales
        mean_features = self.features
        if mdp.features.by_action:
            mean_features = _mean(point.plan.payouts, mdp.features.to_pairs(self.features))
        solved = point.plan.system.solve(mean_features, tolerance=tolerance)
        #: (S, K) ∇V.
        self.value_gradient = np.ascontiguousarray(solved)

    def step(self, damping: float) -> tuple[Array, Array]:
        point = self._point
        shift = np.diag(np.full(self._mdp.features.count, damping + point.problem.ridge))
        _, direction, failed = lapack.dposv(self.hessian + shift, -point.gradient)
        while failed:
            _, direction, failed = lapack.dposv(self.information + shift, -point.gradient)
            shift *= 100
        return direction, self.value_gradient @ direction

    def gram(self, weights: Array) -> Array:
        """(S, A) to (K, K): Σ weights · C Cᵀ."""
        return self._gram(weights, self._point.plan.policy, self._point.problem.alpha)

    def contrasts(self, states: Array | slice) -> Array:
        """C for some states, as (states · A, K)."""
        return self._contrasts(states, self._point.plan.policy, self._point.problem.alpha)

    @cached_property
    def hessian(self) -> Array:
        point, problem = self._point, self._point.problem
        hessian = self.gram(point.slope.curvature[:, None] * point.plan.policy)
        if point.plan.opponent is not None and problem.opponent_temperature > 0:
            weights = point.slope.flow[:, None] * point.plan.opponent
            spread = self._gram(weights, point.plan.opponent, 1.0, with_reward=False)
            hessian -= (1 - problem.alpha) / problem.opponent_temperature * spread
        return hessian

    @cached_property
    def information(self) -> Array:
        """Fisher's stand-in for the Hessian, which is never indefinite."""
        return self.gram(self._point.slope.information[:, None] * self._point.plan.policy)

    def _gram(self, weights: Array, policy: Array, share: float, with_reward: bool = True) -> Array:
        total = np.zeros((self._mdp.features.count,) * 2)
        for states in self._blocks(weights):
            contrasts = self._contrasts(states, policy, share, with_reward)
            by_row = weights[states].ravel()
            # A matrix times its own transpose takes half the work of a general product.
            contrasts *= np.sqrt(np.abs(by_row))[:, None]
            negative = contrasts[by_row < 0]
            total += contrasts.T @ contrasts - 2 * (negative.T @ negative)
        return total

    def _blocks(self, weights: Array) -> Iterator[Array | slice]:
        """The states that carry weight, in blocks, so that no (S, A, K) array is ever made."""
        size = max(1, _BLOCK_ENTRIES // (self._mdp.n_actions * self._mdp.features.count))
        if self._mdp.n_states <= size:
            yield slice(None)
            return
        states = np.flatnonzero(weights.any(axis=1))
        yield from np.split(states, np.arange(size, len(states), size))

    def _contrasts(
        self, states: Array | slice, policy: Array, share: float, with_reward: bool = True
    ) -> Array:
        mdp, count = self._mdp, self._mdp.features.count
        transitions, pairs = mdp.transitions, states
        if not isinstance(states, slice):
            pairs = (states[:, None] * mdp.n_actions + np.arange(mdp.n_actions)).ravel()
            transitions = transitions[pairs]
        gradients = transitions @ self.value_gradient
        gradients *= mdp.discount * share
        if with_reward and mdp.features.by_action:
            gradients += self.features[pairs]
        by_state = gradients.reshape(-1, mdp.n_actions, count)
        by_state -= _mean(policy[states], by_state)[:, None]
        return gradients


class StateCurvature:
    """For one feature a state, where the Hessian is S × S and dense.

    In terms of δV = M⁻¹ δθ, with M = I − γ P_mix, the Newton system is sparse:
    (CᵀWC + λ MᵀM) δV = −Mᵀg. It is solved by conjugate gradients.
    """

    def __init__(self, point: Point) -> None:
        problem, plan = point.problem, point.plan
        mdp = problem.planner.mdp
        self._point, self._transitions = point, mdp.transitions
        self._system = problem.planner.systems.matrix(plan.mix)
        weights = point.slope.information * (mdp.discount * problem.alpha) ** 2
        self._weights = weights[:, None] * plan.policy
        chosen = sparse.csr_array(
            (
                plan.policy.ravel(),
                np.arange(plan.policy.size),
                np.arange(0, plan.policy.size + 1, mdp.n_actions),
            )
        )
        second_moment = self._weights.ravel() @ mdp.transitions.power(2)
        self._diagonal = np.maximum(
            second_moment - weights @ (chosen @ mdp.transitions).power(2), 0
        )

    def step(self, damping: float) -> tuple[Array, Array]:
        from scipy.sparse.linalg import LinearOperator, cg

        point, system, policy = self._point, self._system, self._point.plan.policy
        ridge = damping + point.problem.ridge
        back, system_back = self._transitions.T, system.T

        def times(change: Array) -> Array:
            """Never formed as a matrix, which one pair that leads everywhere would make dense."""
            ahead = (self._transitions @ change).reshape(policy.shape)
            contrasts = ahead - row_sum(policy * ahead)[:, None]
            return back @ (self._weights * contrasts).ravel() + ridge * (
                system_back @ (system @ change)
            )

        jacobi = sparse.diags_array(1 / (self._diagonal + ridge * system.power(2).sum(axis=0)))
        operator = LinearOperator(system.shape, times, dtype=float)
        change, _ = cg(operator, -(system_back @ point.gradient), rtol=1e-3, maxiter=5000, M=jacobi)
        return system @ change, change


def _mean(policy: Array, by_pair: Array) -> Array:
    """(S, A) and (S, A, K) to (S, K)."""
    return (policy[:, None, :] @ by_pair)[:, 0]
