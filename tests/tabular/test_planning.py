import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import torchirl as ti
from tests.oracles import dense, random_model, summed_visits, value_iteration
from torchirl.tabular.planning import UnboundedValueError

PLAYERS = [
    {"temperature": 1.0},
    {"temperature": 0.0},
    {"temperature": 0.3, "alpha": 0.8},
    {"temperature": 0.0, "alpha": 0.6},
    {"temperature": 1.0, "alpha": 0.5, "opponent_temperature": 0.2},
]


@pytest.mark.parametrize("players", PLAYERS, ids=str)
@pytest.mark.parametrize(("discount", "terminals"), [(0, 1), (0.7, 0), (0.9, 2), (1, 1)])
def test_plans_and_occupancies_match_brute_force(players, discount, terminals):
    for seed in range(4):
        mdp = random_model(seed, discount, terminals=terminals)
        reward = np.random.default_rng(seed).normal(size=mdp.shape) - 3
        plan = ti.Planner(mdp).plan(reward, **players)
        value, player, opponent = value_iteration(mdp, reward, **players)
        alpha = players.get("alpha", 1)
        assert_allclose(plan.value, value, atol=1e-8)
        assert_allclose(plan.policy, player, atol=1e-8)
        mix = alpha * player + (1 - alpha) * opponent
        assert_allclose(plan.visits(mdp.start), summed_visits(mdp, mix), atol=1e-8)


def test_hard_planning_beats_every_deterministic_policy():
    mdp = random_model(0, 0.9, states=5)
    reward = np.random.default_rng(0).normal(size=mdp.shape)
    allowed = mdp.available.copy()
    allowed[0, 1:] = False
    choices = [np.flatnonzero(row) if row.any() else [0] for row in allowed]
    returns = []
    for actions in itertools.product(*choices):
        policy = np.eye(3)[list(actions)] * mdp.available
        returns.append(summed_visits(mdp, policy, 400) @ (policy * reward).sum(axis=1))
    plan = ti.Planner(mdp).plan(reward, temperature=0, allowed=allowed)
    assert mdp.start @ plan.value == pytest.approx(max(returns))


@pytest.mark.parametrize("temperature", [0, 0.01])
def test_games_converge_where_simultaneous_improvement_can_cycle(temperature):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        mdp = ti.TabularMDP(np.eye(12)[rng.integers(12, size=(12, 3))], 0.999)
        reward = rng.normal(size=mdp.shape)
        value = ti.Planner(mdp).plan(reward, temperature=temperature, alpha=0.5).value
        ahead = 0.999 * 0.5 * dense(mdp) @ value
        backup = (reward + ahead).max(axis=1) + ahead.min(axis=1)
        assert np.abs(backup - value).max() <= temperature * np.log(3) + 1e-8


def test_one_state_with_rewards_0_and_1():
    plan = ti.Planner(ti.TabularMDP(np.ones((1, 2, 1)), 0.9)).plan(np.array([[0.0, 1.0]]))
    assert plan.policy[0, 1] == pytest.approx(0.7311, abs=5e-5)


@pytest.mark.parametrize("alpha", [1, 0.8])
@pytest.mark.parametrize("size", [100, 1000])
def test_huge_rewards_give_finite_values_and_normalised_policies(size, alpha):
    mdp = random_model(1, 0.99)
    reward = np.random.default_rng(1).choice([-size, size], mdp.shape)
    plan = ti.Planner(mdp).plan(reward, alpha=alpha)
    assert np.isfinite(plan.value).all()
    assert_allclose(plan.policy.sum(axis=1), ~mdp.terminal)
    assert not plan.policy[~mdp.available].any()


def test_a_solved_guess_is_returned_unchanged():
    planner, reward = ti.Planner(random_model(2)), np.arange(7.0)[:, None]
    first = planner.plan(reward, alpha=0.9)
    assert np.array_equal(planner.plan(reward, alpha=0.9, guess=first.value).value, first.value)


@pytest.mark.parametrize("reward", [-0.5, 0.0, 2.0])
def test_endless_lingering_without_a_discount_is_reported(reward):
    stay_stay_or_leave = np.array([[[1, 0], [1, 0], [0, 1]], np.zeros((3, 2))])
    with pytest.raises(UnboundedValueError, match="discount below 1"):
        ti.Planner(ti.TabularMDP(stay_stay_or_leave, 1)).plan(np.array(reward))
