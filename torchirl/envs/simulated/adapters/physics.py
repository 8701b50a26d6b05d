"""The physical settings of one Gymnasium environment: the user's own, or MuJoCo's."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable
from weakref import WeakKeyDictionary

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from torchirl.core.arrays import Array
from torchirl.envs.simulated.adapters.making import Maker, quiet_mujoco


@runtime_checkable
class HasPhysics(Protocol):
    """What a Gymnasium environment of your own defines, for torchirl to change its physics."""

    def get_physics(self) -> Mapping[str, float]:
        """The present value of each setting. All must be above 0."""

    def set_physics(self, values: Mapping[str, float]) -> None:
        """Change these settings, for all later steps."""


@runtime_checkable
class HasState(Protocol):
    """What it also defines, for torchirl to measure its physics against demonstrations."""

    def set_observation(self, observation: Any) -> None:
        """Take the state in which this would be observed."""


class MujocoPhysics:
    """Factors on the model as it was first met."""

    def __init__(self, env: Any) -> None:
        model = self._model = env.model
        # These are views of the model's memory.
        self._arrays = {
            "mass": [model.body_mass, model.body_inertia],
            "friction": [model.geom_friction, model.pair_friction],
            "gravity": [model.opt.gravity],
            "damping": [model.dof_damping],
            "gear": [model.actuator_gear],
        }
        self._stock = {name: list(map(np.copy, parts)) for name, parts in self._arrays.items()}
        self._factors = dict.fromkeys(self._arrays, 1.0)

    def get_physics(self) -> Mapping[str, float]:
        return self._factors

    def set_physics(self, values: Mapping[str, float]) -> None:
        import mujoco

        self._factors |= values
        for name, factor in values.items():
            for array, stock in zip(self._arrays[name], self._stock[name], strict=True):
                array[:] = factor * stock
        # The solver's constants depend on the masses. This would overwrite the state that it gets.
        with quiet_mujoco():
            mujoco.mj_setConst(self._model, mujoco.MjData(self._model))


# One for each environment, so that a changed model is never taken for the stock one.
_MUJOCO_PHYSICS: WeakKeyDictionary[gymnasium.Env, MujocoPhysics] = WeakKeyDictionary()


class MujocoState:
    """For tasks that observe their positions, less a few on which nothing depends, and speeds."""

    def __init__(self, env: Any) -> None:
        self._env, self._shown = env, env.observation_structure["qpos"]

    def set_observation(self, observation: Array) -> None:
        shown, model = self._shown, self._env.model
        positions = np.r_[np.zeros(model.nq - shown), observation[:shown]]
        self._env.set_state(positions, observation[shown : shown + model.nv])


@dataclass(frozen=True)
class WithPhysics:
    """Calling it makes an environment, and changes its physics."""

    make: Maker
    values: dict[str, float]

    def __call__(self) -> gymnasium.Env:
        env = self.make()
        physics = physics_of(env)
        assert physics is not None
        physics.set_physics(self.values)
        return env


def physics_of(env: gymnasium.Env) -> HasPhysics | None:
    if isinstance(env.unwrapped, HasPhysics):
        return env.unwrapped
    if not _is_mujoco(env):
        return None
    if env.unwrapped not in _MUJOCO_PHYSICS:
        _MUJOCO_PHYSICS[env.unwrapped] = MujocoPhysics(env.unwrapped)
    return _MUJOCO_PHYSICS[env.unwrapped]


def state_of(env: gymnasium.Env) -> HasState | None:
    """None too where a wrapper may change what is observed or done."""
    while isinstance(env, TimeLimit | OrderEnforcing | PassiveEnvChecker):
        env = env.env
    if env is not env.unwrapped:
        return None
    if isinstance(env, HasState):
        return env
    # Only some of Gymnasium's tasks say how their observation is laid out.
    layout = getattr(env, "observation_structure", {}) if _is_mujoco(env) else {}
    if "qpos" not in layout:
        return None
    bare: Any = env
    sizes = layout["qpos"] + layout.get("skipped_qpos", 0), layout.get("qvel")
    return MujocoState(bare) if sizes == (bare.model.nq, bare.model.nv) else None


def _is_mujoco(env: gymnasium.Env) -> bool:
    module = sys.modules.get("gymnasium.envs.mujoco.mujoco_env")
    return module is not None and isinstance(env.unwrapped, module.MujocoEnv)
