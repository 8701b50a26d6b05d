"""Batched simulators that equal four of Gymnasium's step for step, and are far faster."""

import sys
from importlib.util import module_from_spec
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from torchirl.core.env import Env
from torchirl.envs.simulated.acrobot import Acrobot
from torchirl.envs.simulated.cartpole import CartPole
from torchirl.envs.simulated.mountain_car import MountainCar
from torchirl.envs.simulated.pendulum import Pendulum

_TWINS: dict[str, tuple[type[Env], str]] = {
    "Acrobot-v1": (Acrobot, "acrobot:AcrobotEnv"),
    "CartPole-v1": (CartPole, "cartpole:CartPoleEnv"),
    "MountainCar-v0": (MountainCar, "mountain_car:MountainCarEnv"),
    "Pendulum-v1": (Pendulum, "pendulum:PendulumEnv"),
}


def twin_of(id: str) -> Env | None:
    """None if there is none, or if the user has changed what Gymnasium makes for this id."""
    if id not in _TWINS:
        return None
    simulator, name = _TWINS[id]
    twin, entry_point = simulator(), f"gymnasium.envs.classic_control.{name}"
    # What has not been imported cannot have been changed.
    if gymnasium := sys.modules.get("gymnasium"):
        spec = gymnasium.registry.get(id)
        if spec is None or spec.kwargs or spec.additional_wrappers:
            return None
        if (spec.entry_point, spec.max_episode_steps) != (entry_point, twin.time_limit):
            return None
    module = sys.modules.get(entry_point.partition(":")[0])
    return None if module and _is_patched(module) else twin


def _is_patched(module: ModuleType) -> bool:
    """Whether it differs from a fresh import, as after `AcrobotEnv.LINK_MASS_1 = 2`."""
    assert module.__spec__ is not None and module.__spec__.loader is not None
    fresh = module_from_spec(module.__spec__)
    module.__spec__.loader.exec_module(fresh)
    return not _same_definition(module, fresh)


def _same_definition(used: Any, fresh: Any) -> bool:
    if used is fresh:
        return True
    if type(used) is not type(fresh):
        return False
    if isinstance(fresh, FunctionType):
        return (used.__code__, used.__defaults__) == (fresh.__code__, fresh.__defaults__)
    if isinstance(fresh, ModuleType | type):
        names = {name for name in vars(fresh) if name == "__init__" or not name.startswith("__")}
        # Vector environments write into `metadata`, which has no bearing on the physics.
        return all(
            _same_definition(vars(used).get(name), vars(fresh)[name])
            for name in names - {"metadata"}
        )
    return np.array_equal(used, fresh)
