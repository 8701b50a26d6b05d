import numpy as np
import pytest
from numpy.testing import assert_allclose

import torchirl as ti
from tests.oracles import episodes_of, random_model
from torchirl.tabular.visits import count_visits


def chain(discount):
    transitions = np.eye(5, k=1)[:, None, :]
    return ti.TabularMDP(transitions, discount, start=np.eye(5)[0])


@pytest.mark.parametrize("discount", [0.9, 1])
def test_sampled_and_exact_occupancies_agree_on_a_chain(discount):
    mdp = chain(discount)
    sampled = count_visits(mdp, episodes_of(mdp, np.zeros(mdp.shape), episodes=3)).discounted / 3
    assert_allclose(sampled[:, 0], [1, discount, discount**2, discount**3, 0])
    assert_allclose(sampled, ti.Planner(mdp).occupancy(mdp.uniform_policy))


def test_sampled_occupancies_approach_exact_ones():
    mdp, reward = random_model(0), np.zeros((7, 3))
    sampled = count_visits(mdp, episodes_of(mdp, reward, 40_000, 40)).discounted / 40_000
    planner = ti.Planner(mdp)
    assert_allclose(sampled, planner.occupancy(planner.plan(reward).policy), atol=0.01)


def test_a_cut_off_episode_subtracts_its_last_state():
    mdp = chain(0.5)
    for observations in ([0, 1, 2], [0, 1]):
        demos = ti.Demonstrations.from_episodes([observations], [[0, 0]])
        assert_allclose(count_visits(mdp, demos).start, [1, 0, -0.25, 0, 0])


def test_logs_that_omit_the_terminal_state_give_the_same_weights():
    mdp = random_model(3, 0.95)
    whole = episodes_of(mdp, mdp.features.reward(np.array([1.0, -1, 0.5])), 4000, 200)
    cuts = whole.bounds[1:-1]
    bare = ti.Demonstrations.from_episodes(
        np.split(whole.observations, cuts), np.split(whole.actions, cuts)
    )
    fits = [ti.MCE(mdp, demos, objective="occupancy").train() for demos in (whole, bare)]
    assert fits[1].weights == pytest.approx(fits[0].weights, abs=0.05)


def test_impossible_moves_are_counted_and_reported():
    demos = ti.Demonstrations.from_episodes([[0, 2, 3, 3]], [[0, 0, 0]])
    result = ti.MCE(chain(0.9), demos).train()
    assert result.details["impossible_moves"] == 2
    assert any("Mismatch" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        ([0, 9, 2], [0, 0], "episode 0, step 1: the state 9 is not in the model"),
        ([0, 1, 9], [0, 0], "step 1: the next state 9"),
        ([0, 1], [0, 7], "step 1: the action 7"),
        ([3, 4], [0, 0], "step 1: state 4 is terminal"),
        ([[0, 1], [1, 2]], [0, 0], "one state label a step"),
    ],
)
def test_steps_outside_the_model_are_refused(observations, actions, message):
    with pytest.raises(ti.InputError, match=message):
        count_visits(chain(0.9), ti.Demonstrations.from_episodes([observations], [actions]))


def test_an_unavailable_action_is_refused_with_the_choices():
    with pytest.raises(
        ti.InputError, match="action 0 is unavailable in state 5, which offers 1, 2, 3"
    ):
        count_visits(ti.two_danger().env, ti.Demonstrations.from_episodes([[5]], [[0]]))


@pytest.mark.parametrize(
    ("values", "message"), [(np.ones(3), "shape"), (np.full(100, 0.01), r"1/\(1 − discount\)")]
)
def test_a_misshapen_or_normalised_occupancy_is_refused(values, message):
    with pytest.raises(ti.InputError, match=message):
        count_visits(ti.two_danger().env, ti.Occupancy(values))
