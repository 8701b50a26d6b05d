"""Fits from a log alone."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import torchirl as ti
from scripts.benchmark.logs import bus, estimated, exogenous, true_weights, wear_model


def weights_of(result):
    return np.array(list(result.weights.values()))


@pytest.mark.parametrize("seed", range(3))
def test_a_random_models_log_gives_its_weights_and_its_policy(seed):
    task = ti.random_mdp(60, seed=seed)
    demos = task.demonstrate(episodes=400, seed=seed)
    result = ti.MCE(estimated(task, demos), demos).train()
    assert np.linalg.norm(weights_of(result) - true_weights(task)) < 0.3
    assert task.evaluate(result.policy).score > 0.93


def test_a_grids_log_gives_its_weights_although_most_pairs_are_untried():
    task = ti.two_danger()
    demos = task.demonstrate(horizon=40)
    result = ti.MCE(estimated(task, demos), demos).train()
    assert_allclose(weights_of(result), [-1, -5, -1], rtol=0.25)


def test_rusts_log_alone_is_within_a_standard_error_of_the_paper(real_data):
    folder = real_data / "rust_bus"
    demos = ti.load_demos(folder / "decisions.csv", columns={"episode": "bus"})
    model = ti.load_model(features=folder / "features.csv", discount=0.9999, demos=demos)
    assert (abs(weights_of(ti.MCE(model, demos).train()) - [10.075, 2.293]) < [1.582, 0.639]).all()


@pytest.mark.parametrize("cluster", [False, True])
def test_standard_errors_carry_the_noise_of_the_transitions(cluster):
    task = ti.random_mdp(12, 3, features=2)
    logs = (task.demonstrate(episodes=200, horizon=20, seed=seed) for seed in range(60))
    results = [ti.MCE(estimated(task, log), log, cluster=cluster).train() for log in logs]
    claimed = np.mean([list(result.std_errors.values()) for result in results], axis=0)
    assert_allclose(claimed, np.std([weights_of(result) for result in results], axis=0), rtol=0.3)


def test_a_weight_that_only_noise_identifies_gets_no_error():
    task = exogenous()
    demos = task.demonstrate(episodes=250, horizon=20)
    result = ti.MCE(estimated(task, demos), demos).train()
    assert [error is None for error in result.std_errors.values()] == [False, False, True]
    assert "no standard errors for feature_2" in result.warnings[0]


def test_the_occupancy_objective_declines_errors_for_an_estimated_model():
    task = bus()
    demos = task.demonstrate(episodes=50, horizon=100)
    result = ti.MCE(estimated(task, demos), demos, objective="occupancy").train()
    assert result.std_errors is None
    assert "objective=likelihood" in result.warnings[-1]


def stopping_log():
    """Replacing the engine ends the episode. The log leaves the state as it was."""
    transitions, features = wear_model(6)
    transitions = np.pad(transitions, [(0, 1), (0, 0), (0, 1)])
    transitions[:6, 1] = np.eye(7)[6]
    features = np.pad(features, [(0, 1), (0, 0), (0, 0)])
    mdp = ti.TabularMDP(transitions, 0.9, features=features, start=np.eye(7)[0])
    task = ti.TabularTask(mdp, mdp, mdp, mdp.features.reward(np.array([2.0, 1.5])))
    demos = task.demonstrate(episodes=3000)
    log = {"episode": demos.episode_of_step, "state": demos.observations, "action": demos.actions}
    return task, demos, pl.DataFrame(log | {"next_state": demos.next_observations})


@pytest.mark.parametrize("layout", ["flag in place", "final state", "scattered", "rows only"])
@pytest.mark.filterwarnings("ignore:.*taken to end the episode")
def test_endings_are_found_however_the_log_shows_them(layout):
    task, demos, log = stopping_log()
    stops = pl.col("action") == 1
    in_place = pl.when(stops).then("state").otherwise("next_state")
    log = {
        "flag in place": log.with_columns(terminated=stops, next_state=in_place),
        "final state": log,
        "scattered": log.drop("episode"),
        "rows only": log.drop("next_state"),
    }[layout]
    read = ti.load_demos(log)
    result = ti.MCE(estimated(task, read), read).train()
    assert_allclose(weights_of(result), weights_of(ti.MCE(task.env, demos).train()), rtol=0.05)


def network(size, seed, slip=0.0):
    """Each link leads to a few others, and an action is named after the link that it aims for."""
    rng, transitions = np.random.default_rng(seed), np.zeros((size, size, size))
    for link in range(size - 1):
        ahead = np.unique(np.minimum(link + rng.choice(5, 3, replace=False) + 1, size - 1))
        transitions[link][np.ix_(ahead, ahead)] = slip / len(ahead)
        transitions[link, ahead, ahead] += 1 - slip
    lengths = np.append(rng.uniform(0.5, 2, size - 1), 0)[:, None]
    mdp = ti.TabularMDP(transitions, 1, features=lengths, start=np.eye(size)[0])
    return ti.TabularTask(mdp, mdp, mdp, mdp.features.reward(np.array([-1.0])))


@pytest.mark.parametrize(("size", "trips", "slip"), [(8, 2000, 0), (40, 300, 0), (20, 2000, 0.1)])
def test_trips_give_a_network_no_shortcuts(size, trips, slip):
    task = network(size, 0, slip)
    demos = task.demonstrate(episodes=trips)
    known, guessed = (ti.MCE(mdp, demos).train() for mdp in (task.env, estimated(task, demos)))
    assert_allclose(weights_of(guessed), weights_of(known), rtol=0.1)


def test_a_what_if_says_that_it_cannot_take_shunned_pairs():
    task = network(8, 0)
    demos = task.demonstrate(episodes=200)
    mdp = estimated(task, demos)
    result = ti.RL(mdp, reward=ti.MCE(mdp, demos).train().reward).train()
    assert "shunned pairs" in result.warnings[0]


@pytest.mark.parametrize("trainer", [ti.LPAL, ti.TabularGAIL, ti.ROILP])
def test_occupancies_are_matched_from_where_the_log_starts(trainer):
    task = network(12, 1)
    demos, mdp = task.demonstrate(episodes=500), task.env
    assumed = ti.TabularMDP(mdp.transitions, 1, features=mdp.features.matrix)
    given, found = (trainer(model, demos).train() for model in (mdp, assumed))
    assert_allclose(found.policy.probabilities, given.policy.probabilities, atol=1e-6)


def test_every_step_of_a_few_long_episodes_counts_without_actions():
    task = ti.random_mdp(30, 3, features=3, discount=0.9)
    demos = task.demonstrate(episodes=2, horizon=10_000, actions=False)
    assert_allclose(weights_of(ti.MCE(task.env, demos).train()), true_weights(task), rtol=0.15)
