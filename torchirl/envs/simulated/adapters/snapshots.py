"""Copies of an environment instance that keep every edit to it.

`copy.deepcopy` would not do: it rebuilds MuJoCo from its arguments, and shares closures.
"""

import copy
import io
import pickle
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium.utils import EzPickle
from gymnasium.utils.env_checker import data_equivalence

from torchirl.envs.simulated.adapters.processes import CAN_FORK, succeeds_in_fork

_TRIAL_STEPS = 100
# A slow simulator's trial is shorter, and one that hangs has failed.
_TRIAL_SECONDS, _PATIENCE_SECONDS = 0.5, 20.0


@dataclass(frozen=True)
class Snapshot:
    """Calling it makes a copy. The bytes are our own, and never leave this process."""

    pickled: bytes
    shared: tuple[Any, ...]

    def __call__(self) -> gymnasium.Env:
        return _Unpickler(self).load()

    def __repr__(self) -> str:
        return "from its instance"


def faithful_snapshot(env: gymnasium.Env) -> Snapshot | None:
    """None unless copies can stand in for `env`. Where there is a fork, `env` is not touched."""
    try:
        pickler = _Pickler(stream := io.BytesIO())
        pickler.dump(env)
        snapshot = Snapshot(stream.getvalue(), tuple(pickler.shared))
        if CAN_FORK:
            faithful = succeeds_in_fork(lambda: _stands_in(snapshot, env), _PATIENCE_SECONDS)
        else:
            faithful = _stands_in(snapshot, env)
    # Handles to files, devices and native code refuse with errors of any type.
    except Exception:
        return None
    return snapshot if faithful else None


def _stands_in(snapshot: Snapshot, env: gymnasium.Env) -> bool:
    """Whether a copy repeats the original's seeded steps, while another copy runs beside it.

    The original must repeat them too. If it does not, it carries something from one episode to
    the next, such as running statistics, and each copy would go its own way.
    """
    space = copy.deepcopy(env.action_space)
    space.seed(0)
    actions = [space.sample() for _ in range(_TRIAL_STEPS)]
    expected, deadline = [], time.perf_counter() + _TRIAL_SECONDS
    for outcome in _outcomes(env, 0, actions):
        expected.append(outcome)
        if len(expected) > 2 and time.perf_counter() > deadline:
            break
    actions = actions[: len(expected) - 1]
    again = list(_outcomes(env, 0, actions))
    pairs = zip(
        _outcomes(snapshot(), 0, actions), _outcomes(snapshot(), 1, actions[::-1]), strict=True
    )
    copied = [outcome for outcome, _ in pairs]
    return all(data_equivalence(expected, each, exact=True) for each in (again, copied))


def _outcomes(env: gymnasium.Env, seed: int, actions: list[Any]) -> Iterator[Any]:
    with _global_streams_at(0):
        start = copy.deepcopy(env.reset(seed=seed)[0])
    yield start
    for number, action in enumerate(actions, 1):
        with _global_streams_at(number):
            outcome = copy.deepcopy(env.step(copy.copy(action))[:4])
            if any(outcome[2:]):
                env.reset()
        yield outcome


@contextmanager
def _global_streams_at(seed: int) -> Iterator[None]:
    """Copies may well draw from the global random streams, so those must not tell them apart."""
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)


class _Pickler(cloudpickle.Pickler):
    """Takes closures by value, and leaves classes and modules where they are."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.shared: list[Any] = []

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, type | ModuleType):
            return None
        self.shared.append(value)
        return len(self.shared) - 1

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, EzPickle):
            return _blank, (type(value),), vars(value), None, None, _fill
        return super().reducer_override(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(io.BytesIO(snapshot.pickled))
        self._shared = snapshot.shared

    def persistent_load(self, index: int) -> Any:
        return self._shared[index]


def _blank(kind: type) -> Any:
    return object.__new__(kind)


def _fill(blank: Any, attributes: dict[str, Any]) -> None:
    vars(blank).update(attributes)
