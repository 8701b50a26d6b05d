import copy
import dataclasses

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.classic_control import acrobot, pendulum
from gymnasium.wrappers import TimeLimit

import torchirl as ti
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
        assert action.dtype == self.action_space.dtype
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
        (Noise(), 30, 30),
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
        (spaces.MultiDiscrete([[2, 3]], dtype=np.int32), np.array([[0, 2], [1, 0]])),
        (spaces.MultiBinary(2), np.array([[0, 1], [1, 1]])),
        (spaces.Box(-1, 1, ()), np.full((2, 1), 7.0)),
        (spaces.Box(0, 9, (1,), np.uint8), np.array([[-3.0], [300.0]])),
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
        ([Noise(action_space=spaces.Text(4))], "Actions in Text"),
    ],
)
def test_what_cannot_work_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        GymEnv(*arguments)


def test_whole_numbered_controls_are_rounded():
    env = as_env(lambda: Echo(spaces.Box(-9, 9, (2,), np.int16)))
    env.reset(1, seeded())
    assert env.step(np.array([[2.9, -2.9]])).observations.tolist() == [[3, -3]]


class Echo(Noise):
    def __init__(self, space):
        super().__init__(space, space)

    def step(self, action):
        return action, np.ones(1), False, False, {}


def test_a_function_that_shares_one_environment_gives_one_copy():
    only = Counter()
    env = as_env(lambda: only)
    assert env.most_copies == 1
    env.reset(1, seeded())
    assert env._copies == [only]


@pytest.mark.parametrize(
    "change", [{"max_episode_steps": 7}, {"kwargs": {"g": 1.0}}, {"entry_point": Counter}]
)
def test_an_id_that_was_registered_again_has_no_twin(monkeypatch, change):
    assert isinstance(as_env("Pendulum-v1"), Pendulum)
    spec = dataclasses.replace(gymnasium.spec("Pendulum-v1"), **change)
    monkeypatch.setitem(gymnasium.registry, "Pendulum-v1", spec)
    assert isinstance(as_env("Pendulum-v1"), GymEnv)


@pytest.mark.parametrize(
    ("id", "owner", "name", "value"),
    [
        ("Acrobot-v1", acrobot.AcrobotEnv, "LINK_MASS_1", 2.0),
        ("Pendulum-v1", pendulum, "DEFAULT_X", 0.1),
        ("Pendulum-v1", pendulum.PendulumEnv, "_get_obs", lambda self: np.zeros(3, np.float32)),
    ],
)
def test_a_patched_class_has_no_twin(monkeypatch, id, owner, name, value):
    assert not isinstance(as_env(id), GymEnv)
    monkeypatch.setattr(owner, name, value)
    assert isinstance(as_env(id), GymEnv)


class Shift(Counter):
    """Pays 1 a step, and truncates itself. Action 1 may end it sooner."""

    def __init__(self, length=np.inf, can_quit=False):
        super().__init__()
        self.length, self.can_quit = length, can_quit

    def step(self, action):
        seen, _, quits, _, _ = super().step(action)
        return seen, 1.0, quits and self.can_quit, self.count[0] >= self.length, {}


class Stay:
    def act(self, observations, rng=None):
        return np.zeros(len(observations), dtype=int)


def test_an_environment_without_a_declared_limit_ends_its_own_episodes():
    task = ti.gym_task(lambda: Shift(1200), test_episodes=2)
    assert task.evaluate(Stay()).policy_return == 1200
    assert task.env.time_limit is None


@pytest.mark.parametrize("can_quit", [False, True])
@pytest.mark.parametrize(("recorded_length", "limit"), [(None, 1000), (40, 40)])
def test_endless_episodes_are_cut_where_the_recorded_ones_were(
    monkeypatch, can_quit, recorded_length, limit
):
    monkeypatch.setattr("torchirl.rl.episodes.LONGEST_EPISODE", 1100)
    task = ti.gym_task(lambda: Shift(can_quit=can_quit), test_episodes=2)
    with pytest.warns(UserWarning, match=f"first {limit:,}. To choose, set env.time_limit"):
        scores = task.evaluate(Stay(), recorded_return=40.0, recorded_length=recorded_length)
    assert (scores.policy_return, scores.expert_return) == (limit, 40)
    assert scores.random_return <= limit
    assert task.evaluate(Stay(), recorded_return=40.0) == scores


def test_training_can_cut_episodes_that_have_no_limit():
    env = as_env(Shift)
    env.reset(2, seeded())
    env.cut(np.array([False, True]))
    step = env.step(np.zeros(2, int))
    assert (step.truncated.tolist(), step.observations.tolist()) == ([False, True], [[1], [0]])


def test_finished_copies_are_not_stepped_while_others_go_on():
    steps = []

    class Logged(Shift):
        def step(self, action):
            steps.append(action)
            return super().step(action)

    env = as_env(lambda: Logged(can_quit=True), time_limit=50)
    env.reset(2, seeded())
    steps.clear()
    lengths = run_episodes(env, RandomPolicy(env.action_space), 30, seeded(), sample=True).lengths
    assert len(steps) == lengths.sum() < 30 * lengths.max()


def licensed(seats, taken_at="make"):
    """A simulator of which only so many instances can be open."""

    class Licensed(Shift):
        users = set()  # noqa: RUF012

        def __init__(self, length=5):
            super().__init__(length, can_quit=True)
            if taken_at == "make":
                self.take_seat()

        def take_seat(self):
            if len(self.users | {self}) > seats:
                raise OSError("no seat is free")
            self.users.add(self)

        def reset(self, **settings):
            self.take_seat()
            return super().reset(**settings)

        def close(self):
            self.users.discard(self)

    return Licensed


@pytest.mark.parametrize("taken_at", ["make", "reset"])
def test_a_lone_simulator_serves_training_and_scoring_in_turn(monkeypatch, taken_at):
    rig = licensed(1, taken_at)
    spec = gymnasium.envs.registration.EnvSpec("Lone-v0", rig)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    task = ti.gym_task(spec.id, test={"length": 3}, test_episodes=4)
    assert task.env.most_copies == 1
    assert copy.copy(task.env) is task.env
    with pytest.raises(InputError, match="exactly 1 at a time, not 2"):
        task.env.reset(2, seeded())
    task.env.reset(1, seeded())
    snapshot = task.env.state_dict()
    assert task.evaluate(Stay()).policy_return == 3
    assert task.env.interrupted
    task.env.load_state_dict(snapshot)
    assert task.env.step(np.zeros(1, int)).observations.tolist() == [[1]]
    task.env.close()
    assert not rig.users


def test_a_lone_simulator_is_trained_in_and_scored_meanwhile():
    task = ti.gym_task(licensed(1), test_episodes=2)
    trainer = ti.RL(task.env, rl=ti.PPO(steps=1400, envs=4, rollout=32))
    returns = []
    trainer.train(lambda _: returns.append(task.evaluate(Stay()).policy_return))
    assert returns == [5, 5]


def test_a_few_licences_are_used_once_they_are_declared():
    simulator = licensed(3)
    with pytest.raises(ti.TrainingError, match=r"no seat is free.*\+env\.most_copies=3"):
        ti.gym_task(simulator).evaluate(Stay())
    task = ti.gym_task(simulator, most_copies=3)
    assert task.evaluate(Stay()).policy_return == 5
    assert len(simulator.users) == 3
