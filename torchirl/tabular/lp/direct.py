"""The paper's sparse linear programs, with one variable a state-action pair."""

from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter

import numpy as np
from scipy import sparse

from torchirl.core.arrays import Array, Tree, normalise_rows, row_sum
from torchirl.core.mdp import TabularMDP
from torchirl.tabular.lp.journal import Journal
from torchirl.tabular.lp.minimax import Minimax, MinimaxProgram, Solution
from torchirl.tabular.lp.oracle import Oracle


def state_sums(mdp: TabularMDP) -> sparse.csr_array:
    """(S, S·A) sums an occupancy over the actions."""
    return sparse.kron(sparse.eye_array(mdp.n_states), np.ones((1, mdp.n_actions)), format="csr")


def flow_matrix(mdp: TabularMDP) -> sparse.csr_array:
    """Takes an occupancy to the start distribution, in the states that are not terminal."""
    return (state_sums(mdp) - mdp.discount * mdp.transitions.T)[~mdp.terminal]


class Direct:
    """HiGHS finds each occupancy. The oracle only checks it, and certifies its gap."""

    def __init__(self, oracle: Oracle, journal: Journal) -> None:
        self._oracle, self._journal = oracle, journal
        self._pairs = np.flatnonzero(oracle.policies.allowed)

    def supports(self, rewards: sparse.csr_array) -> Iterator[tuple[float, float]]:
        """The greatest return under each row of weights, and how far it may fall short."""
        for row in range(rewards.shape[0]):
            solution = next(self.solve(Minimax(rewards[row : row + 1], np.zeros(1))))
            yield -solution.objective, solution.gap

    def solve(self, problem: Minimax, *_tolerances: float) -> Iterator[Solution]:
        """One solution, as exact as HiGHS makes it."""
        found = self._journal.recall(self._solve, problem, 0.0)
        if found["gap"] > found["noise"]:
            # Features of very different sizes need a second try, in the units of the optimum.
            again = self._journal.recall(self._solve, problem, abs(found["objective"]))
            found = min(found, again, key=itemgetter("gap"))

        def occupancy() -> Array:
            return self._oracle.occupancy(self._policy(found["pairs"], found["visits"]))

        yield Solution(found["objective"], found["gap"], found["noise"], occupancy)

    def _solve(self, problem: Minimax, regret_size: float) -> Tree:
        oracle, features = self._oracle, self._oracle.mdp.features
        rows, low, high = self._constraints
        program = MinimaxProgram(
            problem, oracle.feature_sizes, oracle.feature_spreads, low, high, regret_size
        )
        owners = self._pairs if features.by_action else self._pairs // oracle.mdp.n_actions
        program.add_variables(sparse.csr_array(features.matrix[owners]), rows)
        visits, (weights, offset, noise) = program.solve()
        pairs, visits = self._pairs[visits > 0], visits[visits > 0]
        objective = problem.regret(oracle.features(self._policy(pairs, visits)))
        lower = offset - oracle.maximise(features.reward(weights)).bound
        gap = max(objective - lower, 0.0) + problem.target_error
        return {
            "pairs": pairs,
            "visits": visits,
            "objective": objective,
            "gap": gap,
            "noise": noise,
        }

    def _policy(self, pairs: Array, visits: Array) -> Array:
        """In states that HiGHS leaves at zero, any policy of the set will do."""
        policies = self._oracle.policies
        occupancy = np.bincount(pairs, visits, policies.allowed.size).reshape(
            policies.allowed.shape
        )
        anything = policies.policy(*policies.greedy(policies.allowed.astype(float)))
        return np.where(row_sum(occupancy)[:, None] > 0, normalise_rows(occupancy), anything)

    @cached_property
    def _constraints(self) -> tuple[sparse.csr_array, Array, Array]:
        """The flow equations, then least·d(s) ≤ u(s,a) ≤ most·d(s), with the bounds of each row."""
        mdp, policies = self._oracle.mdp, self._oracle.policies
        states = np.repeat(policies.banded, mdp.n_actions)
        pairs = (policies.banded[:, None] * mdp.n_actions + np.arange(mdp.n_actions)).ravel()
        own, total = (
            sparse.eye_array(mdp.available.size, format="csr")[pairs],
            state_sums(mdp)[states],
        )
        least, most = policies.least.ravel(), policies.most.ravel()
        bands = [(own - total * least[:, None]).tocsr()[least > 0]]
        bands.append((total * most[:, None] - own).tocsr()[most < 1])
        rows = sparse.vstack([flow_matrix(mdp), *bands], format="csr")[:, self._pairs]
        start = mdp.start[~mdp.terminal]
        zeros = np.zeros(rows.shape[0] - len(start))
        return rows, np.concatenate([start, zeros]), np.concatenate([start, zeros + np.inf])
