"""Making instances of a Gymnasium environment, from its id or by a function."""

import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import gymnasium
from gymnasium.utils.env_checker import data_equivalence

from torchirl.core.env import Env
from torchirl.core.errors import InputError

Maker = Callable[[], Any]

#: The adapters that have opened a simulator of which there can be only so many, by their `id`.
holders: "weakref.WeakValueDictionary[int, Env]" = weakref.WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class Registered:
    """Calling it makes the environment that is registered as `id`."""

    id: str
    kwargs: dict[str, Any]

    def __call__(self) -> gymnasium.Env:
        spec = gymnasium.registry.get(self.id.rpartition(":")[2])
        is_mujoco = spec is not None and str(spec.entry_point).startswith("gymnasium.envs.mujoco.")
        if is_stock := is_mujoco and "xml_file" not in self.kwargs:
            # Where it is missing, Gymnasium says how to install it.
            with suppress(ImportError):
                import_module("mujoco")
        with quiet_mujoco() if is_stock else nullcontext():
            # Without the checker, whose warnings would repeat for every copy.
            return gymnasium.make(self.id, **{"disable_env_checker": True, **self.kwargs})

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Registered) or self.id != other.id:
            return False
        return data_equivalence(self.kwargs, other.kwargs, exact=True)

    def __repr__(self) -> str:
        return repr(self.id)


@dataclass(frozen=True)
class Itself:
    """Calling it gives the user's own instance, which is theirs to close."""

    env: gymnasium.Env

    def __call__(self) -> gymnasium.Env:
        return self.env


def make_one(id: str, kwargs: Mapping[str, Any]) -> gymnasium.Env:
    return make_first(Registered(id, dict(kwargs)))


def make_first(make: Maker) -> Any:
    try:
        return claiming(make)
    # Environments refuse their arguments, and report missing packages, with errors of any type.
    except Exception as error:
        raise InputError(f"Cannot make the environment {make!r}: {error}") from error


def claiming(attempt: Callable[[], Any], claimant: Env | None = None) -> Any:
    """If it fails, other adapters give up the simulators that they hold, and it is tried again."""
    try:
        return attempt()
    except Exception:
        if not (others := [holder for holder in holders.values() if holder is not claimant]):
            raise
    for holder in others:
        holder.close()
    return attempt()


@contextmanager
def quiet_mujoco() -> Iterator[None]:
    """MuJoCo warns of old syntax in a model each time that it loads it, and leaves a log file."""
    if (mujoco := sys.modules.get("mujoco")) is None:
        yield
        return
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda message: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)
