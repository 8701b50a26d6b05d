"""Numbers in the features that no regret depends on must not change a result."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse

import torchirl as ti
from tests.oracles import random_model
from tests.tabular.lp.dense_lp import random_labels

ALGORITHMS = [
    ti.LPAL,
    ti.ROIL,
    partial(ti.ROIL, eta=1.5),
    partial(ti.ROILP, candidates=10),
    partial(ti.ROILC, candidates=8),
]


def with_features(mdp, features):
    return ti.TabularMDP(mdp.transitions, mdp.discount, features=features, start=mdp.start)


def assert_same_objective(algorithm, mdp, plain, disguised, **settings):
    demos = random_labels(mdp, 0)
    expected, result = (
        algorithm(with_features(mdp, features), demos, **settings).train()
        for features in (plain, disguised)
    )
    assert result.status == "optimal"
    assert result.objective == pytest.approx(expected.objective, rel=1e-4, abs=1e-8)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("solver", ["columns", "direct"])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_offsets_do_not_matter_where_nothing_ends(algorithm, solver, form):
    mdp = random_model(0, 0.99, states=12, terminals=0, by_action=True)
    plain = mdp.features.matrix
    assert_same_objective(
        algorithm, mdp, plain, form(plain + np.array([1.7e9, 0, -1e6])), solver=solver
    )


@pytest.mark.parametrize("terminals", [0, 2])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_fillers_and_rounding_errors_do_not_matter(algorithm, terminals):
    mdp = random_model(0, 0.9, states=12, terminals=terminals, by_action=True)
    plain = np.column_stack([mdp.features.matrix, np.full(mdp.available.size, 0.3)])
    disguised = plain.copy()
    disguised[: -mdp.n_actions * terminals or None : 2, -1] = 0.1 + 0.2
    disguised[(~mdp.available & ~mdp.terminal[:, None]).ravel()] = 1e9
    assert_same_objective(algorithm, mdp, plain, disguised)


def test_robust_regret_ignores_offsets():
    mdp = random_model(0, 0.9999, states=12, terminals=0)
    demos = random_labels(mdp, 0)
    policy = ti.NBC(mdp, demos).train().policy
    shifted = with_features(mdp, mdp.features.matrix + 1e9)
    expected = pytest.approx(ti.robust_regret(mdp, demos, policy), rel=1e-5)
    assert ti.robust_regret(shifted, demos, policy) == expected


@pytest.mark.parametrize("solver", ["columns", "direct"])
@pytest.mark.parametrize("seed", range(4))
def test_an_offset_that_must_stay_excuses_no_gap(seed, solver):
    mdp = random_model(seed, 0.9999, states=12, terminals=1)
    mdp = with_features(mdp, mdp.features.matrix + np.array([1e6, 0, 0]))
    result = ti.ROIL(mdp, random_labels(mdp, seed), eta=1.5, solver=solver).train()
    assert result.status != "optimal" or result.gap <= 1e-6 * result.objective + 1e-4
