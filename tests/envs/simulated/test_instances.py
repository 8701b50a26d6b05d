"""An instance is copied with all that was done to it, or else is stepped itself."""

import threading

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers

from torchirl import as_env

GLOBAL = {}


def pendulum():
    return gymnasium.make("Pendulum-v1", max_episode_steps=6)


def edited():
    env = pendulum()
    env.unwrapped.m = 4.0
    return env


def with_closure():
    inner = pendulum()
    return wrappers.TransformReward(inner, lambda _: inner.unwrapped.state[1])


def with_patched_method():
    env = pendulum()
    core = env.unwrapped
    observe = core._get_obs
    core._get_obs = lambda: observe() / 2
    return env


def speed_of_global(_):
    return GLOBAL["env"].unwrapped.state[1]


def with_global():
    GLOBAL["env"] = pendulum()
    GLOBAL["env"].reset(seed=0)
    return wrappers.TransformReward(GLOBAL["env"], speed_of_global)


def with_lock():
    env = pendulum()
    env.unwrapped.lock = threading.Lock()
    return env


def with_own_noise():
    rng = np.random.default_rng(0)
    return wrappers.TransformReward(pendulum(), lambda _: rng.random())


class OneDevice(gymnasium.Wrapper):
    """Every instance drives the same state."""

    def reset(self, **settings):
        GLOBAL["level"] = 0.0
        return super().reset(**settings)

    def step(self, action):
        GLOBAL["level"] += float(action[0])
        seen, _, *rest = super().step(action)
        return seen, GLOBAL["level"], *rest


@pytest.mark.parametrize("can_fork", [True, False])
@pytest.mark.parametrize(
    ("make", "most_copies"),
    [
        (edited, None),
        (with_closure, None),
        (with_patched_method, None),
        (lambda: wrappers.FrameStackObservation(edited(), 3), None),
        (with_global, 1),
        (with_lock, 1),
        (lambda: OneDevice(pendulum()), 1),
    ],
)
def test_training_sees_what_the_instance_would_show(monkeypatch, make, most_copies, can_fork):
    if not can_fork:
        monkeypatch.setattr("torchirl.envs.simulated.adapters.snapshots.CAN_FORK", False)
    env = as_env(mine := make())
    assert env.most_copies == most_copies
    count = most_copies or 3
    actions = np.random.default_rng(1).uniform(-2, 2, (6, count, 1)).astype(np.float32)
    env.reset(count, np.random.default_rng(0))
    steps = [env.step(each) for each in actions]
    mine.reset(seed=int(np.random.default_rng(0).integers(2**31)))
    for step, action in zip(steps, actions[:, 0], strict=True):
        seen, reward, _, truncated, _ = mine.step(action)
        np.testing.assert_array_equal(step.next_observations[0], seen)
        assert (step.rewards[0], step.truncated[0]) == (reward, truncated)


@pytest.mark.parametrize(
    "make", [lambda: wrappers.NormalizeObservation(pendulum()), with_own_noise]
)
def test_state_that_outlasts_episodes_is_not_split_between_copies(make):
    env = as_env(mine := make())
    env.reset(1, np.random.default_rng(0))
    assert (env.most_copies, env._copies) == (1, [mine])


def test_the_users_instance_is_never_closed():
    mine, closed = with_lock(), []
    mine.close = lambda: closed.append(True)
    env = as_env(mine)
    env.reset(1, np.random.default_rng(0))
    env.close()
    assert not closed
