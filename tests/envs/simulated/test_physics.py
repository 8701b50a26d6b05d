import gymnasium
import numpy as np
import pytest

from torchirl.core.errors import InputError
from torchirl.envs.simulated import Acrobot, CartPole, MountainCar, Pendulum, as_env
from torchirl.envs.simulated.gaussian_grid import GaussianGrid
from torchirl.envs.simulated.gym import GymEnv
from torchirl.rl.episodes import RandomPolicy

STOCK = ["CartPole-v1", "Pendulum-v1", "MountainCar-v0", "Acrobot-v1"]
CHANGED = [
    (
        "CartPole-v1",
        CartPole(cart_mass=2, pole_mass=0.5, half_length=0.8, gravity=5, force=7),
        {
            "masspole": 0.5,
            "total_mass": 2.5,
            "length": 0.8,
            "polemass_length": 0.4,
            "gravity": 5,
            "force_mag": 7,
        },
    ),
    ("Pendulum-v1", Pendulum(mass=1.5, length=0.7, gravity=8), {"m": 1.5, "l": 0.7, "g": 8}),
    ("MountainCar-v0", MountainCar(force=0.002, gravity=0.003), {"force": 0.002, "gravity": 0.003}),
    (
        "Acrobot-v1",
        Acrobot(upper_mass=1.3, lower_mass=0.6, torque=2),
        {"LINK_MASS_1": 1.3, "LINK_MASS_2": 0.6, "AVAIL_TORQUE": [-2, 0, 2]},
    ),
]


@pytest.mark.parametrize("driver", ["random", "expert"])
@pytest.mark.parametrize(("name", "env", "physics"), [(n, as_env(n), {}) for n in STOCK] + CHANGED)
def test_episodes_equal_gymnasiums(name, env, physics, driver):
    reference = gymnasium.make(name)
    vars(reference.unwrapped).update(physics)
    policy = env.make_expert() if driver == "expert" else RandomPolicy(env.action_space)
    rng = np.random.default_rng(0)
    for seed in range(2):
        observations = env.reset(1, np.random.default_rng(seed))
        np.testing.assert_allclose(observations[0], reference.reset(seed=seed)[0], atol=1e-7)
        ended = False
        while not ended:
            # Unstable physics would blow up rounding errors, so each step starts from one state.
            reference.unwrapped.state = env.state_dict()["states"][0].copy()
            actions = policy.act(observations, rng)
            seen, reward, terminated, truncated, _ = reference.step(actions[0])
            step = env.step(actions)
            assert step.next_observations.dtype == np.float32
            np.testing.assert_allclose(step.next_observations[0], seen, rtol=1e-6, atol=1e-6)
            assert step.rewards[0] == pytest.approx(reward, abs=1e-6)
            assert step.terminated[0] == terminated
            assert step.truncated[0] == (truncated and not terminated)
            observations, ended = step.observations, terminated or truncated


@pytest.mark.parametrize("name", STOCK)
def test_spaces_equal_gymnasiums(name):
    ours, theirs = as_env(name), GymEnv(name)
    assert not isinstance(ours, GymEnv)
    assert ours.time_limit == theirs.time_limit
    for space in ("observation_space", "action_space"):
        for key, expected in vars(getattr(theirs, space)).items():
            np.testing.assert_array_equal(getattr(getattr(ours, space), key), expected, strict=True)


def test_pendulum_clips_its_torque():
    states, rewards, _ = Pendulum().advance(np.zeros((1, 2)), np.array([[50.0]]), None)
    np.testing.assert_allclose(states, [[0.015, 0.3]])
    np.testing.assert_allclose(rewards, [-0.004])


def test_gaussian_grid_clips_moves_and_pays_where_they_land():
    states = np.array([[-1, 1], [-0.05, 0], [0.92, -0.99]])
    actions = np.array([[9, 9], [0.5, 0], [0.4, -0.5]])
    reached, rewards, ended = GaussianGrid().advance(states, actions, None)
    np.testing.assert_allclose(reached, [[-0.95, 1], [0, 0], [0.96, -1]])
    np.testing.assert_allclose(rewards, [-(1.95**2) - 4, -82, 10 - 0.04**2], atol=1e-4)
    assert ended.tolist() == [False, False, True]


def test_gaussian_grid_slips_towards_the_middle():
    rng = np.random.default_rng(0)
    states = np.tile([0.6, 0.8], (4000, 1))
    reached, _, _ = GaussianGrid(noise=0.3).advance(states, np.zeros((4000, 2)), rng)
    slipped = reached[:, 0] != 0.6
    assert slipped.mean() == pytest.approx(0.3, abs=0.02)
    assert np.allclose(reached[slipped], [0.54, 0.72])
    assert not GaussianGrid(noise=1).advance(np.zeros((1, 2)), np.ones((1, 2)), rng)[0].any()


@pytest.mark.parametrize(
    ("simulator", "name", "value"),
    [
        (Pendulum, "mass", 0),
        (Pendulum, "time_limit", 0.5),
        (CartPole, "force", "strong"),
        (MountainCar, "gravity", -1),
        (Acrobot, "torque", np.nan),
        (GaussianGrid, "noise", 1.5),
    ],
)
def test_bad_physics_are_refused_by_name(simulator, name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        simulator(**{name: value})
