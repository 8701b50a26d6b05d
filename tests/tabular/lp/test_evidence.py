import numpy as np
import pytest

import torchirl as ti
from tests.oracles import random_model
from tests.tabular.lp.dense_lp import labels, occupancy_of
from torchirl.tabular.lp.evidence import Evidence
from torchirl.tabular.lp.regret import cheap_robust_regret

CHAIN = [[[0, 1, 0]], [[0, 0, 1]], [[0, 0, 0]]]


def test_the_estimate_discounts_steps_and_has_the_mass_of_an_occupancy():
    mdp = ti.TabularMDP([[[0, 1]], [[1, 0]]], 0.5)
    demos = ti.Demonstrations.from_episodes([[0, 1, 0]], [[0, 0, 0]])
    np.testing.assert_allclose(Evidence(mdp, demos, "").occupancy, [[10 / 7], [4 / 7]])


@pytest.mark.parametrize("discount", [0.5, 1])
def test_the_estimate_is_exact_where_episodes_end(discount):
    mdp = ti.TabularMDP(CHAIN, discount, start=[1, 0, 0])
    demos = ti.Demonstrations.from_episodes([[0, 1, 2]] * 3, [[0, 0]] * 3)
    np.testing.assert_allclose(Evidence(mdp, demos, "").occupancy, [[1], [discount], [0]])
    mdp = random_model(0, discount)
    exact = occupancy_of(mdp, mdp.uniform_policy)
    np.testing.assert_allclose(Evidence(mdp, ti.Occupancy(exact), "").occupancy, exact)


def test_undiscounted_labels_that_never_end_give_no_estimate():
    with pytest.raises(ti.InputError, match="cannot be estimated"):
        ti.LPAL(ti.TabularMDP(CHAIN, 1.0), labels([0], [0]))


def test_bands_narrow_with_the_visits_and_the_best_actions_fill_them():
    demos = labels([0] * 4 + [1] * 100, [0, 0, 0, 1] + [0] * 75 + [1] * 25)
    policies = Evidence(ti.color_grid(size=2).env, demos, "").consistent(0.5)
    policy = policies.policy(*policies.greedy(np.tile([0.0, 1, 2, 3], (4, 1))))
    np.testing.assert_allclose(
        policy[:3], [[0.5, 0, 0.25, 0.25], [0.7, 0.2, 0.05, 0.05], [0, 0, 0, 1]]
    )


def first_band(states, actions):
    policies = Evidence(ti.color_grid(size=8).env, labels(states, actions), "").consistent()
    return policies.least[0].tolist()


def test_the_default_band_of_a_state_seen_once_follows_the_disagreement_elsewhere():
    states = [0, *range(1, 51), *range(1, 51)]
    assert first_band(states, [0] * 100 + [1]) == pytest.approx([0.98, 0, 0, 0])
    assert first_band(states, [0] * 51 + [1] * 50) == [0.5, 0, 0, 0]


def test_the_default_band_is_a_standard_error_where_labels_disagree():
    states = [0] * 100 + [*range(1, 51)] * 2
    assert first_band(states, [1] * 20 + [0] * 180) == pytest.approx([0.76, 0.16, 0, 0])


def test_runs_report_robust_regret_only_where_it_is_defined_and_cheap():
    def figure(task, **settings):
        policy = ti.NBC(task.env, task.demonstrate(samples=9)).train().policy
        return cheap_robust_regret(task.env, task.demonstrate(samples=9, **settings), policy)

    assert figure(ti.color_grid(size=5)) > 0
    assert figure(ti.color_grid(size=5), actions=False) is None
    assert figure(ti.color_grid(size=100)) is None
    assert figure(ti.gridworld()) is None
