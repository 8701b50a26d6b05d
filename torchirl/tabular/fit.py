"""One fit at one α, which notices when no reward can match its target."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from torchirl.core.arrays import Array, Tree
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.trainer import Status
from torchirl.tabular.objectives import OccupancyObjective
from torchirl.tabular.optimisers import Optimiser
from torchirl.tabular.planning import UnboundedValueError
from torchirl.tabular.problem import Point, Problem

# A spread of rewards, in nats, beyond which choices hardly get any sharper.
_DRIFT = 200.0
_MATERIAL_GAP = 2e-3


@dataclass(frozen=True)
class Recipe:
    """All that the fits at different α share."""

    problem: Problem
    new_optimiser: Callable[[], Optimiser]
    max_iterations: int
    #: Replaces the problem's ridge once the target proves unreachable; None leaves it alone.
    firm_ridge: float | None


class Fit:
    def __init__(self, recipe: Recipe, point: Point) -> None:
        self.recipe, self.point = recipe, point
        self.status = Status.RUNNING
        self.unreachable = False
        self._optimiser = recipe.new_optimiser()
        self._steps = 0
        self._suspicious_size = _DRIFT

    @classmethod
    def begin(cls, recipe: Recipe, alpha: float) -> "Fit":
        return cls(recipe, _first_point(replace(recipe.problem, alpha=alpha)))

    def moved_to(self, alpha: float) -> "Fit":
        """A new fit at another α. It starts from this one, unless this one has drifted."""
        if not self.unreachable:
            with suppress(UnboundedValueError):
                problem = replace(self.recipe.problem, alpha=alpha)
                return Fit(
                    self.recipe, Point(problem, self.point.parameters, self.point.plan.value)
                )
        return Fit.begin(self.recipe, alpha)

    @property
    def alpha(self) -> float:
        return self.point.problem.alpha

    def step(self) -> None:
        outcome = self._optimiser.step(self.point)
        self._steps += 1
        if isinstance(outcome, Status):
            self.status = outcome
        else:
            self.point = outcome
            if self._steps >= self.recipe.max_iterations:
                self.status = Status.BUDGET_SPENT
        if not self.unreachable and self._looks_unreachable():
            self.unreachable = _falls_without_bound(self.point)
            if self.unreachable and self._steps < self.recipe.max_iterations:
                self._hold_back()

    def _looks_unreachable(self) -> bool:
        """The proof costs a plan, so it is sought only on drift, or if a gap is left at the end."""
        size = float(np.ptp(self.point.used_values))
        if size > self._suspicious_size:
            self._suspicious_size = 2 * size
            return True
        return self.status is not Status.RUNNING and self.point.feature_gap > _MATERIAL_GAP

    def _hold_back(self) -> None:
        if self.recipe.firm_ridge is not None:
            firm = replace(self.point.problem, ridge=self.recipe.firm_ridge)
            self.point = Point(firm, self.point.parameters, self.point.plan.value)
            self.status, self._optimiser = Status.RUNNING, self.recipe.new_optimiser()

    def to_tree(self) -> Tree:
        point = self.point
        return {
            "alpha": self.alpha,
            "ridge": point.problem.ridge,
            "parameters": point.parameters,
            "value": point.plan.value,
            "status": str(self.status),
            "unreachable": self.unreachable,
            "optimiser": self._optimiser.memory,
            "steps": self._steps,
            "suspicious_size": self._suspicious_size,
        }

    @classmethod
    def from_tree(cls, recipe: Recipe, tree: Tree) -> "Fit":
        problem = replace(recipe.problem, alpha=tree["alpha"], ridge=tree["ridge"])
        fit = cls(recipe, Point(problem, tree["parameters"], tree["value"]))
        fit.status, fit.unreachable = Status(tree["status"]), tree["unreachable"]
        fit._optimiser.memory = tree["optimiser"]
        fit._steps, fit._suspicious_size = tree["steps"], tree["suspicious_size"]
        if fit.status is Status.BUDGET_SPENT and fit._steps < recipe.max_iterations:
            fit.status = Status.RUNNING
        return fit


def _falls_without_bound(point: Point) -> bool:
    """Whether the demonstrations earn more of this reward than the best policy does.

    That proves the target unreachable: scaling the reward up lowers the loss for ever.
    """
    problem = point.problem
    if not isinstance(problem.objective, OccupancyObjective):
        return False
    reward = problem.planner.mdp.features.to_pairs(point.values)
    surplus = -float(np.vdot(point.slope.by_reward, reward))
    if surplus < 1e-3 + 100 * point.noise:
        return False
    # An exact hard plan would spend most of its steps on differences too small to matter here.
    error = 0.02 * surplus
    with suppress(UnboundedValueError):
        best = problem.planner.plan(
            reward,
            temperature=0,
            alpha=problem.alpha,
            guess=point.plan.value,
            residual_allowed=error / problem.mass,
        )
        return problem.objective.loss(best, reward) < -error
    return False


def _first_point(problem: Problem) -> Point:
    """Where episodes can end, a reward of 0 makes the policy linger for the sake of its entropy.

    That is a poor start, and at discount 1 one with unbounded values. So a cost is tried too.
    """
    mdp, points = problem.planner.mdp, []
    with suppress(UnboundedValueError):
        points.append(Point(problem, problem.family.initial))
    for cost in (1, 10, 100, 1000) if mdp.terminal.any() and mdp.discount > 0.95 else ():
        with suppress(UnboundedValueError):
            points.append(
                Point(problem, _charge_for_lingering(problem, cost * (1 + np.log(mdp.n_actions))))
            )
            break
    if not points:
        raise InputError(
            "At discount=1 no reward on these features makes the episodes end. Add a feature that "
            "is 1 on every step, or use a discount below 1."
        )
    return min(points, key=lambda point: point.loss)


def _charge_for_lingering(problem: Problem, cost: float) -> Array:
    from scipy.optimize import minimize

    mdp, family = problem.planner.mdp, problem.family
    lingering = mdp.features.to_rows(_can_return(mdp)) > 0

    def overpayment(parameters: Array) -> tuple[float, Array]:
        excess = np.maximum(family.values(parameters) + cost, 0) * lingering
        return excess @ excess / 2, family.pull_back(parameters, excess)

    # A network caches its outputs by the vector's identity, so each call gets a fresh one.
    return minimize(lambda x: overpayment(x.copy()), family.initial, jac=True, method="L-BFGS-B").x


def _can_return(mdp: TabularMDP) -> Array:
    """(S, A) whether an episode can come back to the state after taking the action."""
    from scipy.sparse.csgraph import connected_components

    _, component = connected_components(mdp.state_graph, connection="strong")
    moves = mdp.transitions.tocoo()
    inside = component[moves.row // mdp.n_actions] == component[moves.col]
    return np.bincount(moves.row, inside, mdp.available.size).reshape(mdp.shape) > 0
