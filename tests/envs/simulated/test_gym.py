import copy

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit

from torchirl.core.arrays import as_batch
from torchirl.core.errors import InputError
from torchirl.envs.simulated import Pendulum, as_env
from torchirl.envs.simulated.gym import GymEnv
from torchirl.rl.episodes import RandomPolicy, run_episodes


def seeded(seed=0):
    return np.random.default_rng(seed)


class Counter(gymnasium.Env):
    """Counts its steps in one reused array, until action 1 ends the episode."""

    observation_space = spaces.Box(0, np.inf, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self):
        self.count = np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        self.count[:] = 0
        return self.count, {}

    def step(self, action):
        self.count += 1
        return self.count, 1, action == 1, False, {}


class Noise(gymnasium.Env):
    def __init__(self, observation_space=Counter.action_space, action_space=Counter.action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation_space.sample(), 0.0, False, False, {}


def test_a_reset_is_never_a_transition():
    env = GymEnv(Counter, time_limit=2)
    env.reset(3, seeded())
    env.step(np.array([0, 0, 1]))
    step = env.step(np.array([0, 1, 0]))
    assert step.next_observations.ravel().tolist() == [2, 2, 1]
    assert step.observations.ravel().tolist() == [0, 0, 1]
    assert step.terminated.tolist() == [False, True, False]
    assert step.truncated.tolist() == [True, False, False]
    assert step.rewards.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("source", "asked", "expected"),
    [
        (Noise(), None, 1000),
        (TimeLimit(Noise(), 1500), None, 1500),
        ("Pendulum-v1", 300, 300),
        ("gymnasium.envs:Pendulum-v1", None, 200),
    ],
)
def test_time_limits(source, asked, expected):
    env = GymEnv(source, time_limit=asked)
    episodes = run_episodes(env, RandomPolicy(env.action_space), 2, seeded())
    assert env.time_limit == expected
    assert episodes.lengths.tolist() == [expected, expected]


def test_nested_observations_become_structured_arrays():
    image = spaces.Box(0, 255, (4, 4, 3), np.uint8)
    pair = spaces.Tuple([spaces.Discrete(3, start=5), spaces.MultiDiscrete([2, 4])])
    parts = [("z", image), ("pair", pair), ("bits", spaces.MultiBinary(2))]
    env = GymEnv(Noise(spaces.Dict(parts)), time_limit=3)
    shown = run_episodes(
        env, RandomPolicy(env.action_space), 2, seeded(), record=True
    ).demonstrations
    batch, converted = shown.observations, env.observation_space.parts
    assert batch.dtype == as_batch({key: batch[key] for key, _ in parts}).dtype
    assert batch.dtype.names == tuple(converted) == ("bits", "pair", "z")
    assert (batch["z"].dtype, batch["z"].shape) == (np.uint8, (6, 4, 4, 3))
    assert set(batch["pair"]["0"]) <= {5, 6, 7}
    assert converted["pair"].parts["0"].start == 5
    assert converted["pair"].parts["1"].counts.tolist() == [2, 4]
    assert converted["bits"].counts.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("space", "actions"),
    [
        (spaces.Box(-1, 1, (2, 2)), np.full((2, 4), 7.0)),
        (spaces.Discrete(2, start=4), np.array([4, 5])),
        (spaces.MultiDiscrete([2, 3]), np.array([[0, 2], [1, 0]])),
    ],
)
def test_actions_arrive_inside_their_space(space, actions):
    env = GymEnv(Noise(action_space=space))
    env.reset(2, seeded())
    assert env.step(actions).rewards.tolist() == [0, 0]


def test_seeds_and_snapshots_fix_the_starts():
    env = GymEnv("CartPole-v1")
    other = copy.copy(env)
    starts = env.reset(2, seeded())
    np.testing.assert_array_equal(other.reset(2, seeded()), starts)
    assert (starts[0] != starts[1]).all()
    snapshot = env.state_dict()
    other.reset(2, seeded(1))
    resumed = env.load_state_dict(snapshot)
    np.testing.assert_array_equal(other.load_state_dict(snapshot), resumed)
    assert (resumed != starts).all()


def test_as_env_keeps_an_env_and_the_physics_of_an_instance():
    ours = Pendulum()
    assert as_env(ours) is ours
    weightless = as_env(gymnasium.make("Pendulum-v1", g=0.0))
    spins = weightless.reset(2, seeded())[:, 2]
    np.testing.assert_array_equal(weightless.step(np.zeros((2, 1))).observations[:, 2], spins)


def needs_mujoco():
    raise gymnasium.error.DependencyNotInstalled("MuJoCo is not installed")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Pendulm-v1"], "Did you mean: `Pendulum`"),
        (["no_such_module:Thing-v0"], "no_such_module"),
        (["Pendulum-v1", {"colour": 1}], "colour"),
        ([needs_mujoco], "MuJoCo is not installed"),
        ([Counter, {"size": 1}], "id only"),
        ([42], "got int"),
        ([Noise(observation_space=spaces.Text(4))], "Observations in Text"),
        ([Noise(action_space=spaces.MultiBinary(4))], "Actions in MultiBinary"),
    ],
)
def test_what_cannot_work_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        GymEnv(*arguments)


def test_a_function_that_shares_one_environment_is_refused():
    only = Counter()
    with pytest.raises(InputError, match="a new environment each time"):
        GymEnv(lambda: only).reset(2, seeded())
