"""MCE's settings, and from them to a reward family, a prior and an optimiser."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations, Occupancy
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


@dataclass(eq=False, repr=False)
class MCESettings:
    """What `MCE` is given.

    Args:
        env: The learner's model, or a simulator.
        demos: Episodes, with or without actions, or an exact occupancy.
        reward: "linear", "mlp", an `MLP`, or a torch module from (N, K) features to N rewards.
            By default it is linear with a model, and a network with a simulator.
        alpha: The chance that the player, not the opponent, moves; or "auto".
        objective: "likelihood" of the actions, "occupancy" matching, or "auto": the first where
            actions are recorded.
        opponent_temperature: Above 0, the opponent takes a soft minimum.
        prior: The standard deviation of a Gaussian prior on the parameters, for features of
            range 1. By default it is chosen by the reward's form.
        optimizer: "newton", "lbfgs", "adam", or "auto": Newton wherever it applies.
        learning_rate: Adam's. By default 0.5 for a linear reward and 0.01 for a network.
        max_iterations: For each α tried. By default 200 for Newton and Adam, else 5,000.
        cluster: Whether the likelihood's standard errors allow for dependence within episodes.
        rl, start: As for `OnlineTrainer`. Given `rl`, even a model is sampled.
        inputs, updates, minibatch, penalty: On a simulator, as for `AdversarialTrainer`.
    """

    env: Any
    demos: Demonstrations | Occupancy
    _: KW_ONLY
    reward: Any = None
    alpha: float | str = 1.0
    objective: str = "auto"
    opponent_temperature: float = 0.0
    prior: float | None = None
    optimizer: str = "auto"
    learning_rate: float | None = None
    max_iterations: int | None = None
    cluster: bool = False
    rl: Any = None
    start: Any = None
    inputs: str | None = None
    updates: int | None = None
    minibatch: int | None = None
    penalty: float | None = None
    seed: int = 0
    device: str = "cpu"


def make_recipe(settings: MCESettings, objective: Objective, visits: Visits) -> Recipe:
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


def _optimiser(settings: MCESettings, problem: Problem) -> tuple[Callable[[], Optimiser], int]:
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
