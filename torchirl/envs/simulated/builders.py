"""The tasks that `conf/env` names.

A built-in task takes its simulator's arguments, as in `pendulum(mass=1.5)`. `expert` and `test`
change some of them for the demonstrator and for scoring, as in `test={"mass": 2}`.
"""

from dataclasses import asdict
from typing import Any

from torchirl.core import checks
from torchirl.core.env import Env
from torchirl.core.errors import InputError
from torchirl.envs.simulated import as_env
from torchirl.envs.simulated.acrobot import Acrobot
from torchirl.envs.simulated.cartpole import CartPole
from torchirl.envs.simulated.gaussian_grid import GaussianGrid
from torchirl.envs.simulated.mountain_car import MountainCar
from torchirl.envs.simulated.pendulum import Pendulum
from torchirl.envs.simulated.task import SimulatedTask
from torchirl.envs.task import Overrides, gymnasium_dynamics, three_dynamics


def acrobot(
    *,
    upper_mass: float = Acrobot.upper_mass,
    lower_mass: float = Acrobot.lower_mass,
    torque: float = Acrobot.torque,
    time_limit: int = Acrobot.time_limit,
    expert: Overrides = None,
    test: Overrides = None,
    test_episodes: int = 200,
) -> SimulatedTask:
    """Swing a jointed arm up: Gymnasium's Acrobot-v1, batched, with an expert."""
    own = Acrobot(upper_mass, lower_mass, torque, time_limit)
    return _built_in(own, expert, test, test_episodes)


def cartpole(
    *,
    cart_mass: float = CartPole.cart_mass,
    pole_mass: float = CartPole.pole_mass,
    half_length: float = CartPole.half_length,
    gravity: float = CartPole.gravity,
    force: float = CartPole.force,
    time_limit: int = CartPole.time_limit,
    expert: Overrides = None,
    test: Overrides = None,
    test_episodes: int = 200,
) -> SimulatedTask:
    """Balance a pole on a cart: Gymnasium's CartPole-v1, batched, with an expert."""
    own = CartPole(cart_mass, pole_mass, half_length, gravity, force, time_limit)
    return _built_in(own, expert, test, test_episodes)


def gaussian_grid(
    *,
    noise: float = GaussianGrid.noise,
    time_limit: int = GaussianGrid.time_limit,
    expert: Overrides = None,
    test: Overrides = None,
    test_episodes: int = 200,
) -> SimulatedTask:
    """Cross a square around a costly peak. A step slips towards it with probability `noise`."""
    own = GaussianGrid(noise, time_limit)
    return _built_in(own, expert, test, test_episodes)


def mountain_car(
    *,
    force: float = MountainCar.force,
    gravity: float = MountainCar.gravity,
    time_limit: int = MountainCar.time_limit,
    expert: Overrides = None,
    test: Overrides = None,
    test_episodes: int = 200,
) -> SimulatedTask:
    """Rock a car out of a valley: Gymnasium's MountainCar-v0, batched, with an expert."""
    own = MountainCar(force, gravity, time_limit)
    return _built_in(own, expert, test, test_episodes)


def pendulum(
    *,
    mass: float = Pendulum.mass,
    length: float = Pendulum.length,
    gravity: float = Pendulum.gravity,
    time_limit: int = Pendulum.time_limit,
    expert: Overrides = None,
    test: Overrides = None,
    test_episodes: int = 200,
) -> SimulatedTask:
    """Swing a rod upright: Gymnasium's Pendulum-v1, batched, with an expert."""
    own = Pendulum(mass, length, gravity, time_limit)
    return _built_in(own, expert, test, test_episodes)


def gym_task(
    id: Any = None,
    kwargs: Overrides = None,
    *,
    time_limit: int | None = None,
    most_copies: int | None = None,
    expert: Overrides = None,
    test: Overrides = None,
    test_episodes: int = 20,
    **physics: float | None,
) -> SimulatedTask:
    """A task in your own simulator: train in its `env`, and score with its `evaluate`.

    It has no expert, so the score is relative to the `recorded_return` that `evaluate` is given.

    Args:
        id: A Gymnasium id, an environment, a vector environment, or a function that makes one.
        kwargs: For `gymnasium.make`. They, `expert` and `test` go with an id only.
        time_limit: As in `as_env`.
        most_copies: As in `as_env`.
        expert: Changes to `kwargs` or `physics` under which the demonstrations were recorded.
        test: Changes to `kwargs` or `physics` under which policies are scored.
        test_episodes: The episodes that a score averages.
        physics: Those of an environment with `HasPhysics`. On MuJoCo they are `mass`, `friction`,
            `gravity`, `damping` and `gear`, as factors on the stock model.
    """
    from torchirl.envs.simulated.gym import GymEnv, adapt

    if id is None:
        raise InputError("id must name a Gymnasium environment, as in env.id=Ant-v5; got None.")

    def make(given: Overrides) -> Env:
        if isinstance(id, Env) and not given:
            return as_env(id, time_limit=time_limit, most_copies=most_copies)
        return adapt(id, given, time_limit, most_copies)

    stock = make(checks.mapping("kwargs", kwargs))
    physics = {name: value for name, value in physics.items() if value is not None}
    for name in sorted(physics.keys() - stock.physics.keys()):
        raise InputError(
            f"This environment has no physical setting {name}. It has "
            f"{checks.listing(stock.physics) or 'none'}; its own arguments go in kwargs."
        )

    def build(given: dict[str, Any]) -> Env:
        changes = {name: given.pop(name) for name in stock.physics if name in given}
        env = stock if given == own_kwargs else make(given)
        if changes and not isinstance(env, GymEnv):
            raise InputError("Set the physics of an Env on the Env itself.")
        return env.with_physics(changes) if changes and isinstance(env, GymEnv) else env

    own_kwargs = {name: x for name, x in (kwargs or {}).items() if name not in stock.physics}
    envs = gymnasium_dynamics(build, {**(kwargs or {}), **physics}, expert, test)
    return SimulatedTask(*envs, test_episodes)


def _built_in(own: Any, expert: Overrides, test: Overrides, test_episodes: int) -> SimulatedTask:
    envs: tuple[Env, Env, Env] = three_dynamics(type(own), asdict(own), expert, test)
    return SimulatedTask(*envs, test_episodes)
