"""Linear optimisation over the occupancies of a policy set, by policy iteration."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from torchirl.core.arrays import Array, row_sum
from torchirl.core.errors import InputError, TrainingError
from torchirl.core.mdp import TabularMDP
from torchirl.tabular.lp.centring import can_end, magnitudes
from torchirl.tabular.lp.policy_set import PolicySet
from torchirl.tabular.policy_iteration import Backup, SystemOf, policy_iteration
from torchirl.tabular.solves import DENSE_STATES, SparseLU, Systems
from torchirl.tabular.system import System

_MAX_STEPS = 5000
# A discount bounds the horizon already, so a tighter bound is worth only a short search.
_HORIZON_STEPS = 12

# The greedy vertex, the values, and the most that one more backup would add to them.
_Solution = tuple[tuple[Array, Array], Array, float]


class Best(NamedTuple):
    """An optimal vertex of the policy set, and a return that no policy in the set exceeds."""

    actions: Array
    banded_rows: Array
    bound: float


def single_use_systems(mdp: TabularMDP) -> SystemOf:
    """For many systems that each serve one solve, where a sparse LU never pays for itself."""
    systems = Systems(mdp)
    if mdp.n_states <= DENSE_STATES:
        return systems
    from torchirl.tabular.krylov import Krylov  # Compiled, so slow to import.

    def iterative(policy: Array) -> System:
        return Krylov(systems.matrix(policy), fallback=SparseLU)

    # The first solve loads the compiled code, which belongs to start-up and not to training.
    iterative(0 * mdp.uniform_policy).solve(mdp.start)
    return iterative


class Oracle:
    """Unlike `Planner`, it keeps to bounds on the probabilities, and certifies its answer."""

    def __init__(self, mdp: TabularMDP, policies: PolicySet, systems: SystemOf) -> None:
        self.mdp, self.policies, self.systems = mdp, policies, systems
        #: No policy in the set has more discounted visits than this, from any state.
        self.horizon = self._longest_episode() if can_end(mdp) else 1 / (1 - mdp.discount)

    @cached_property
    def feature_sizes(self) -> Array:
        """(K,) the order of magnitude of each entry of Φᵀu."""
        means = magnitudes(self.mdp.features)
        least = means[means > 0].min() if means.any() else 1.0
        return self.horizon * np.maximum(means, least)

    @cached_property
    def feature_spreads(self) -> Array:
        """(K,) the same without offsets. A constant feature counts steps, and so keeps its size."""
        spreads = self.horizon * self.mdp.features.ranges()
        return np.minimum(np.where(spreads > 0, spreads, np.inf), self.feature_sizes)

    def occupancy(self, policy: Array) -> Array:
        visits = self.systems(policy).solve(self.mdp.start, transposed=True, tolerance=1e-12)
        return np.maximum(visits, 0)[:, None] * policy

    def features(self, policy: Array) -> Array:
        """(K,) Φᵀu."""
        return self.mdp.features.expectation(self.occupancy(policy))

    def maximise(self, reward: Array, guess: Array | None = None) -> Best:
        """`reward` is (S, A), and `guess` a policy to begin with."""
        solved = self._solve(reward, guess, _MAX_STEPS)
        if solved is None:
            raise TrainingError("Planning did not converge. Use a discount further below 1.")
        vertex, value, shortfall = solved
        return Best(*vertex, float(self.mdp.start @ value + self.horizon * shortfall))

    def _solve(self, reward: Array, guess: Array | None, steps: int) -> _Solution | None:
        mdp, policies = self.mdp, self.policies
        reward = np.where(policies.allowed, reward, 0.0)
        scale = np.abs(reward).max()
        barred = np.where(policies.allowed, reward, -np.inf)
        # Later steps repair what a loose solve leaves, as long as it beats the horizon.
        loose = max(0.1 * (1 - mdp.discount), 1e-8)
        value = np.zeros(mdp.n_states)
        if guess is not None:
            value = self.systems(guess).solve(row_sum(guess * reward), tolerance=loose**2)

        def back_up(value: Array, _: float) -> Backup[_Solution]:
            ahead = mdp.expected_next(mdp.discount * value)
            vertex = policies.greedy(barred + ahead)
            policy = policies.policy(*vertex)
            ahead += reward
            residual = np.einsum("sa,sa->s", policy, ahead) - value
            error = np.abs(residual).max()
            share = error / scale if error and scale else 1.0
            tolerance = min(loose, max(share, 1e-12 / share))
            solution = vertex, value, max(residual.max(), 0.0)
            return Backup(solution, error, policy, residual, tolerance)

        return policy_iteration(
            back_up, self.systems, value, reward_scale=scale, is_bounded=False, steps=steps
        )

    def _longest_episode(self) -> float:
        discount = self.mdp.discount
        steps = _HORIZON_STEPS if discount < 1 else _MAX_STEPS
        solved = self._solve(np.ones(self.mdp.shape), None, steps)
        if solved is None and discount < 1:
            return 1 / (1 - discount)
        if solved is None:
            raise InputError(
                "At discount 1 the occupancies are unbounded, since some policy never ends its "
                "episode. Use a discount below 1."
            )
        _, lengths, shortfall = solved
        return lengths.max() / (1 - shortfall)
