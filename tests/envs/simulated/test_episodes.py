import numpy as np
import pytest

from torchirl.core.env import ArrayEnv
from torchirl.core.spaces import Box, Discrete
from torchirl.envs.simulated import CartPole
from torchirl.rl.episodes import RandomPolicy, run_episodes

COIN = RandomPolicy(CartPole.action_space)


class Countdown(ArrayEnv):
    """Starts at 1 or 9, and ends at 0 or after five steps."""

    time_limit = 5

    def draw_starts(self, count, rng):
        return rng.choice([1, 9], count)

    def advance(self, states, actions, rng):
        return states - 1, np.full(len(states), 2.0), states == 1


def test_every_episode_is_recorded_whole_and_short_ones_are_not_favoured():
    episodes = run_episodes(Countdown(), COIN, 1000, np.random.default_rng(0), record=True)
    shown, short = episodes.demonstrations, episodes.lengths == 1
    assert short.mean() == pytest.approx(0.5, abs=0.04)
    np.testing.assert_array_equal(episodes.returns, np.where(short, 2, 10))
    np.testing.assert_array_equal(shown.terminated, short)
    np.testing.assert_array_equal(shown.final_observations, np.where(short, 0, 4))
    np.testing.assert_array_equal(shown.next_observations, shown.observations - 1)


def test_starts_do_not_depend_on_the_policy():
    mode, sampled = (
        run_episodes(CartPole(), COIN, 300, np.random.default_rng(0), sample=sample, record=True)
        for sample in (False, True)
    )
    starts = [
        run.demonstrations.observations[run.demonstrations.times == 0] for run in (mode, sampled)
    ]
    np.testing.assert_array_equal(*starts)
    assert len(np.unique(starts[0], axis=0)) == 300
    assert mode.lengths.mean() < 10 < 20 < sampled.lengths.mean()


def test_the_running_environment_is_left_alone():
    env = CartPole()
    env.reset(3, np.random.default_rng(0))
    before = env.state_dict()
    assert run_episodes(env, COIN, 5, np.random.default_rng(1)).demonstrations is None
    np.testing.assert_equal(env.state_dict(), before)


def test_random_actions_fill_their_space():
    rng, observations = np.random.default_rng(0), np.zeros(2000)
    choices = RandomPolicy(Discrete(np.array([2, 3]), np.array([0, -1]))).act(observations, rng)
    assert [set(column) for column in choices.T] == [{0, 1}, {-1, 0, 1}]
    box = Box(np.array([0, -np.inf, 5, -np.inf]), np.array([10, np.inf, np.inf, -5]))
    actions = RandomPolicy(box).act(observations, rng)
    np.testing.assert_allclose(actions.min(axis=0), [0, -1, 5, -7], atol=0.05)
    np.testing.assert_allclose(actions.max(axis=0), [10, 1, 7, -5], atol=0.05)
