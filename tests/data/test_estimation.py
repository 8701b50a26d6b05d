import numpy as np
import polars as pl
import pytest

import torchirl as ti
from torchirl.core.errors import InputError
from torchirl.data.demos import load_demos
from torchirl.data.models import load_model


def estimated(states, actions, ended=False, **tables):
    episode = {"observations": states, "actions": actions, "terminated": [ended] * len(actions)}
    return load_model(discount=0.9, demos=load_demos([episode]), **tables)


def test_the_prior_keeps_wear_in_place_and_lets_a_repair_reset():
    states, actions = [0, 1, 2, 0, 1, 2, 3, 0, 1, 2, 3, 4], list("kkrkkkrkkkk")
    mdp = estimated(states, actions, features=pl.DataFrame({"state": range(5), "wear": range(5)}))
    assert mdp.available.all()
    assert mdp.details() == {"unseen_pairs": 4, "shunned_pairs": 0}
    keep, reset = (mdp.transitions[action::2].toarray() for action in (0, 1))
    np.testing.assert_allclose(keep, np.eye(5)[[1, 2, 3, 4, 4]], atol=1e-12)
    np.testing.assert_allclose(reset, np.eye(5)[[0] * 5])


def test_a_pair_that_the_log_avoids_is_left_out_unless_outcomes_do_not_matter():
    demos = load_demos([([0, 1, 2, 1, 0] * 4 + [1], list("rrlll") * 3 + list("rrllr"))])
    assert load_model(discount=0.9, demos=demos).available[2].tolist() == [True, False]
    assert load_model(discount=0, demos=demos).available.all()


def test_an_estimated_model_stays_sparse():
    demos = ti.random_mdp(3000).demonstrate(episodes=300)
    mdp = load_model(discount=0.9, demos=demos)
    assert mdp.transitions.nnz < 20 * mdp.available.size


def test_a_log_whose_states_do_not_recur_is_refused():
    with pytest.raises(InputError, match=r"occur only once.*fewer bins"):
        estimated(np.arange(101) * 1234, ["keep"] * 100)


def test_held_out_episodes_give_labels_but_no_moves():
    shown, held_out = load_demos([([0, 1, 0], [0, 0])]), load_demos([([0, 2, 0], [0, 1])])
    mdp = load_model(discount=0.9, demos=shown, held_out=held_out)
    assert mdp.shape == (3, 2)
    assert not mdp.transitions[:, [2]].nnz
    policy = ti.TabularPolicy(mdp.uniform_policy, mdp.states, mdp.actions)
    assert np.isfinite(ti.choice_scores(mdp, policy, held_out)["log_likelihood"])


def test_a_terminated_flag_ends_the_episode_wherever_it_stands():
    assert estimated([3, 4], ["a"]).terminal.tolist() == [False, False]
    assert estimated([3, 4], ["a"], ended=True).terminal.tolist() == [False, True]
    for states in ([3, 4], [3, 4, 4], [3, 4, 3]):
        mdp = estimated(states, ["a", "a"], ended=True)
        assert mdp.states.values.tolist() == [3, 4, -1]
        assert mdp.terminal.tolist() == [False, False, True]
        assert mdp.transitions[[1]].toarray().argmax() == 2


def stopping(episodes, **columns):
    rows = [
        (episode, state, action)
        for episode in range(episodes)
        for state, action in [(0, "wait"), (1, "wait"), (episode % 2, "stop")]
    ]
    log = pl.DataFrame(rows, ["episode", "state", "action"], orient="row").with_columns(**columns)
    return load_model(discount=0.9, demos=load_demos(log))


def test_an_action_that_is_always_last_ends_the_episode():
    with pytest.warns(UserWarning, match="'stop' is taken 10 times.*taken to end the episode"):
        inferred = stopping(10)
    recorded = stopping(10, terminated=pl.col("action") == "stop")
    assert inferred.terminal.tolist() == [False, False, True]
    np.testing.assert_array_equal(inferred.transitions.toarray(), recorded.transitions.toarray())


@pytest.mark.parametrize(("episodes", "columns"), [(2, {}), (10, {"terminated": 0})])
def test_an_ending_that_is_doubtful_or_denied_is_refused(episodes, columns):
    with pytest.raises(InputError, match=r"outcome is unknown.*'terminated' column"):
        stopping(episodes, **columns)


def test_a_rare_last_action_may_be_recorded_as_cut_off():
    assert not stopping(2, terminated=0).terminal.any()


def test_features_may_cover_more_states_than_the_log():
    mdp = estimated([3, 4], ["a"], features=pl.DataFrame({"state": [2, 3, 4], "x": [7, 8, 9]}))
    assert mdp.features.dense().tolist() == [[8], [9]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([[1, 2]], "cannot be estimated"),
        (([1, 2], [0, 0]), "cannot be estimated"),
        ([(np.zeros((3, 2)), [0, 0])], "one label for each state"),
    ],
)
def test_logs_that_give_no_model(source, message):
    with pytest.raises(InputError, match=message):
        load_model(discount=0.9, demos=load_demos(source))


def test_scattered_moves_do_not_count_a_state_twice():
    states = np.random.default_rng(0).permutation(100)
    log = load_demos(pl.DataFrame({"state": states, "action": 0, "next_state": states + 1}))
    with pytest.raises(InputError, match="occur only once"):
        load_model(discount=0.9, demos=log)
    assert load_model(discount=0, demos=log).n_states == 101  # No choice depends on its outcome.


def test_features_by_pair_say_which_actions_a_state_has():
    rows = {"state": [0, 0, 1, 2], "action": ["a", "b", "a", None], "x": [1, 2, 3, 4]}
    mdp = estimated([0, 1, 0, 2], list("aab"), features=pl.DataFrame(rows))
    assert mdp.available.tolist() == [[True, True], [True, False], [False, False]]
    with pytest.raises(InputError, match="no row for state 1, action 'b'"):
        estimated([0, 1, 0, 2], list("abb"), features=pl.DataFrame(rows))


def test_endings_that_differ_must_be_named_by_the_log():
    features = pl.DataFrame({"state": [0, 1, 2, 3], "step": [1, 1, 0, 0], "goal": [0, 0, 0, 1]})
    with pytest.raises(InputError, match=r"'goal', nor where its episodes end"):
        estimated([0, 1], list("aa"), ended=True, features=features)
    assert estimated([0, 1, 3], list("aa"), ended=True, features=features).terminal[-1]
    assert estimated([0, 1], list("aa"), ended=True, features=features.drop("goal")).terminal[-1]


def test_an_ending_that_only_a_held_out_episode_shows_is_terminal():
    shown, held_out = (ti.Demonstrations.from_episodes([[0, end]], [[0]], [True]) for end in (1, 2))
    mdp = load_model(discount=0.9, demos=shown, held_out=held_out)
    assert mdp.terminal.tolist() == [False, True, True]


def test_a_held_out_choice_of_a_shunned_pair_is_unlikely_but_not_impossible():
    shown = load_demos([([0, 1, 2, 1, 0] * 4 + [1], list("rrlll") * 3 + list("rrllr"))])
    mdp = load_model(discount=0.9, demos=shown)
    policy = ti.TabularPolicy(mdp.uniform_policy, mdp.states, mdp.actions)
    scores = ti.choice_scores(mdp, policy, load_demos([([2, 2], ["r"])]), shown)
    assert scores["log_likelihood"] == pytest.approx(np.log(0.5 / 5))
