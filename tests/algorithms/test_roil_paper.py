"""The examples and theorems of Doko et al. (2024), and the pattern of its experiments."""

import numpy as np
import pytest

import torchirl as ti
from tests.oracles import random_model
from tests.tabular.lp.dense_lp import DenseLP, labels, occupancy_of, random_labels

GAMMA = 0.9


def example_1():
    """In state 0 the expert's action stays, and the other moves on to state 1 for good.

    One label a state gives û = (5, 0, 5). Staying with probability p gives
    u = (p d, (1 − p) d, 10 − d), where d = 0.9 / (1 − 0.9 p). The expert has (9, 0, 1).
    """
    transitions = [[[1, 0], [0, 1]], [[0, 1], [0, 0]]]
    mdp = ti.TabularMDP(transitions, GAMMA, features=np.eye(4), start=[0.9, 0.1])
    return mdp, labels([0, 1], [0, 0])


def example_2():
    transitions = np.eye(3)[[[1, 2], [1, 1], [2, 2]]]
    mdp = ti.TabularMDP(transitions, GAMMA, features=[[0], [1], [-1]], start=[1, 0, 0])
    return mdp, labels([1] * 5, [0] * 5)


@pytest.mark.parametrize("solver", ["columns", "direct"])
def test_proposition_3_lpal_misses_the_expert_of_example_1(solver):
    # With x = u(0, stay), the errors are x − 5, 0.9 − x/10 and 4.1 − 0.9 x.
    # The largest is least where the last two are opposite, at x = 5.
    result = ti.LPAL(*example_1(), solver=solver).train()
    assert result.objective == pytest.approx(0.4)
    assert result.policy.probabilities[0, 0] == pytest.approx(5 / 5.4)


def test_proposition_3_gail_misses_the_expert_of_example_1():
    x = np.linspace(0.001, 8.999, 200_001)[:, None]
    u, estimate = np.hstack([x, 0.9 - x / 10, 9.1 - 0.9 * x]) / 10, np.array([0.5, 1e-300, 0.5])
    middle = (u + estimate) / 2
    divergence = (u * np.log(u / middle) + estimate * np.log(estimate / middle)).sum(axis=1) / 2
    best = u[divergence.argmin()]
    result = ti.TabularGAIL(*example_1(), tolerance=1e-9).train()
    assert result.objective == pytest.approx(divergence.min(), abs=1e-8)
    assert result.policy.probabilities[0, 0] == pytest.approx(best[0] / best[:2].sum(), abs=1e-4)
    assert result.policy.probabilities[0, 0] < 0.96


@pytest.mark.parametrize("solver", ["columns", "direct"])
def test_proposition_4_roil_recovers_an_expert_who_is_seen_everywhere(solver):
    mdp = random_model(0, 0.95, states=12, terminals=0)
    expert = (np.random.default_rng(0).random(mdp.shape) * mdp.available).argmax(axis=1)
    for problem, actions in [(example_1(), [0, 0]), ((mdp, labels(range(12), expert)), expert)]:
        result = ti.ROIL(*problem, solver=solver).train()
        assert result.status == "optimal"
        assert result.objective == pytest.approx(0, abs=1e-10)
        np.testing.assert_array_equal(
            result.policy.probabilities, np.eye(problem[0].n_actions)[actions]
        )


@pytest.mark.parametrize("solver", ["columns", "direct"])
def test_example_2_roil_splits_its_first_action(solver):
    result = ti.ROIL(*example_2(), solver=solver).train()
    assert result.objective == pytest.approx(GAMMA / (1 - GAMMA))
    np.testing.assert_allclose(result.policy.probabilities[:2], [[0.5, 0.5], [1, 0]])


def test_example_2_is_solved_by_trusting_the_state_distribution():
    for trainer in (ti.LPAL(*example_2()), ti.ROIL(*example_2(), eta=1)):
        np.testing.assert_allclose(trainer.train().policy.probabilities[0], [1, 0], atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_theorem_1_bounds_the_regret_by_the_error_of_the_estimate(seed):
    task = ti.random_mdp(size=30, features=4, expert_temperature=0, seed=seed)
    mdp, demos = task.env, task.demonstrate(samples=40, seed=seed)
    dense = DenseLP(mdp, demos)
    expert = occupancy_of(mdp, task.expert.probabilities).ravel()
    error = np.abs((expert - dense.estimate) @ dense.phi).max()
    least = dense.lpal(dense.consistency)[0]
    for eta in (1.5, error / least):
        result = ti.ROIL(mdp, demos, eta=eta).train()
        own = occupancy_of(mdp, result.policy.probabilities).ravel()
        regret = np.abs((expert - own) @ dense.phi).max()
        assert result.details["epsilon"] == pytest.approx(eta * least)
        assert regret <= error + eta * least + 1e-8
    # That last ε admits the expert, so the objective itself bounds the regret.
    assert regret <= result.objective + 1e-8


@pytest.mark.parametrize("agree", [True, False])
def test_robust_regret_is_roils_objective_for_any_policy(agree):
    mdp = random_model(3, 0.9, states=12)
    demos = random_labels(mdp, 3, count=10 if agree else 30, agree=agree)
    optimum, regret = DenseLP(mdp, demos, None if agree else 0.5).roil()
    regrets = {}
    for algorithm in (ti.ROIL, ti.NBC, ti.ROILC, ti.LPAL, ti.MCE):
        policy = algorithm(mdp, demos).train().policy
        regrets[algorithm] = ti.robust_regret(mdp, demos, policy)
        assert regrets[algorithm] == pytest.approx(regret(policy.probabilities), rel=1e-7)
    assert regrets[ti.ROIL] == pytest.approx(optimum, rel=1e-7)
    assert regrets[ti.ROIL] < min(regrets[ti.NBC], regrets[ti.ROILC])


def test_off_policy_labels_help_roil_and_not_lpal():
    task = ti.color_grid(size=16)

    def score(algorithm, samples):
        demos = task.demonstrate(samples=samples, off_policy=True)
        return task.evaluate(algorithm(task.env, demos).train().policy).score

    assert score(ti.ROIL, 30) < 0.5
    assert score(ti.ROIL, 5000) > 0.95
    assert score(ti.LPAL, 5000) < 0.6
