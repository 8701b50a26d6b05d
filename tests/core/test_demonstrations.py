import numpy as np
import pytest

import torchirl as ti


def test_episodes_with_and_without_a_final_observation_never_shift():
    demos = ti.Demonstrations.from_episodes([[0, 1, 2], [5, 6]], [[10, 11], [15, 16]])
    assert (demos.observations + 10).tolist() == demos.actions.tolist()
    assert demos.has_next.tolist() == [True, True, True, False]
    assert demos.next_observations[demos.has_next].tolist() == [1, 2, 6]
    states_only = demos.without_actions()
    assert states_only.observations.tolist() == [0, 1, 5]
    assert states_only.next_observations.tolist() == [1, 2, 6]


def test_subsampling_keeps_true_transitions_and_endings():
    episodes = [np.arange(length + 1) + 100 * length for length in (30, 50, 3)]
    demos = ti.Demonstrations.from_episodes(episodes, terminated=[True] * 3).subsampled(10)
    assert len(demos) == 3 + 5 + 1
    assert np.array_equal(demos.next_observations, demos.observations + 1)
    ends = np.isin(demos.next_observations, [episode[-1] for episode in episodes])
    assert np.array_equal(demos.terminated, ends)


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        ([np.ones((2, 2)), [[1, 1], [1, np.nan]]], [[0, 0]] * 2, "episode 1, step 1: column 1"),
        ([np.ones((2, 2)), np.ones((2, 3))], [[0, 0]] * 2, "episode 1: its observations"),
        ([np.ones((5, 2))], [[0, 0]], "5 observations do not fit 2 actions"),
        ([], None, "no steps"),
    ],
)
def test_bad_episodes_are_refused_by_place(observations, actions, message):
    with pytest.raises(ti.InputError, match=message):
        ti.Demonstrations.from_episodes(observations, actions)
