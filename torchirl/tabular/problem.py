"""What an optimiser minimises: parameters to reward, to plan, to loss, plus a Gaussian prior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from torchirl.core.arrays import Array
from torchirl.tabular.objectives import Objective, Slope
from torchirl.tabular.planning import Planner, UnboundedValueError
from torchirl.tabular.rewards import RewardFamily

_LONGEST_EPISODE = 1e9


@dataclass(frozen=True, eq=False)
class Problem:
    planner: Planner
    objective: Objective
    family: RewardFamily
    #: (K,) the range of each feature.
    scales: Array
    alpha: float
    opponent_temperature: float
    #: One over the prior's variance.
    ridge: float

    @cached_property
    def mass(self) -> float:
        """The number of steps that the loss sums over, discounted where the loss is."""
        return float(self.objective.target.sum())


class Point:
    """The problem at one parameter vector. Derivatives are worked out only when asked for."""

    def __init__(self, problem: Problem, parameters: Array, guess: Array | None = None) -> None:
        self.problem, self.parameters = problem, parameters
        features = problem.planner.mdp.features
        self.values = problem.family.values(parameters) * features.used
        reward = features.to_pairs(self.values)
        self.plan = problem.planner.plan(
            reward,
            alpha=problem.alpha,
            opponent_temperature=problem.opponent_temperature,
            guess=guess,
        )
        self.data_loss = problem.objective.loss(self.plan, reward)
        self.loss = self.data_loss + problem.ridge / 2 * float(parameters @ parameters)
        # Values can be finite although episodes all but never end, and derivatives then are not.
        if problem.planner.mdp.discount == 1:
            visits = self.plan.visits(problem.planner.mdp.start)
            if not np.abs(visits).sum() < _LONGEST_EPISODE:
                raise UnboundedValueError("At discount 1, this reward makes episodes endless.")

    @cached_property
    def slope(self) -> Slope:
        return self.problem.objective.slope(self.plan, self.problem.alpha)

    @cached_property
    def gradient(self) -> Array:
        features = self.problem.planner.mdp.features
        by_value = features.to_rows(self.slope.by_reward) * features.used
        data_gradient = self.problem.family.pull_back(self.parameters, by_value)
        return data_gradient + self.problem.ridge * self.parameters

    @cached_property
    def feature_gap(self) -> float:
        """The largest difference from the expert in a feature's mean a step, over its range."""
        excess = self.problem.planner.mdp.features.expectation(self.slope.by_reward)
        return float(np.abs(excess / self.problem.scales).max() / self.problem.mass)

    @cached_property
    def used_values(self) -> Array:
        return self.values[self.problem.planner.mdp.features.used]

    @cached_property
    def noise(self) -> float:
        """A change in the loss smaller than this may be the planner's rounding."""
        sizes = 1e-10 * (1 + np.abs(self.used_values).max()) + 1e-13 * np.abs(self.plan.value).max()
        return float(self.problem.mass * sizes)
