import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import sparse

import torchirl as ti
from tests.oracles import dense, episodes_of, random_model

TRUE = np.array([1.0, -1.0, 0.5])


def weights_of(result):
    return np.array(list(result.weights.values()))


def with_features(mdp, features, **changes):
    return ti.TabularMDP(
        mdp.transitions, mdp.discount, features=features, start=mdp.start, **changes
    )


@pytest.fixture(scope="module")
def small():
    mdp = random_model(0, 0.9, states=12, by_action=True)
    return mdp, episodes_of(mdp, mdp.features.reward(TRUE), 300, 20)


@pytest.mark.parametrize("objective", ["likelihood", "occupancy"])
@pytest.mark.parametrize(("discount", "terminals"), [(0, 0), (0.9, 0), (0.9, 1), (0.99, 2), (1, 1)])
def test_an_exact_occupancy_gives_back_the_weights(objective, discount, terminals):
    for seed in range(3):
        mdp = random_model(seed, discount, states=10, terminals=terminals, by_action=True)
        features = np.c_[mdp.features.matrix[:, :2] * [1e4, 1e-3], np.ones(30)]
        mdp, true = with_features(mdp, features), np.array([1e-4, -5e2, -4.0])
        planner = ti.Planner(mdp)
        occupancy = planner.occupancy(planner.plan(mdp.features.reward(true)).policy)
        result = ti.MCE(mdp, ti.Occupancy(occupancy), objective=objective).train()
        assert result.status == "converged"
        # A constant matters only where episodes end.
        known = 3 if terminals else 2
        assert result.details["identified"] == (known == 3)
        assert_allclose(weights_of(result)[:known], true[:known], rtol=1e-4)


def test_short_fragments_recover_the_weights():
    task = ti.two_danger()
    fits = [
        ti.MCE(
            task.env, task.demonstrate(episodes=10_000, horizon=3, seed=seed), objective="occupancy"
        )
        for seed in range(5)
    ]
    assert_allclose(
        np.median([weights_of(fit.train()) for fit in fits], axis=0), [-1, -5, -1], rtol=0.05
    )


def test_rusts_table_ix(real_data):
    folder = real_data / "rust_bus"
    model = ti.load_model(folder / "transitions.csv", folder / "features.csv", discount=0.9999)
    result = ti.MCE(
        model, ti.load_demos(folder / "decisions.csv", columns={"episode": "bus"})
    ).train()
    assert_allclose(weights_of(result), [10.0750, 2.2930], atol=2e-4)
    assert_allclose(list(result.std_errors.values()), [1.582, 0.639], atol=1e-3)
    assert result.log_likelihood == pytest.approx(-163.584, abs=5e-4)
    assert result.status == "converged"
    assert not result.warnings


@pytest.mark.parametrize("settings", [{}, {"cluster": True}, {"objective": "occupancy"}], ids=str)
def test_standard_errors_match_the_spread_over_samples(small, settings):
    mdp = small[0]
    samples = (episodes_of(mdp, mdp.features.reward(TRUE), 300, 8, seed) for seed in range(80))
    results = [ti.MCE(mdp, demos, **settings).train() for demos in samples]
    claimed = np.mean([list(result.std_errors.values()) for result in results], axis=0)
    assert_allclose(claimed, np.std([weights_of(result) for result in results], axis=0), rtol=0.25)


def test_optimisers_and_a_linear_module_agree(small):
    expected = ti.MCE(*small).train()
    assert_allclose(
        weights_of(ti.MCE(*small, optimizer="lbfgs").train()), weights_of(expected), atol=1e-4
    )
    adam = ti.MCE(*small, optimizer="adam", max_iterations=1000).train()
    assert_allclose(weights_of(adam), weights_of(expected), atol=0.02)
    module = torch.nn.Linear(3, 1, bias=False)
    before = module.weight.detach().clone()
    neural = ti.MCE(*small, reward=module, prior=1e4).train()
    assert_allclose(neural.reward.parameters["weight"][0], weights_of(expected), atol=1e-2)
    assert torch.equal(module.weight, before)


