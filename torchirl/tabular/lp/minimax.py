"""The linear program that LPAL and every form of ROIL share.

    minimise t   subject to   t ≥ b_j − w_j·f for each reward j,   f = Φᵀu,   u in U or Υ

and optionally ‖f − centre‖∞ ≤ radius.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from torchirl.core.arrays import Array
from torchirl.tabular.lp.highs import LinearProgram

# What floating point can resolve, as a share of a return.
ROUNDING = 1e-13
# What the LP solver and the planner can, as a share of the spread of returns.
_SOLVER_PRECISION = 1e-10


class Box(NamedTuple):
    centre: Array
    radius: float


def unit_rewards(count: int) -> sparse.csr_array:
    """(2K, K) the corners ±e_k of the L1 ball."""
    return sparse.vstack([sparse.eye_array(count), -sparse.eye_array(count)], format="csr")


@dataclass(frozen=True, eq=False)
class Minimax:
    rewards: sparse.csr_array  # (J, K): the w_j
    targets: Array  # (J,): the b_j
    box: Box | None = None
    #: How far the exact targets may lie above those given.
    target_error: float = 0.0

    @classmethod
    def matching(cls, features: Array) -> "Minimax":
        """Minimise ‖features − f‖∞."""
        rewards = unit_rewards(len(features))
        return cls(rewards, rewards @ features)

    def regret(self, features: Array) -> float:
        return float((self.targets - self.rewards @ features).max())


@dataclass(frozen=True, eq=False)
class Solution:
    """The occupancy attains `objective`, and the optimum is within `gap` of that."""

    objective: float
    gap: float
    #: The part of the gap that the solver's precision explains.
    noise: float
    occupancy: Callable[[], Array]
    is_final: bool = True


class Prices(NamedTuple):
    """Duals of the program: t ≥ offset − max over u of (weights · Φᵀu)."""

    weights: Array
    offset: float
    noise: float


class MinimaxProgram:
    """The program in HiGHS, over variables x ≥ 0 that the caller adds with rows of its own.

    HiGHS's tolerances are absolute, so features and regrets are measured in their own `sizes`.
    Only their `spreads`, which hold no offsets, may excuse a gap above rounding.
    Where the optimum's size is known, `regret_size` keeps smaller rewards from magnifying it.
    """

    def __init__(
        self,
        problem: Minimax,
        sizes: Array,
        spreads: Array,
        own_low: Array,
        own_high: Array,
        regret_size: float = 0.0,
    ) -> None:
        self._problem, self._sizes, self._spreads = problem, sizes, spreads
        self._regret_sizes = rows = np.maximum(abs(problem.rewards) @ sizes, regret_size)
        rows[rows == 0] = rows.max() or 1.0
        self._unit = np.sqrt(rows.min() * rows.max())
        self.rounding = ROUNDING * rows.max()
        count = len(sizes)
        self._lp = LinearProgram(
            np.concatenate([problem.targets / rows, np.zeros(count), own_low]),
            np.concatenate([np.full(len(rows), np.inf), np.zeros(count), own_high]),
        )
        # The first columns are f and t.
        blocks = [
            [problem.rewards * sizes / rows[:, None], (self._unit / rows)[:, None]],
            [-sparse.eye_array(count), None],
            [None, sparse.coo_array((len(own_low), 1))],
        ]
        centre, radius = problem.box or Box(np.zeros(count), np.inf)
        self._lp.add_columns(
            sparse.block_array(blocks),
            cost=np.append(np.zeros(count), 1),
            low=np.append((centre - radius) / sizes, -np.inf),
            high=np.append((centre + radius) / sizes, np.inf),
        )

    def add_variables(self, features: Any, own_rows: Any) -> None:
        """`features` (n, K) is what each variable adds to f, and `own_rows` is (rows, n)."""
        no_regret = (len(self._regret_sizes), features.shape[0])
        scaled = (features / self._sizes).T
        if sparse.issparse(own_rows):
            self._lp.add_columns(sparse.vstack([sparse.coo_array(no_regret), scaled, own_rows]))
        else:
            self._lp.add_columns(np.vstack([np.zeros(no_regret), scaled, own_rows]))

    def solve(self) -> tuple[Array, Prices]:
        """The caller's variables, and prices that give a valid bound however inexact they are."""
        problem, rows, count = self._problem, self._regret_sizes, len(self._sizes)
        variables, duals = self._lp.solve()
        shares = np.maximum(duals[: len(rows)], 0) / rows
        shares /= shares.sum()
        weights, offset = shares @ problem.rewards, shares @ problem.targets
        size = shares @ rows
        if problem.box is not None:
            push = self._unit * duals[len(rows) : len(rows) + count] / self._sizes - weights
            offset += push @ problem.box.centre - problem.box.radius * np.abs(push).sum()
            weights = weights + push
        # Opposite rewards often cancel, and planning on what rounding leaves of them is wasted.
        if np.abs(weights) @ self._sizes <= ROUNDING * size:
            weights = np.zeros(count)
        spread = np.maximum(shares @ abs(problem.rewards), np.abs(weights)) @ self._spreads
        noise = _SOLVER_PRECISION * spread + self.rounding
        return np.maximum(variables[count + 1 :], 0), Prices(weights, float(offset), float(noise))
