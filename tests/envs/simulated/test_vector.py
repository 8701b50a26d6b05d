import copy

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector as wrappers

import torchirl as ti
from torchirl.rl.episodes import RandomPolicy, run_episodes


class Walk(gymnasium.Env):
    """Steps of 1 or 2 from 0. It terminates at 6 or more, and is truncated after 4 steps."""

    observation_space = spaces.Dict(place=spaces.Box(0, 9, (1,)), time=spaces.Discrete(5))
    action_space = spaces.Discrete(2, start=1)

    def reset(self, *, seed=None, options=None):
        self.place = self.time = 0
        return self.observe(), {}

    def step(self, action):
        self.place, self.time = self.place + action, self.time + 1
        return self.observe(), float(action), self.place >= 6, self.time == 4, {}

    def observe(self):
        return {"place": np.array([self.place], np.float32), "time": self.time}


class StableBaselinesLike:
    """Follows the conventions of Stable-Baselines3's `VecEnv`."""

    num_envs, observation_space, action_space = 3, Walk.observation_space, Walk.action_space

    def __init__(self):
        self.walks = [Walk() for _ in range(3)]

    def seed(self, seed):
        pass

    def reset(self):
        for walk in self.walks:
            walk.reset()
        return self.observe()

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        dones, infos = [], []
        for walk, action in zip(self.walks, self.actions, strict=True):
            seen, _, terminated, truncated, _ = walk.step(action)
            dones.append(terminated or truncated)
            infos.append({"TimeLimit.truncated": truncated and not terminated})
            if dones[-1]:
                infos[-1]["terminal_observation"] = seen
                walk.reset()
        return self.observe(), self.actions.astype(np.float32), np.array(dones), infos

    def observe(self):
        return {key: np.array([w.observe()[key] for w in self.walks]) for key in ("place", "time")}


def walks(mode, kind=SyncVectorEnv, **settings):
    return lambda: kind([Walk] * 3, autoreset_mode=mode, **settings)


SOURCES = [
    *(walks(mode, copy=False) for mode in AutoresetMode),
    *(walks(mode, AsyncVectorEnv) for mode in AutoresetMode),
    lambda: wrappers.DictInfoToList(walks(AutoresetMode.SAME_STEP)()),
    lambda: wrappers.ClipReward(walks(AutoresetMode.NEXT_STEP)(), 0, 9),
    StableBaselinesLike,
]


@pytest.mark.parametrize("make", SOURCES)
def test_vector_environments_step_as_single_ones_do(make):
    vector, singles = ti.as_env(make()), ti.as_env(Walk)
    assert vector.most_copies == 3
    assert copy.copy(vector) is vector
    rng = np.random.default_rng(0)
    np.testing.assert_array_equal(vector.reset(3, rng), singles.reset(3, rng))
    all_actions = rng.integers(1, 3, (30, 3))
    np.testing.assert_equal(*([env.step(a) for a in all_actions] for env in (vector, singles)))
    with pytest.raises(ti.InputError, match="exactly 3"):
        vector.reset(2, rng)


@pytest.mark.parametrize("make", [*SOURCES[:3], StableBaselinesLike])
def test_any_number_of_episodes_and_a_time_limit(make):
    env = ti.as_env(make, time_limit=2)
    policy, rng = RandomPolicy(env.action_space), np.random.default_rng(0)
    shown = run_episodes(env, policy, 7, rng, sample=True, record=True).demonstrations
    assert shown.observations["time"].tolist() == [0, 1] * 7
    assert shown.final_observations["time"].tolist() == [2] * 7


def test_a_reset_that_takes_a_step_is_never_a_transition():
    env = ti.as_env(gymnasium.make_vec("CartPole-v1", 3))
    rng = np.random.default_rng(0)
    seen, endings = env.reset(env.most_copies or 3, rng), 0
    for actions in rng.integers(2, size=(80, len(seen))):
        step = env.step(actions)
        moved = step.next_observations[:, 0] - seen[:, 0]
        np.testing.assert_allclose(moved, 0.02 * seen[:, 1], atol=1e-6)
        seen, endings = step.observations, endings + step.terminated.sum()
    assert endings > 3


def test_a_wrapper_that_refuses_partial_resets_keeps_its_statistics():
    mine = wrappers.NormalizeObservation(gymnasium.make_vec("Pendulum-v1", 2))
    task = ti.gym_task(mine, time_limit=10, test_episodes=2)
    assert task.evaluate(RandomPolicy(task.env.action_space)).policy_return < 0
    assert mine.obs_rms.count > 40
