"""Column generation: a small LP mixes known policies, and planning on its duals finds the next."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from scipy import sparse

from torchirl.core.arrays import Array, Tree
from torchirl.tabular.lp.journal import Journal, Work
from torchirl.tabular.lp.minimax import ROUNDING, Minimax, MinimaxProgram, Solution
from torchirl.tabular.lp.oracle import Oracle

# Planning starts from a recent policy, if its reward has at least this cosine with the new one.
_SIMILAR = 0.5
_RECENT = 256
# Plans of one group cannot start from each other. Its size is fixed, so the cores change no result.
_GROUP = 4
# A smaller plan is mostly Python, which threads cannot share.
_FEWEST_PAIRS_TO_SHARE = 20_000


@dataclass(frozen=True, eq=False)
class Column:
    """The best policy for one reward. No policy earns more than `bound` under that reward."""

    actions: Array
    banded_rows: Array
    bound: float
    features: Array


class Columns:
    """All the policies that have been planned in one policy set. Its programs share them."""

    def __init__(self, oracle: Oracle, journal: Journal) -> None:
        self.oracle, self.journal = oracle, journal
        self._columns: list[Column] = []
        self._directions = np.zeros((0, oracle.mdp.features.count))

    def plan(self, weights: Array) -> Column:
        """Add the best policy for the reward Φw."""
        return next(self.plan_each([weights]))

    def plan_each(self, rewards: Iterable[Array]) -> Iterator[Column]:
        """The same for many. Those of a large model are planned a few at once, on every core."""
        size = _GROUP if self.oracle.mdp.available.size >= _FEWEST_PAIRS_TO_SHARE else 1
        waiting = iter(rewards)
        while group := list(islice(waiting, size)):
            columns = [Column(**found) for found in self.journal.recall_each(self._plan, group)]
            self._columns += columns
            self._directions = np.vstack([self._directions, *map(self._direction, group)])[
                -_RECENT:
            ]
            yield from columns

    def optima(self, rewards: Array) -> Work[Array]:
        """(J,) the greatest return under each row of weights."""
        optima = []
        for column in self.plan_each(rewards):
            optima.append(column.bound)
            yield
        return np.array(optima)

    def policy(self, column: Column) -> Array:
        return self.oracle.policies.policy(column.actions, column.banded_rows)

    def supports(self, rewards: sparse.csr_array) -> Iterator[tuple[float, float]]:
        """The greatest return under each row of weights, and how far it may fall short."""
        dense = (row.toarray() for row in rewards)
        for weights, column in zip(rewards, self.plan_each(dense), strict=True):
            attained = float(weights @ column.features)
            yield attained, max(column.bound - attained, 0.0)

    def solve(self, problem: Minimax, relative: float, absolute: float = 0.0) -> Iterator[Solution]:
        """One solution a column, until the gap is within tolerance or no column improves.

        With a box, some mixture of the known policies must lie in it.
        """
        sizes, one = self.oracle.feature_sizes, np.ones(1)
        if not self._columns:
            self.plan(np.zeros(len(sizes)))
        known = np.array([column.features for column in self._columns])
        master = MinimaxProgram(problem, sizes, self.oracle.feature_spreads, one, one)
        master.add_variables(known, np.ones((1, len(known))))
        lower = -np.inf
        while True:
            shares, (weights, offset, noise) = master.solve()
            shares /= shares.sum()
            objective = problem.regret(shares @ known)
            column = self.plan(weights) if weights.any() else None
            lower = max(lower, offset - (column.bound if column else 0.0))
            gap = max(objective - lower, 0.0)
            gain = weights @ column.features - (known @ weights).max() if column else 0.0
            is_final = bool(
                gap + problem.target_error <= relative * abs(objective) + absolute + master.rounding
                or gain <= ROUNDING * np.abs(weights) @ sizes
            )
            occupancy = partial(self._mixture, shares)
            yield Solution(objective, gap + problem.target_error, noise, occupancy, is_final)
            if is_final or column is None:
                return
            known = np.vstack([known, column.features])
            master.add_variables(known[-1:], one[None])

    def _direction(self, weights: Array) -> Array:
        direction = weights * self.oracle.feature_sizes
        return direction / (np.linalg.norm(direction) or 1.0)

    def _plan(self, weights: Array) -> Tree:
        oracle, cosines, guess = self.oracle, self._directions @ self._direction(weights), None
        if cosines.max(initial=0) >= _SIMILAR:
            guess = self.policy(self._columns[cosines.argmax() - len(cosines)])
        actions, rows, bound = oracle.maximise(oracle.mdp.features.reward(weights), guess)
        return {
            "actions": actions.astype(np.min_scalar_type(oracle.mdp.n_actions)),
            "banded_rows": rows,
            "bound": bound,
            "features": oracle.features(oracle.policies.policy(actions, rows)),
        }

    def _mixture(self, shares: Array) -> Array:
        total = np.zeros(self.oracle.mdp.shape)
        for index in np.flatnonzero(shares):
            total += shares[index] * self.oracle.occupancy(self.policy(self._columns[index]))
        return total
