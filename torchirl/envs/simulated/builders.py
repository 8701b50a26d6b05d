"""The tasks that `conf/env` names.

A built-in task takes its simulator's arguments, as in `pendulum(mass=1.5)`. `expert` and `test`
change some of them for the demonstrator and for scoring, as in `test={"mass": 2}`.
"""

from dataclasses import asdict
from functools import partial
from typing import Any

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


def _built_in(
    simulator: type,
    /,
    *,
    expert: Overrides = None,
    test: Overrides = None,
    test_episodes: int = 200,
    **settings: Any,
) -> SimulatedTask:
    defaults = asdict(simulator())
    for unknown in sorted(settings.keys() - defaults.keys()):
        raise InputError(f"{simulator.__name__} has no {unknown}. It has {', '.join(defaults)}.")
    envs: tuple[Env, Env, Env] = three_dynamics(simulator, defaults | settings, expert, test)
    return SimulatedTask(*envs, test_episodes)


acrobot = partial(_built_in, Acrobot)
cartpole = partial(_built_in, CartPole)
gaussian_grid = partial(_built_in, GaussianGrid)
mountain_car = partial(_built_in, MountainCar)
pendulum = partial(_built_in, Pendulum)


def gym_task(
    id: Any = None,
    kwargs: Overrides = None,
    *,
    time_limit: int | None = None,
    most_copies: int | None = None,
    expert: Overrides = None,
    test: Overrides = None,
    test_episodes: int = 20,
) -> SimulatedTask:
    """A task in your own simulator: train in its `env`, and score with its `evaluate`.

    It has no expert, so the score is relative to the `recorded_return` that `evaluate` is given.

    Args:
        id: A Gymnasium id, an environment, a vector environment, or a function that makes one.
        kwargs: For `gymnasium.make`. They, `expert` and `test` go with an id only.
        time_limit: As in `as_env`.
        most_copies: As in `as_env`.
        expert: Changes to `kwargs` under which the demonstrations were recorded.
        test: Changes to `kwargs` under which policies are scored.
        test_episodes: The episodes that a score averages.
    """
    from torchirl.envs.simulated.gym import adapt

    if id is None:
        raise InputError("id must name a Gymnasium environment, as in env.id=Ant-v5; got None.")

    def build(given: dict[str, Any]) -> Env:
        if isinstance(id, Env) and not given:
            return as_env(id, time_limit=time_limit, most_copies=most_copies)
        return adapt(id, given, time_limit, most_copies)

    return SimulatedTask(*gymnasium_dynamics(build, kwargs, expert, test), test_episodes)
