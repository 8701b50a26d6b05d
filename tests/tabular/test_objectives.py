from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import torchirl as ti
from tests.oracles import central_differences, episodes_of, random_model, value_iteration
from torchirl.models.flat import FlatNetwork
from torchirl.tabular.curvature import DenseCurvature, StateCurvature
from torchirl.tabular.objectives import OBJECTIVES
from torchirl.tabular.problem import Point, Problem
from torchirl.tabular.rewards import LinearReward
from torchirl.tabular.visits import count_visits

GAMES = [(1.0, 0.0), (0.8, 0.0), (0.7, 0.3)]


def make_problem(mdp, demos, objective, alpha=1.0, temperature=0.0):
    scales = np.ones(mdp.features.count)
    loss = OBJECTIVES[objective](mdp, count_visits(mdp, demos))
    family = LinearReward(mdp.features, scales)
    return Problem(ti.Planner(mdp), loss, family, scales, alpha, temperature, 0.0)


def brute_loss(mdp, demos, objective, alpha, temperature, weights):
    reward = mdp.features.reward(weights)
    value, policy, _ = value_iteration(mdp, reward, 1.0, alpha, temperature)
    total = 0.0
    for episode, final in enumerate(demos.final_observations):
        steps = slice(*demos.bounds[episode : episode + 2])
        states, actions = demos.observations[steps], demos.actions[steps]
        if objective == "likelihood":
            total -= np.log(policy[states, actions]).sum()
        else:
            earned = mdp.discount ** np.arange(len(states)) @ reward[states, actions]
            total += value[states[0]] - mdp.discount ** len(states) * value[final] - earned
    return total


@pytest.mark.parametrize(("alpha", "temperature"), GAMES)
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(4))
def test_loss_gradient_and_hessian_match_brute_force(seed, objective, alpha, temperature):
    mdp = random_model(seed, 0.7, terminals=seed % 3, by_action=seed % 2 == 1)
    weights = np.random.default_rng(seed).normal(size=3)
    demos = episodes_of(mdp, mdp.features.reward(weights[::-1]), seed=seed)
    problem = make_problem(mdp, demos, objective, alpha, temperature)
    point = Point(problem, weights)

    def brute(weights):
        return brute_loss(mdp, demos, objective, alpha, temperature, weights)

    assert point.loss == pytest.approx(brute(weights), abs=1e-7)
    assert_allclose(point.gradient, central_differences(brute, weights), atol=1e-5)
    hessian = central_differences(lambda w: Point(problem, w).gradient, weights)
    assert_allclose(DenseCurvature(point).hessian, hessian, atol=1e-4)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_network_gradients_match_finite_differences(objective):
    mdp = random_model(0, by_action=True)
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Tanh(), torch.nn.Linear(4, 1))
    family = FlatNetwork(module, mdp.features.matrix, "cpu")
    problem = make_problem(mdp, episodes_of(mdp, np.zeros(mdp.shape)), objective, 0.8)
    problem = replace(problem, family=family, ridge=0.5)
    expected = central_differences(lambda x: Point(problem, x).loss, family.initial)
    assert_allclose(Point(problem, family.initial).gradient, expected, atol=1e-4)


def test_the_sparse_newton_step_equals_the_dense_one():
    task = ti.gridworld(size=5, noise=0.2, discount=0.9)
    problem = make_problem(task.env, task.expert_occupancy(), "occupancy", 0.9)
    point = Point(problem, np.random.default_rng(0).normal(size=25))
    expected = DenseCurvature(point).step(500.0)[0]
    assert_allclose(StateCurvature(point).step(500.0)[0], expected, atol=0.02 * abs(expected).max())
