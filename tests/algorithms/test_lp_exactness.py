"""Both solvers against an independent dense LP."""

import numpy as np
import pytest

import torchirl as ti
from tests.oracles import random_model
from tests.tabular.lp.dense_lp import DenseLP, random_labels


def with_features(mdp, features):
    return ti.TabularMDP(mdp.transitions, mdp.discount, features=features, start=mdp.start)


def rescaled(mdp):
    return with_features(mdp, mdp.features.matrix * [1e-3, 1, 1e3])


# All have unavailable actions, and a zero in the start.
MODELS = {
    "terminal": lambda seed: random_model(seed, states=12, terminals=2),
    "by_action": lambda seed: random_model(seed, states=12, by_action=True),
    "far_sighted": lambda seed: random_model(seed, 0.99, states=12, terminals=0),
    "myopic": lambda seed: random_model(seed, 0.0, states=12, by_action=True),
    "undiscounted": lambda seed: random_model(seed, 1.0, states=12),
    "scales": lambda seed: rescaled(random_model(seed, 0.99, states=12, terminals=0)),
    "one_per_state": lambda seed: with_features(random_model(seed, 0.9), None),
}
VARIANTS = {
    "lpal": (ti.LPAL, {}),
    "roil": (ti.ROIL, {}),
    "eta": (ti.ROIL, {"eta": 1.5}),
    "stochastic": (ti.ROIL, {"slack": 0.3}),
    "stochastic_eta": (ti.ROIL, {"slack": 0.3, "eta": 1.2}),
    "roil_p": (ti.ROILP, {"candidates": 20, "keep": 0.25}),
    "roil_c": (ti.ROILC, {"candidates": 8}),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(2))
def test_solvers_agree_with_a_dense_lp_and_deliver_their_objective(seed, model, variant):
    mdp, (algorithm, settings) = MODELS[model](seed), VARIANTS[variant]
    demos = random_labels(mdp, seed, agree="slack" not in settings)
    dense = DenseLP(mdp, demos, settings.get("slack"))
    results = [algorithm(mdp, demos, solver=s, **settings).train() for s in ("columns", "direct")]
    optimum, objective = (
        dense.lpal()
        if variant == "lpal"
        else dense.roil(results[0].details.get("rewards"), settings.get("eta"))
    )
    close = {"rel": 1e-6, "abs": 1e-9}
    for result in results:
        assert result.status == "optimal"
        assert result.objective == pytest.approx(optimum, **close)
        assert result.objective + result.gap == pytest.approx(optimum, **close)
        assert objective(result.policy.probabilities) == pytest.approx(optimum, **close)
        assert variant == "lpal" or dense.is_consistent(result.policy.probabilities)
        assert not result.policy.probabilities[~mdp.available].any()


def test_the_direct_lp_copes_with_ten_orders_of_magnitude_between_features():
    mdp = random_model(10, 0.99, states=25, terminals=0)
    mdp = with_features(mdp, mdp.features.matrix * [1e-4, 1, 1e6])
    demos = random_labels(mdp, 10)
    columns, direct = (ti.ROIL(mdp, demos, solver=s).train() for s in ("columns", "direct"))
    assert direct.status == "optimal"
    assert direct.objective == pytest.approx(columns.objective, rel=1e-9)


def test_the_gap_brackets_the_optimum_at_every_iteration():
    task = ti.random_mdp(size=40, expert_temperature=0)
    demos = task.demonstrate(samples=30)
    optimum, _ = DenseLP(task.env, demos).lpal()
    rows = []
    ti.LPAL(task.env, demos).train(rows.append)
    assert len(rows) > 10
    for row in rows:
        assert row["objective"] - row["gap"] - 1e-9 <= optimum <= row["objective"] + 1e-9


def test_iterative_solves_are_as_exact_as_dense_ones():
    task = ti.driving(size=17)
    demos = task.demonstrate(samples=200)
    optimum, objective = DenseLP(task.env, demos).lpal()
    result = ti.LPAL(task.env, demos).train()
    assert result.objective == pytest.approx(optimum, rel=1e-6)
    assert objective(result.policy.probabilities) == pytest.approx(optimum, rel=1e-6)


def test_roil_p_keeps_the_rewards_under_which_the_estimate_loses_least():
    mdp = MODELS["terminal"](0)
    demos = random_labels(mdp, 0)
    dense = DenseLP(mdp, demos)
    drawn = np.array(ti.ROILP(mdp, demos, candidates=20, keep=1).train().details["rewards"])
    losses = [dense.best(w) - dense.estimate @ dense.phi @ w for w in drawn]
    details = ti.ROILP(mdp, demos, candidates=20).train().details
    np.testing.assert_array_equal(details["rewards"], drawn[np.argsort(losses)[:2]])
    assert details["tau"] == pytest.approx(sorted(losses)[1])
    assert np.abs(drawn).sum(axis=1).max() <= 1


def test_roil_c_ranks_rewards_by_the_share_of_their_margin_that_the_labels_cost():
    mdp = MODELS["by_action"](0)
    demos = random_labels(mdp, 0, count=12)
    dense = DenseLP(mdp, demos)
    details = ti.ROILC(mdp, demos, candidates=6, keep=1).train().details
    uniform = ti.Planner(mdp).occupancy(mdp.uniform_policy).ravel() @ dense.phi
    rewards = np.array(details["rewards"])
    np.testing.assert_allclose([dense.best(w) - uniform @ w for w in rewards], 1, rtol=1e-7)
    losses = [dense.best(w) - dense.best(w, dense.consistency) for w in rewards]
    assert (np.diff(losses) >= -1e-8).all()
    assert details["tau"] == pytest.approx(losses[-1], abs=1e-8)
