import numpy as np
import pytest

import torchirl as ti
from tests.oracles import dense, random_model
from torchirl.envs.tabular.task import TabularTask
from torchirl.tabular.sampling import draw_from_l1_ball


def test_color_grid_moves_as_meant_two_times_in_five():
    task = ti.color_grid(size=5)
    moves = dense(task.env)
    np.testing.assert_allclose(moves[12, 0, [7, 17, 11, 13]], [0.4, 0.2, 0.2, 0.2])
    np.testing.assert_allclose(moves[0, 0, [0, 5, 1]], [0.6, 0.2, 0.2])
    assert (task.env.features.matrix.sum(axis=1) == 1).all()
    assert np.abs(np.unique(task.reward)).sum() <= 1
    assert set(task.expert.probabilities.ravel()) == {0, 1}
    assert not np.array_equal(task.reward, ti.color_grid(size=5, seed=1).reward)


def test_driving_advances_wraps_and_starts_on_the_road():
    task = ti.driving(size=5)
    mdp, moves = task.env, dense(task.env)
    left = mdp.actions.index(["left"])[0]
    np.testing.assert_allclose(moves[12, left, 6:9], [0.8, 0.1, 0.1])
    np.testing.assert_allclose(moves[0, left, 20:22], [0.9, 0.1])
    np.testing.assert_allclose(mdp.start[21:24], 1 / 3)
    assert np.count_nonzero(mdp.features.matrix[:, 2] == -1000) == 5
    assert task.reward[14, 0] == pytest.approx(0.1 * 2 + 0.1 * 4 - 30)


def test_samples_are_split_over_log_n_episodes():
    task = ti.color_grid()
    assert task.demonstrate(samples=1000).lengths.tolist() == [167] * 4 + [166] * 2
    assert task.demonstrate(samples=1).lengths.tolist() == [1]
    assert task.demonstrate(samples=5, episodes=5).lengths.tolist() == [1] * 5


def test_samples_are_exact_in_number_where_episodes_terminate():
    mdp = random_model(0)
    demos = TabularTask(mdp, mdp, mdp, np.zeros(mdp.shape)).demonstrate(samples=500)
    assert len(demos) == 500
    assert np.count_nonzero(~demos.terminated) <= 6 < demos.n_episodes
    assert (dense(mdp)[demos.observations, demos.actions, demos.next_observations] > 0).all()
    assert (mdp.start[demos.observations[demos.bounds[:-1]]] > 0).all()


@pytest.mark.parametrize("size", [{"samples": 4000}, {"episodes": 40, "horizon": 100}])
@pytest.mark.parametrize(("off_policy", "share"), [(False, 1), (True, 1 / 3)])
def test_the_expert_labels_every_state_but_moves_only_on_policy(size, off_policy, share):
    task = ti.driving(noise=0)
    demos = task.demonstrate(off_policy=off_policy, **size)
    assert (task.expert.probabilities[demos.observations, demos.actions] == 1).all()
    pairs = demos.observations * 3 + demos.actions
    followed = task.env.transitions[pairs, demos.next_observations]
    assert followed.mean() == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"samples": 10, "horizon": 5}, "Leave horizon out"),
        ({"samples": 10, "episodes": 11}, "episodes must be"),
        ({"samples": 0}, "samples must be"),
        ({"off_policy": True, "actions": False}, "Keep the actions"),
    ],
)
def test_settings_that_conflict_are_refused(settings, message):
    with pytest.raises(ti.InputError, match=message):
        ti.color_grid(size=3).demonstrate(**settings)


def test_draws_fill_the_l1_ball_evenly():
    points = draw_from_l1_ball(20_000, 3, np.random.default_rng(0))
    norms = np.abs(points).sum(axis=1)
    assert norms.max() <= 1
    assert (norms < 0.5).mean() == pytest.approx(1 / 8, abs=0.01)
    assert (points > 0).all(axis=1).mean() == pytest.approx(1 / 8, abs=0.01)
