"""Simulators: the built-in batched ones, and any from Gymnasium."""

from typing import Any

from torchirl.core.env import Env
from torchirl.core.errors import InputError
from torchirl.envs.simulated.acrobot import Acrobot
from torchirl.envs.simulated.cartpole import CartPole
from torchirl.envs.simulated.mountain_car import MountainCar
from torchirl.envs.simulated.pendulum import Pendulum
from torchirl.envs.simulated.twins import twin_of

__all__ = ["Acrobot", "CartPole", "MountainCar", "Pendulum", "as_env"]


def as_env(source: Any, *, time_limit: int | None = None, most_copies: int | None = None) -> Env:
    """A simulator as an `Env`, which steps a batch of copies. Every trainer calls this.

    Args:
        source: One of these.

            - A Gymnasium id. `module:Id` imports the module first.
            - A Gymnasium environment. It is copied as it is now, with its edits and wrappers.
              If copies would not behave as it does, it is itself stepped, as the only copy.
            - A vector environment of Gymnasium's or of Stable-Baselines3's.
            - A function that makes an environment of either kind.
            - An `Env`, which is returned as it is.
        time_limit: Truncate episodes after this many steps. With an id, it replaces the
            registered limit. By default, the environment ends its own episodes.
        most_copies: How many instances can be open at once, as under a licence. A simulator
            that refuses a second instance is recognised without this.

    Raises:
        InputError: If the environment cannot be made, or its spaces are not supported.
    """
    as_it_comes = time_limit is None and most_copies is None
    if isinstance(source, Env):
        if not as_it_comes:
            raise InputError("An Env has its own time_limit and most_copies. Set them on it.")
        return source
    if as_it_comes and isinstance(source, str) and (twin := twin_of(source)):
        return twin
    from torchirl.envs.simulated.gym import adapt

    return adapt(source, None, time_limit, most_copies)