def test_sparse_features_give_the_same_weights(small):
    mdp, demos = small
    result = ti.MCE(with_features(mdp, sparse.csr_array(mdp.features.matrix)), demos).train()
    assert_allclose(weights_of(result), weights_of(ti.MCE(mdp, demos).train()), atol=1e-6)


@pytest.mark.parametrize("trainer", [ti.MCE, ti.RobustMCE])
def test_relabelled_states_and_shuffled_episodes_give_the_same_answer(small, trainer):
    mdp, demos = small
    rng = np.random.default_rng(0)
    order = rng.permutation(mdp.n_states)
    features = mdp.features.to_pairs(mdp.features.matrix)[order]
    shuffled = ti.TabularMDP(dense(mdp)[order][:, :, order], 0.9, features=features, states=order)
    moved = trainer(
        shuffled, demos.select(rng.permutation(300)), reward="linear", alpha=0.95
    ).train()
    original = trainer(mdp, demos, reward="linear", alpha=0.95).train()
    assert_allclose(weights_of(moved), weights_of(original), atol=1e-6)
    states = np.flatnonzero(~mdp.terminal)
    assert np.array_equal(moved.policy.act(states), original.policy.act(states))


@pytest.mark.parametrize("goal", [0, 9, 95])
def test_the_expert_and_the_reward_move_with_the_goal(goal):
    task = ti.gridworld("plain", goal=goal)
    occupancy = task.expert_occupancy(actions=False)
    assert occupancy.values.argmax() == goal
    result = ti.MCE(task.env, occupancy).train()
    assert result.reward(np.arange(100)).argmax() == goal
    assert task.evaluate(result.policy).score > 0.99


@pytest.mark.parametrize("reward", ["linear", "mlp"])
def test_one_feature_a_state_works_past_the_dense_limit(reward):
    task = ti.gridworld("cross", size=20)
    result = ti.MCE(task.env, task.demonstrate(), reward=reward).train()
    assert result.status == "converged"
    assert task.evaluate(result.policy).score > 0.97


def test_repeated_features_are_flagged_and_leave_the_others_alone(small):
    mdp, demos = small
    clean = ti.MCE(mdp, demos).train()
    result = ti.MCE(with_features(mdp, mdp.features.matrix[:, [0, 1, 2, 2]]), demos).train()
    assert result.details["identified"] is False
    assert "not identified, so the prior sets them: feature_2, feature_3." in result.warnings[0]
    assert_allclose(weights_of(result)[:2], weights_of(clean)[:2], atol=1e-6)
    expected = {**clean.std_errors, "feature_2": None, "feature_3": None}
    assert result.std_errors == pytest.approx(expected)


def test_perfectly_predicted_choices_keep_finite_weights_and_say_so():
    mdp = ti.TabularMDP(np.ones((1, 2, 1)), 0.9, features=[[[0.0], [1.0]]])
    result = ti.MCE(mdp, ti.Demonstrations.from_episodes([[0] * 20], [[1] * 20])).train()
    assert 10 < result.weights["feature_0"] < 100
    assert result.details["identified"] is False


def test_a_spent_budget_is_not_called_converged(small):
    result = ti.MCE(*small, max_iterations=2).train()
    assert result.status == "budget_spent"
    assert "did not converge" in result.warnings[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": 0}, "above 0 and at most 1"),
        ({"alpha": "high"}, "alpha"),
        ({"objective": "best"}, "auto, occupancy, likelihood"),
        ({"reward": "tree"}, "linear, mlp"),
        ({"reward": torch.nn.Linear(5, 1)}, "cannot read 3 features"),
        ({"reward": torch.nn.Linear(3, 2)}, r"must return \(N,\)"),
        ({"reward": "mlp", "optimizer": "newton"}, "needs a linear reward"),
        ({"learning_rate": 0.1}, "optimizer=adam"),
        ({"opponent_temperature": 1.0}, "needs an opponent"),
        ({"max_iterations": 2.5}, "whole number"),
        ({"seed": "x"}, "seed"),
    ],
)
def test_bad_settings_are_refused(small, settings, message):
    with pytest.raises(ti.InputError, match=message):
        ti.MCE(*small, **settings)


