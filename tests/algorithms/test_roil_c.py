from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import torchirl as ti
from tests.tabular.lp.dense_lp import labels, random_labels


@pytest.mark.parametrize("off_policy", [False, True])
@pytest.mark.parametrize(
    ("make", "samples", "target"),
    [
        (ti.color_grid, 100, 0.97),
        (ti.driving, 1000, 0.95),
        (partial(ti.random_mdp, size=1000, features=20, expert_temperature=0), 1000, 0.95),
    ],
)
def test_few_labels_suffice(make, samples, target, off_policy):
    task = make(seed=1)
    demos = task.demonstrate(samples=samples, off_policy=off_policy)
    result = ti.ROILC(task.env, demos).train()
    assert task.evaluate(result.policy).score >= target
    assert result.status == "optimal"
    assert not result.warnings


def test_the_units_of_the_features_do_not_matter():
    task = ti.color_grid(size=12)
    mdp, demos = task.env, task.demonstrate(samples=40, off_policy=True)
    features = mdp.features.matrix * [2.0**-20, 1, 2.0**20, 8]
    rescaled = ti.TabularMDP(mdp.transitions, mdp.discount, features=features)
    first, second = (ti.ROILC(model, demos).train() for model in (mdp, rescaled))
    assert second.objective == pytest.approx(first.objective, rel=1e-6)


def test_a_few_wrong_labels_do_not_derail_the_search():
    task = ti.color_grid()
    demos = task.demonstrate(samples=300, episodes=300)
    wrong = np.arange(300) % 20 == 0
    demos = replace(demos, actions=(demos.actions + wrong) % 4)
    assert task.evaluate(ti.ROILC(task.env, demos).train().policy).score > 0.9


def test_an_expert_whom_no_reward_explains_gets_a_warning():
    mdp = ti.color_grid(size=10).env
    result = ti.ROILC(mdp, random_labels(mdp, 0, count=150)).train()
    assert "assumes a nearly optimal expert" in result.warnings[0]


def test_features_that_no_choice_affects_leave_no_regret():
    mdp = ti.TabularMDP(ti.color_grid(size=4).env.transitions, 0.9, features=np.ones((16, 2)))
    result = ti.ROILC(mdp, labels([0, 5], [1, 2])).train()
    assert result.status == "optimal"
    assert result.objective == pytest.approx(0, abs=1e-6)
    assert result.policy.act([0, 5]).tolist() == [1, 2]
