"""The two losses of MCE-IRL, as functions of the reward table. Both are sums, in nats."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from torchirl.core.arrays import Array, row_sum
from torchirl.core.mdp import TabularMDP
from torchirl.tabular.planning import Plan
from torchirl.tabular.visits import Visits


class Slope(NamedTuple):
    """A loss's derivatives, short of the reward's parameters."""

    #: (S, A) the derivative by r(s,a).
    by_reward: Array
    #: (S,) the derivative by an addition to the backup of each state.
    flow: Array
    #: (S,) the weights w in the Hessian Σ w(s) π(a|s) C Cᵀ. They can be negative.
    curvature: Array
    #: (S,) the weights in the Fisher information, which never are.
    information: Array


class Objective(Protocol):
    #: (S, A) what the demonstrations show. The gradient is the model's excess over it.
    target: Array

    def loss(self, plan: Plan, reward: Array) -> float: ...

    def slope(self, plan: Plan, alpha: float) -> Slope: ...


class OccupancyObjective:
    """start·V − û·r, whose gradient is the game's occupancy less the expert's."""

    def __init__(self, mdp: TabularMDP, visits: Visits) -> None:
        self.target = visits.discounted
        self._start = visits.start

    def loss(self, plan: Plan, reward: Array) -> float:
        return float(self._start @ plan.value - np.vdot(self.target, reward))

    def slope(self, plan: Plan, alpha: float) -> Slope:
        flow = plan.visits(self._start)
        return Slope(flow[:, None] * plan.payouts - self.target, flow, flow, np.maximum(flow, 0))


class LikelihoodObjective:
    """−Σ log π(a|s) over the recorded choices."""

    def __init__(self, mdp: TabularMDP, visits: Visits) -> None:
        self.target = visits.counts
        self._mdp = mdp
        self._state_counts = row_sum(visits.counts)

    def loss(self, plan: Plan, reward: Array) -> float:
        return -log_likelihood(plan, self.target)

    def slope(self, plan: Plan, alpha: float) -> Slope:
        by_q = self._state_counts[:, None] * plan.policy - self.target
        flow = plan.visits(self._mdp.discount * alpha * (by_q.ravel() @ self._mdp.transitions))
        counts = self._state_counts
        return Slope(by_q + flow[:, None] * plan.payouts, flow, counts + flow, counts)


OBJECTIVES: dict[str, Callable[[TabularMDP, Visits], Objective]] = {
    "occupancy": OccupancyObjective,
    "likelihood": LikelihoodObjective,
}


def log_likelihood(plan: Plan, counts: Array) -> float:
    """From q rather than from the policy, which underflows for large rewards."""
    states, actions = np.nonzero(counts)
    return float(counts[states, actions] @ (plan.q[states, actions] - plan.best[states]))
