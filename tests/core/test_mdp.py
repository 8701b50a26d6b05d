import numpy as np
import pytest
from scipy import sparse

import torchirl as ti

TWO_STATES = np.array([[[0.5, 0.5], [0, 1]], [[1, 0], [0, 0]]])


def changed(value):
    transitions = TWO_STATES.copy()
    transitions[0, 1, 1] = value
    return transitions


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"transitions": changed(0.9)}, "state 0, action 1 sum to 0.9"),
        ({"transitions": changed(np.nan)}, "state 0, action 1 is nan"),
        ({"transitions": changed(-1)}, "state 0, action 1 is -1"),
        ({"transitions": np.ones((2, 3))}, "shape"),
        ({"discount": 1.5}, "discount must be a number that is at least 0 and at most 1"),
        ({"discount": "high"}, "discount must be a number"),
        ({"discount": 1}, "state 0 cannot reach a terminal state"),
        ({"features": [[1.0], [np.nan]]}, "'feature_0' is nan in state 1"),
        ({"features": np.ones((3, 1))}, "features must have shape"),
        ({"start": [0.5, 0.2]}, "sum to 0.7"),
        ({"states": ["a", "a"]}, "'a' is listed twice"),
    ],
)
def test_bad_models_are_refused_by_name(arguments, message):
    with pytest.raises(ti.InputError, match=message):
        ti.TabularMDP(**{"transitions": TWO_STATES, "discount": 0.9, **arguments})


def test_dense_and_sparse_transitions_give_one_model():
    for transitions in (TWO_STATES, sparse.coo_matrix(TWO_STATES.reshape(4, 2))):
        mdp = ti.TabularMDP(transitions, 0.9)
        assert mdp.available.tolist() == [[True, True], [True, False]]
        assert np.array_equal(mdp.transitions.toarray(), TWO_STATES.reshape(4, 2))


def test_features_that_ignore_the_action_are_kept_by_state():
    by_pair = np.array([[[1.0], [1.0]], [[2.0], [0.0]]])
    assert not ti.TabularMDP(TWO_STATES, 0.9, features=by_pair).features.by_action
    assert ti.TabularMDP(TWO_STATES, 0.9, features=by_pair[::-1]).features.by_action


def test_a_model_too_large_for_memory_is_refused_at_once():
    huge = sparse.coo_array(([1.0], ([0], [0])), shape=(10**12, 10**12))
    with pytest.raises(ti.InputError, match="would need about"):
        ti.TabularMDP(huge, 0.9)


def test_labels_match_across_spellings():
    states = ti.TabularMDP(TWO_STATES, 0.9, states=[10**12, 12]).states
    for spelling in ([12, 5], [12.0, 5.5], ["12", "x"]):
        assert states.find(spelling).tolist() == [1, -1]
