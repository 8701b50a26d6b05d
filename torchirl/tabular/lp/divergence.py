"""Minimising JS(u, û) − λ H(π) over occupancies, by a primal-dual interior-point method.

Vectors run over the available pairs, and are scaled so that û sums to 1.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from torchirl.core.arrays import Array
from torchirl.core.mdp import TabularMDP
from torchirl.tabular.lp.direct import flow_matrix, state_sums
from torchirl.tabular.lp.normal_equations import NormalEquations

# Each step aims at this share of the present complementarity, and stops short of the boundary.
_CENTRING = 0.2
_TO_BOUNDARY = 0.95


class Iterate(NamedTuple):
    occupancy: Array
    slacks: Array  # The duals of u ≥ 0.
    values: Array  # The duals of the flow equations.


class Divergence:
    def __init__(self, mdp: TabularMDP, expert: Array, entropy: float) -> None:
        pairs, self.mass = np.flatnonzero(mdp.available), expert.sum()
        self._expert, self._entropy = expert[mdp.available] / self.mass, entropy
        self._flow = flow_matrix(mdp)[:, pairs]
        self._sums = state_sums(mdp)[~mdp.terminal][:, pairs]
        self._start = mdp.start[~mdp.terminal] / self.mass

    def exceeds(self, work: float) -> bool:
        """Whether one step may take more operations than this."""
        return self._normal_equations(self._sums).exceeds(work)

    def first_iterate(self) -> Iterate:
        ones = np.ones(len(self._expert))
        return Iterate(ones / len(ones), ones * (1 + self._entropy), np.zeros(len(self._start)))

    def value(self, occupancy: Array) -> float:
        middle = (occupancy + self._expert) / 2
        terms = (rel_entr(occupancy, middle) + rel_entr(self._expert, middle)) / 2
        return float((terms + self._entropy * rel_entr(occupancy, self._visits(occupancy))).sum())

    def gradient(self, occupancy: Array) -> Array:
        """At an occupancy with no zeros."""
        divergence = np.log(2 * occupancy / (occupancy + self._expert)) / 2
        return divergence + self._entropy * np.log(occupancy / self._visits(occupancy))

    def step(self, iterate: Iterate) -> Iterate:
        """One Newton step on the conditions for an optimum, which need not hold at the start."""
        occupancy, slacks, values = iterate
        flow, sums, entropy = self._flow, self._sums, self._entropy
        target = _CENTRING * (occupancy @ slacks) / len(slacks) / occupancy
        descent = target + values @ flow - self.gradient(occupancy)

        # The Hessian is a diagonal less one rank-one term a state, so its inverse is as sparse.
        stiffness = self._expert / (occupancy + self._expert) / 2 + slacks
        diagonal = occupancy / (stiffness + entropy)
        spread = sums * diagonal
        coupling = entropy / (sums @ (diagonal * stiffness))
        inverse = sparse.diags_array(diagonal) + spread.T @ sparse.diags_array(coupling) @ spread

        weights = np.append(diagonal, coupling) if entropy else diagonal
        shortfall = self._start - flow @ (occupancy + inverse @ descent)
        d_values = self._normal_equations(spread).solve(weights, shortfall)
        d_occupancy = inverse @ (descent + d_values @ flow)
        d_slacks = target - slacks - slacks / occupancy * d_occupancy
        fall = max((-d_occupancy / occupancy).max(), (-d_slacks / slacks).max(), _TO_BOUNDARY)
        length = _TO_BOUNDARY / fall
        return Iterate(
            occupancy + length * d_occupancy, slacks + length * d_slacks, values + length * d_values
        )

    def _normal_equations(self, spread: sparse.csr_array) -> NormalEquations:
        """With one column a pair, and one a state for the entropy's rank-one terms."""
        flow = self._flow
        return NormalEquations(sparse.hstack([flow, flow @ spread.T]) if self._entropy else flow)

    def _visits(self, occupancy: Array) -> Array:
        """For each pair, the visits to its state."""
        return (self._sums @ occupancy) @ self._sums
