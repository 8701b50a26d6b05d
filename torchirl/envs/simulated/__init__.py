"""Simulators: the built-in batched ones, and any from Gymnasium."""

from typing import Any

from torchirl.core.env import Env
from torchirl.envs.simulated.acrobot import Acrobot
from torchirl.envs.simulated.cartpole import CartPole
from torchirl.envs.simulated.mountain_car import MountainCar
from torchirl.envs.simulated.pendulum import Pendulum

# Equal to Gymnasium's step for step, and far faster.
_TWINS: dict[str, type[Env]] = {
    "Acrobot-v1": Acrobot,
    "CartPole-v1": CartPole,
    "MountainCar-v0": MountainCar,
    "Pendulum-v1": Pendulum,
}


def as_env(source: Any) -> Env:
    """From an `Env`, a Gymnasium id, a Gymnasium environment, or a function that makes one."""
    if isinstance(source, Env):
        return source
    if isinstance(source, str) and source in _TWINS:
        return _TWINS[source]()
    from torchirl.envs.simulated.gym import GymEnv

    return GymEnv(source)
