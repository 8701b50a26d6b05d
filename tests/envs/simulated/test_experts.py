import numpy as np
import pytest

from torchirl.envs.simulated import Acrobot, CartPole, MountainCar, Pendulum
from torchirl.envs.simulated.gaussian_grid import GaussianGrid
from torchirl.envs.simulated.planning import Grid
from torchirl.rl.episodes import run_episodes


def expert_episodes(env):
    return run_episodes(env, env.make_expert(), 200, np.random.default_rng(0), record=True)


@pytest.mark.parametrize(
    ("env", "least"),
    [
        (CartPole(), 500),
        (CartPole(half_length=1.5, cart_mass=2), 500),
        (Pendulum(), -147),
        (Pendulum(mass=0.7), -111),
        (Pendulum(mass=1.5), -211),
        (MountainCar(), -99),
        (MountainCar(force=0.0015), -69),
        (Acrobot(), -82),
        (Acrobot(lower_mass=1.5), -105),
        (GaussianGrid(), -172),
        (GaussianGrid(noise=0.2), -255),
    ],
    ids=str,
)
def test_returns(env, least):
    assert expert_episodes(env).returns.mean() >= least


def test_pendulum_comes_to_rest_upright_without_chatter():
    shown = expert_episodes(Pendulum()).demonstrations
    assert np.allclose(shown.final_observations, [1, 0, 0], atol=0.01)
    assert abs(shown.actions[shown.last_steps]).max() < 0.01


def test_gaussian_grid_always_passes_on_one_side():
    shown = expert_episodes(GaussianGrid(noise=0.1)).demonstrations
    assert (np.add.reduceat(shown.observations.sum(axis=1), shown.bounds[:-1]) > 0).all()


def test_interpolation_is_exact_for_a_plane_and_holds_the_edge_value_outside():
    grid = Grid(low=(-1, 0), high=(1, 4), size=5)
    points = np.array([[0.3, 2.7], [1, 4], [-3, 9]])
    np.testing.assert_allclose(grid.interpolate(grid.nodes, points), [[0.3, 2.7], [1, 4], [-1, 4]])
