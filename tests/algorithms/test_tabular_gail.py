import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import entr, rel_entr, softmax

import torchirl as ti
from tests.oracles import random_model
from tests.tabular.lp.dense_lp import DenseLP, occupancy_of, random_labels


@pytest.mark.parametrize("entropy", [0, 0.3])
@pytest.mark.parametrize("discount", [0, 0.9, 1])
def test_it_finds_the_optimum_that_a_search_over_policies_finds(discount, entropy):
    mdp = random_model(1, discount, states=5)
    demos = random_labels(mdp, 1, count=8, agree=False)
    estimate = DenseLP(mdp, demos).estimate.reshape(mdp.shape)

    def objective(policy):
        own = occupancy_of(mdp, policy).clip(0)
        middle = (own + estimate) / 2
        divergence = (rel_entr(own, middle) + rel_entr(estimate, middle)).sum() / 2
        return (divergence - entropy * own.sum(axis=1) @ entr(policy).sum(axis=1)) / estimate.sum()

    def of_logits(logits):
        logits = np.where(mdp.available, logits.reshape(mdp.shape), -1e3)
        return objective(softmax(logits, axis=1) * mdp.available)

    searched = minimize(of_logits, np.zeros(mdp.available.size), tol=1e-8).fun
    result = ti.TabularGAIL(mdp, demos, entropy=entropy).train()
    assert result.status == "optimal"
    assert result.objective == pytest.approx(objective(result.policy.probabilities), abs=1e-10)
    assert result.objective - result.gap - 1e-10 <= searched
    assert result.objective == pytest.approx(searched, abs=1e-5)


def test_an_exact_occupancy_is_matched():
    task = ti.two_danger(size=6)
    result = ti.TabularGAIL(task.env, task.expert_occupancy()).train()
    assert result.objective == pytest.approx(0, abs=1e-6)
    assert task.evaluate(result.policy).score == pytest.approx(1, abs=1e-3)


def hub(size):
    """A ring with a way back to state 0, from which one action leads everywhere."""
    states = np.arange(size)
    pairs = np.concatenate([2 * states, 2 * states[1:] + 1, np.ones(size, int)])
    destinations = np.concatenate([(states + 1) % size, np.zeros(size - 1, int), states])
    chances = np.append(np.ones(2 * size - 1), np.full(size, 1 / size))
    return ti.TabularMDP(sparse.csr_array((chances, (pairs, destinations))), 0.99)


@pytest.mark.parametrize("entropy", [0, 0.3])
def test_a_pair_that_leads_everywhere_keeps_the_steps_cheap(entropy):
    mdp = hub(1500)
    result = ti.TabularGAIL(mdp, random_labels(mdp, 0, 200), entropy=entropy, max_work=1e7).train()
    assert result.status == "optimal"


def test_a_model_that_is_too_well_connected_is_refused():
    mdp = ti.random_mdp(size=500).env
    with pytest.raises(ti.InputError, match=r"raise algo\.max_work"):
        ti.TabularGAIL(mdp, random_labels(mdp, 0), max_work=1e6)
