"""Terminal states have features and values, and a dead end is no goal."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import torchirl as ti
from scripts.benchmark.logs import wear_model
from tests.oracles import dense, episodes_of, random_model
from torchirl.data.models import load_rewards
from torchirl.experiment.demo_sources import hold_out
from torchirl.experiment.migrations import migrate_reward
from torchirl.experiment.saved import save_result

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


@pytest.mark.parametrize("trainer", [ti.MCE, ti.RobustMCE])
@pytest.mark.parametrize(
    ("name", "kwargs"),
    [("FrozenLake-v1", {"map_name": "8x8"}), ("CliffWalking-v1", {}), ("Taxi-v4", {})],
)
def test_gymnasiums_other_tables_are_solved(trainer, name, kwargs):
    task = ti.toy_text(name, kwargs)
    assert task.evaluate(trainer(task.env, task.demonstrate()).train().policy).score > 0.95


def test_one_episode_of_states_in_a_model_full_of_ties():
    task = ti.toy_text("Taxi-v4")
    result = ti.MCE(task.env, task.demonstrate(episodes=1, actions=False)).train()
    assert result.status == "converged"


def roads(*closed, spur=False):
    """From 0 by 1, or by 2 and 3, to 4. The spur leads from 2 to 5."""
    size = 5 + spur
    transitions = np.zeros((size, 2, size))
    for road in {(0, 0, 1), (0, 1, 2), (1, 0, 4), (2, 0, 3), (3, 0, 4)} - set(closed):
        transitions[road] = 1
    transitions[2, 1, -1] = spur
    lengths = np.c_[np.arange(size) != 4].astype(float)
    return ti.TabularMDP(transitions, 1, features=lengths, start=np.eye(size)[0])


def route_fit():
    mdp = roads()
    return ti.MCE(mdp, episodes_of(mdp, mdp.features.reward(np.array([-1.0])), 500)).train()


def test_a_dead_end_is_avoided():
    fit = route_fit()
    closed = ti.RL(roads((1, 0, 4)), reward=fit.reward).train()
    assert closed.policy.probabilities[0, 0] < 1e-9
    assert closed.details["dead_ends"] == "1"
    named = ti.RL(roads((1, 0, 4)), reward=fit.reward, endings=[1, 4]).train()
    assert named.policy.probabilities[0, 0] > 0.5


def test_a_reward_of_format_1_avoids_dead_ends_too():
    fit = route_fit()
    tree = migrate_reward(
        {"kind": "TabularReward", **fit.reward.to_tree()}, 1, None, fit.policy.to_tree()
    )
    closed = ti.RL(roads((1, 0, 4)), reward=ti.TabularReward.from_tree(tree)).train()
    assert closed.details["dead_ends"] == "1"


def test_a_new_state_without_actions_must_be_called_an_ending_or_not():
    reward = route_fit().reward
    with pytest.raises(ti.InputError, match=r"states 5 .* endings or dead ends"):
        ti.RL(roads(spur=True), reward=reward)
    assert (
        ti.RL(roads(spur=True), reward=reward, endings=[4]).train().policy.probabilities[2, 1]
        < 1e-9
    )


def test_a_goal_that_moves_stays_a_goal():
    task = cliff()
    reward = ti.MCE(task.env, task.expert_occupancy()).train().reward
    transitions, features = dense(task.env), task.env.features.dense().copy()
    transitions[5], features[5] = 0, features[6]
    moved = ti.TabularMDP(transitions, 0.9, features=features)
    result = ti.RL(moved, reward=reward).train()
    expected = ti.Planner(moved).plan(moved.features.reward(WEIGHTS)).policy
    assert "dead_ends" not in result.details
    assert_allclose(result.policy.probabilities, expected, atol=1e-3)


@pytest.mark.parametrize("actions", [[3, 7], ["left", "right"]])
def test_the_table_of_rewards_lists_the_endings_and_reads_back(tmp_path, actions):
    task = cliff()
    mdp = ti.TabularMDP(
        task.env.transitions, 0.9, features=task.env.features.matrix, actions=actions
    )
    result = ti.MCE(mdp, task.expert_occupancy()).train()
    save_result(tmp_path, result, mdp.available)
    endings = pl.read_csv(tmp_path / "reward.csv").filter(pl.col("action").is_null())
    assert endings["state"].to_list() == [0, 6]
    assert_allclose(load_rewards(tmp_path / "reward.csv", mdp), task.reward, atol=1e-3)
    assert pl.read_csv(tmp_path / "policy.csv").height == 10


def test_a_flagged_episode_may_end_in_a_loop_unless_that_would_earn_entropy():
    task = cliff()
    demos, features = task.demonstrate(episodes=200), task.env.features.dense()[:, :1]
    looped = dense(task.env)
    looped[[0, 6], 0, [0, 6]] = 1
    ending, looping = (ti.TabularMDP(x, 0.9, features=features) for x in (dense(task.env), looped))
    assert ti.MCE(looping, demos).train().weights == pytest.approx(
        ti.MCE(ending, demos).train().weights
    )
    looped[[0, 6], 1, [0, 6]] = 1
    with pytest.raises(ti.InputError, match="not even a loop"):
        ti.MCE(ti.TabularMDP(looped, 0.9, features=features), demos)


def test_a_mistyped_next_state_is_refused_where_the_log_goes_on():
    transitions, features = wear_model(6)
    mdp = ti.TabularMDP(transitions, 0.9, features=features)
    demos = episodes_of(mdp, mdp.features.reward(np.array([3.0, 1])), 100, 30)
    mistyped = np.pad(transitions, [(0, 1), (0, 0), (0, 1)])
    mistyped[5, 0] = np.eye(7)[6]
    model = ti.TabularMDP(mistyped, 0.9, features=np.pad(features, [(0, 1), (0, 0), (0, 0)]))
    with pytest.raises(ti.InputError, match=r"state 5, action 0 leads to state 6.*go on elsewhere"):
        ti.MCE(model, demos)


@pytest.mark.parametrize("has_final", [True, False])
def test_a_step_past_the_last_state_is_refused_although_every_move_is_possible(has_final):
    transitions, features = wear_model(6)
    mdp = ti.TabularMDP(transitions, 0.9, features=features)
    demos = episodes_of(mdp, mdp.features.reward(np.array([4.0, 1])), 100, 30)
    demos = replace(demos, has_final=demos.has_final & has_final)
    mistyped = np.pad(transitions, [(0, 1), (0, 0), (0, 1)])
    mistyped[5, 0, 5:] = 0.4, 0.6
    features = np.pad(features, [(0, 1), (0, 0), (0, 0)])
    with pytest.raises(ti.InputError, match=r"state 5, action 0 can lead to state 6.*they go on"):
        ti.MCE(ti.TabularMDP(mistyped, 0.9, features=features), demos)
    features[6] = 1
    ti.MCE(ti.TabularMDP(mistyped, 0.9, features=features), demos)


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
