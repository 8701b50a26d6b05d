"""Terminal states have features and values, and a dead end is no goal."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import torchirl as ti
from scripts.benchmark.logs import wear_model
from tests.oracles import dense, episodes_of, random_model
from torchirl.experiment.demo_sources import hold_out

WEIGHTS = np.array([-0.5, 2.0, -3.0])


def cliff(discount=0.9):
    """A slippery corridor between a hole and a goal."""
    inner, transitions = np.arange(1, 6), np.zeros((7, 2, 7))
    for action, left in enumerate([0.8, 0.2]):
        transitions[inner, action, inner - 1], transitions[inner, action, inner + 1] = (
            left,
            1 - left,
        )
    features = np.zeros((7, 3))
    features[inner, 0], features[6, 1], features[0, 2] = inner == 3, 1, 1
    mdp = ti.TabularMDP(transitions, discount, features=features)
    return ti.TabularTask(mdp, mdp, mdp, mdp.features.reward(WEIGHTS))


@pytest.mark.parametrize("objective", ["likelihood", "occupancy"])
@pytest.mark.parametrize("source", ["exact", "choices alone", "episodes", "no last states"])
def test_the_weights_of_endings_are_recovered(objective, source):
    task = cliff()
    episodes = task.demonstrate(episodes=20_000)
    demos = {
        "exact": task.expert_occupancy(),
        "choices alone": ti.Occupancy(ti.Planner(task.env).occupancy(task.expert.probabilities)),
        "episodes": episodes,
        "no last states": replace(episodes, has_final=~episodes.has_final, terminated=None),
    }[source]
    result = ti.MCE(task.env, demos, objective=objective).train()
    tolerance = 0.3 if isinstance(demos, ti.Demonstrations) else 1e-4
    assert_allclose(list(result.weights.values()), WEIGHTS, atol=tolerance)
    assert (result.details["terminal_states"], result.discount) == ("0, 6", 0.9)


def test_states_alone_show_the_endings_too():
    task = cliff()
    result = ti.MCE(task.env, task.expert_occupancy(actions=False)).train()
    assert_allclose(list(result.weights.values()), WEIGHTS, atol=1e-3)
    with pytest.raises(ti.InputError, match="no visits to the terminal states"):
        ti.MCE(
            task.env, ti.Occupancy(task.expert_occupancy(actions=False).values * ~task.env.terminal)
        )


@pytest.mark.parametrize("trainer", [ti.LPAL, ti.ROILP, ti.ROILC, ti.MCE, ti.RobustMCE])
@pytest.mark.parametrize("is_slippery", [True, False])
def test_a_goal_differs_from_a_hole(trainer, is_slippery):
    task = ti.toy_text("FrozenLake-v1", {"is_slippery": is_slippery})
    assert task.evaluate(trainer(task.env, task.demonstrate()).train().policy).score > 0.9


def test_one_episode_of_states_in_a_model_full_of_ties():
    task = ti.toy_text("Taxi-v4")
    result = ti.MCE(task.env, task.demonstrate(episodes=1, actions=False)).train()
    assert result.status == "converged"


def roads(*closed):
    """From 0 by 1, or by 2 and 3, to 4."""
    transitions = np.zeros((5, 2, 5))
    for road in {(0, 0, 1), (0, 1, 2), (1, 0, 4), (2, 0, 3), (3, 0, 4)} - set(closed):
        transitions[road] = 1
    return ti.TabularMDP(transitions, 1, features=np.c_[[1, 1, 1, 1, 0]], start=np.eye(5)[0])


def test_a_dead_end_is_avoided():
    mdp = roads()
    fit = ti.MCE(mdp, episodes_of(mdp, mdp.features.reward(np.array([-1.0])), 500)).train()
    closed = ti.RL(roads((1, 0, 4)), reward=fit.reward).train()
    assert closed.policy.probabilities[0, 0] < 1e-9
    assert closed.details["dead_ends"] == "1"
    named = ti.RL(roads((1, 0, 4)), reward=fit.reward, endings=[1, 4]).train()
    assert named.policy.probabilities[0, 0] > 0.5


def test_a_mistyped_next_state_is_refused_where_the_log_goes_on():
    transitions, features = wear_model(6)
    mdp = ti.TabularMDP(transitions, 0.9, features=features)
    demos = episodes_of(mdp, mdp.features.reward(np.array([3.0, 1])), 100, 30)
    mistyped = np.pad(transitions, [(0, 1), (0, 0), (0, 1)])
    mistyped[5, 0] = np.eye(7)[6]
    model = ti.TabularMDP(mistyped, 0.9, features=np.pad(features, [(0, 1), (0, 0), (0, 0)]))
    with pytest.raises(ti.InputError, match=r"state 5, action 0 leads to state 6.*go on elsewhere"):
        ti.MCE(model, demos)


def test_a_flag_that_the_model_contradicts_is_refused():
    mdp = random_model(0, terminals=0)
    demos = episodes_of(mdp, np.zeros(mdp.shape))
    with pytest.raises(ti.InputError, match="marked as terminated"):
        ti.MCE(mdp, replace(demos, terminated=np.ones(demos.n_episodes, dtype=bool)))


def test_pieces_of_one_episode_are_one_cluster_and_are_held_out_together():
    mdp = random_model(0, 0.9, states=12, terminals=0, by_action=True)
    whole = episodes_of(mdp, mdp.features.reward(WEIGHTS / 3), 40, 10)
    halves = np.arange(0, len(whole) + 1, 5)
    pieces = ti.Demonstrations(
        whole.observations,
        whole.actions,
        halves,
        whole.next_observations[halves[1:] - 1],
        np.ones(80, dtype=bool),
        clusters=np.arange(80) // 2,
    )
    errors = [ti.MCE(mdp, demos, cluster=True).train().std_errors for demos in (whole, pieces)]
    assert errors[1] == pytest.approx(errors[0])
    kept, held_out = hold_out(pieces, 0.25, seed=0)
    assert held_out.n_episodes == 20
    assert not set(kept.clusters) & set(held_out.clusters)


def test_accuracy_splits_ties():
    mdp = ti.TabularMDP(dense(random_model(0, terminals=0))[:, :1].repeat(4, axis=1), 0.9)
    uniform = ti.TabularPolicy(mdp.uniform_policy, mdp.states, mdp.actions)
    demos = ti.Demonstrations.from_episodes([[0, 1, 2]], [[3, 3, 2]])
    assert ti.choice_scores(mdp, uniform, demos)["accuracy"] == 0.25


def test_an_optimiser_that_stalls_says_so():
    task = cliff()
    trainer = ti.MCE(task.env, task.demonstrate(), optimizer="lbfgs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("torchirl.tabular.optimisers._move", lambda *_: None)
        result = trainer.train()
    assert result.status == "stalled"
    assert "did not converge" in result.warnings[0]