def test_what_needs_actions_says_so(small):
    mdp, demos = small
    with pytest.raises(ti.InputError, match="features depend on the action"):
        ti.MCE(mdp, demos.without_actions())
    with pytest.raises(ti.InputError, match="likelihood needs actions"):
        ti.MCE(mdp, demos.without_actions(), objective="likelihood")


def corridor(length, discount):
    """Step left or right, each with a slip of 0.2, until the right end."""
    states = np.arange(length - 1)
    transitions = np.zeros((length, 2, length))
    for action, chances in enumerate([(0.8, 0.2), (0.2, 0.8)]):
        transitions[states, action, np.maximum(states - 1, 0)] += chances[0]
        transitions[states, action, states + 1] += chances[1]
    return transitions, discount


@pytest.mark.parametrize("reward", ["linear", "mlp"])
def test_offsets_fillers_and_constant_features_change_nothing(small, reward):
    mdp, demos = small
    constant = np.resize([0.3, 0.1 + 0.2], len(mdp.features.matrix))
    features = np.c_[mdp.features.matrix, constant] * mdp.available.reshape(-1, 1)
    endless = dense(mdp) * (np.arange(12) < 11)
    endless[:, :, 0] += dense(mdp)[:, :, 11]
    models = [
        ti.TabularMDP(endless, 0.9, features=features + offset * (features != 0))
        for offset in (0, 2000)
    ]
    demos = episodes_of(models[0], models[0].features.reward(np.r_[TRUE, 0]), 300, 20)
    plain, shifted = (ti.MCE(model, demos, reward=reward).train() for model in models)
    assert shifted.status == "converged"
    assert_allclose(shifted.policy.probabilities, plain.policy.probabilities, atol=0.03)


def test_a_long_corridor_with_a_weight_a_state_converges():
    mdp = ti.TabularMDP(*corridor(400, 0.9999))
    demos = episodes_of(mdp, np.full(mdp.shape, -2.0), 100, 50)
    result = ti.MCE(mdp, demos).train()
    assert result.status == "converged"
    assert result.log_likelihood > -0.4 * len(demos)


def test_luck_in_the_moves_does_not_spoil_the_default_robust_fit():
    mdp = ti.TabularMDP(*corridor(200, 0.9999), features=np.c_[np.ones(200), np.arange(200) / 200])
    for seed in range(3):
        demos = episodes_of(mdp, mdp.features.reward(np.array([-1.0, -3])), 200, 50, seed)
        best = ti.MCE(mdp, demos).train().log_likelihood
        assert ti.RobustMCE(mdp, demos, reward="linear").train().log_likelihood > 1.2 * best


def test_states_alone_must_show_the_terminal_state():
    mdp = ti.TabularMDP(*corridor(6, 0.9), features=np.ones((6, 1)))
    whole = episodes_of(mdp, np.full(mdp.shape, -2.0), 50, 500)
    episodes = np.split(whole.observations, whole.bounds[1:-1])
    with pytest.raises(ti.InputError, match="give the terminal state a row"):
        ti.MCE(mdp, ti.Demonstrations.from_episodes(episodes))
    assert ti.MCE(mdp, whole.without_actions()).train().status == "converged"


def test_a_fit_that_runs_into_unbounded_values_is_not_called_converged():
    statuses = set()
    for seed in range(60):
        mdp = ti.TabularMDP(*corridor(8, 1), features=np.c_[np.ones(8), np.arange(8) % 2])
        demos = episodes_of(mdp, np.full(mdp.shape, -0.8), 3, 3, seed).without_actions()
        result = ti.MCE(mdp, demos).train()
        statuses.add(result.status)
        if result.status == "converged":
            assert result.feature_gap < 0.02 or not result.details["reachable"]
        else:
            assert "discount below 1" in result.warnings[0]
            assert result.std_errors is None
    assert {"converged"} < statuses
