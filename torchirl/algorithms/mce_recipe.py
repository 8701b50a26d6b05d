"""From MCE's settings to a reward family, a prior and an optimiser."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.core.features import Features
from torchirl.core.reward_forms import MLP, Linear, reward_form
from torchirl.core.seeds import random_stream
from torchirl.tabular.curvature import DenseCurvature, StateCurvature, has_few_features
from torchirl.tabular.fit import Recipe
from torchirl.tabular.objectives import Objective
from torchirl.tabular.optimisers import LBFGS, Adam, Newton, Optimiser
from torchirl.tabular.planning import Planner
from torchirl.tabular.problem import Problem
from torchirl.tabular.rewards import LinearReward, RewardFamily, feature_scales
from torchirl.tabular.visits import Visits

if TYPE_CHECKING:
    from torchirl.algorithms.mce import MCE


def make_recipe(settings: "MCE", objective: Objective, visits: Visits) -> Recipe:
    mdp, form = settings.env, reward_form("linear" if settings.reward is None else settings.reward)
    rng = random_stream(settings.seed, "reward")
    visited = mdp.features.to_rows(visits.counts.any(axis=1, keepdims=True) & mdp.available) > 0
    scales = feature_scales(mdp.features, visited)
    family: RewardFamily = LinearReward(mdp.features, scales)
    if not isinstance(form, Linear):
        family = _network(form, mdp.features, visited, scales, rng, settings.device)
    elif settings.device != "cpu":
        raise InputError("A linear reward is fitted on the CPU. Leave device out.")
    elif form.features is not None:
        raise InputError("A tabular model brings its own features. Leave reward.features out.")

    ridge, firm_ridge = _default_ridges(
        form, mdp.features, visits.n_episodes, float(objective.target.sum())
    )
    if settings.prior is not None:
        ridge, firm_ridge = checks.number("prior", settings.prior, 1e-6, 1e6) ** -2, None
    temperature = checks.number("opponent_temperature", settings.opponent_temperature, 0)
    problem = Problem(Planner(mdp), objective, family, scales, 1.0, temperature, ridge)
    new_optimiser, iterations = _optimiser(settings, problem)
    if settings.max_iterations is not None:
        iterations = checks.integer("max_iterations", settings.max_iterations)
    # Adam's steps are bounded, which keeps the reward finite as it does in the paper.
    return Recipe(
        problem, new_optimiser, iterations, None if settings.optimizer == "adam" else firm_ridge
    )


def _default_ridges(
    form: Any, features: Features, episodes: int, steps: float
) -> tuple[float, float | None]:
    """The ridge to begin with, and the one for a target that proves unreachable.

    Such a target pulls in proportion to the episodes, so what holds it back must too.
    """
    if not isinstance(form, Linear):
        # A network can bend to any noise, so it is held firmly from the start.
        ridge = max(1.0, min(episodes / 2, steps / 20) ** 0.5)
        return ridge, 4 * ridge
    if features.one_per_state:
        return 1e-2, max(0.1, 1e-4 * episodes)
    # Too slight to move an identified weight, but enough to keep the rest finite.
    return 1e-8, max(0.1, 1e-3 * episodes)


def _network(
    form: Any, features: Features, visited: Array, scales: Array, rng: Any, device: str
) -> RewardFamily:
    from torchirl.models.feature_reward import FeatureReward
    from torchirl.models.flat import FlatNetwork
    from torchirl.models.networks import make_network

    inputs = features.matrix
    if isinstance(form, MLP) and form.network is not None:
        form = make_network([features.count, 1], [], rng, custom=form.network)
    if isinstance(form, MLP):
        module = FeatureReward(features.count, form.widths([32]), rng)
        module.standardise(inputs[np.flatnonzero(visited)], scales)
        return FlatNetwork(module, inputs, device, by_row=True)
    return FlatNetwork(form, inputs if features.count > 300 else features.dense(), device)


def _optimiser(settings: "MCE", problem: Problem) -> tuple[Callable[[], Optimiser], int]:
    """How to make the optimiser, and its default budget."""
    name = checks.choice("optimizer", settings.optimizer, ["auto", "newton", "lbfgs", "adam"])
    is_linear = isinstance(problem.family, LinearReward)
    if name == "adam":
        default = 0.5 if is_linear else 0.01
        rate = default if settings.learning_rate is None else settings.learning_rate
        return partial(Adam, checks.positive("learning_rate", rate)), 200
    if settings.learning_rate is not None:
        raise InputError("learning_rate applies to optimizer=adam. Set that too, or leave it out.")
    if is_linear and name != "lbfgs":
        if has_few_features(settings.env):
            return partial(Newton, DenseCurvature), 200
        if settings.env.features.one_per_state:
            return partial(Newton, StateCurvature, 1e-4), 200
    if name == "newton":
        raise InputError(
            "optimizer=newton needs a linear reward with at most 300 features, or with one a "
            "state. Use auto, lbfgs or adam."
        )
    return partial(LBFGS, 1e-7 if is_linear else max(0.01, 1e-5 * problem.mass)), 5000
