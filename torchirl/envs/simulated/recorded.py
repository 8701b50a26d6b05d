"""No simulator at all: only the spaces that the demonstrations show."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.env import ArrayEnv
from torchirl.core.errors import InputError
from torchirl.core.policy import Policy
from torchirl.core.spaces import Box, Discrete, Fields, Space
from torchirl.envs.task import Scores, Task

_NO_SIMULATOR = "env=recorded has no simulator or expert. Use it with algo=bc demos=file."
_FEW_CHOICES, _MOST_CHOICES = 32, 100_000


class Unsteppable(ArrayEnv):
    time_limit = 1

    def __init__(self, observation_space: Space, action_space: Space) -> None:
        self.observation_space, self.action_space = observation_space, action_space

    def draw_starts(self, *_: object) -> NoReturn:
        raise InputError(_NO_SIMULATOR)

    def advance(self, *_: object) -> NoReturn:
        raise InputError(_NO_SIMULATOR)


@dataclass
class RecordedTask(Task):
    env: Unsteppable

    def demonstrate(self, *, seed: int = 0) -> NoReturn:
        raise InputError(_NO_SIMULATOR)

    def evaluate(
        self, policy: Policy, *, seed: int = 0, recorded_return: float | None = None
    ) -> Scores:
        return Scores()


def recorded(demos: Demonstrations | None = None, actions: str | None = None) -> RecordedTask:
    """A task with no simulator, for `BC`. It has only the spaces that the demonstrations show.

    `actions` are "choices" among whole numbers, or "controls" within the range that was shown.

    By default the demonstrations must show which.
    """
    if demos is None or demos.actions is None:
        raise InputError(
            "env=recorded needs demonstrations with actions: demos=file demos.path=FILE."
        )
    labelled = demos.state_labels is not None or demos.action_labels is not None
    if labelled or demos.actions.dtype.kind not in "biuf":
        raise InputError("env=recorded needs numbers. For labelled states, use env=tables.")
    shown = demos.actions
    low, high = (np.asarray(extreme(shown, axis=0), dtype=float) for extreme in (np.min, np.max))
    kind = _kind_of(shown, low, high) if actions is None else actions
    space: Space
    if checks.choice("env.actions", kind, ("choices", "controls")) == "controls":
        dtype = shown.dtype if shown.dtype.kind == "f" else np.dtype(np.float32)
        space = Box(np.atleast_1d(low).astype(dtype), np.atleast_1d(high).astype(dtype))
    elif (high - low >= _MOST_CHOICES).any():
        raise InputError(
            f"The actions span {(high - low).max():g}, which is too many choices. Number them from "
            "0, or set env.actions=controls."
        )
    else:
        space = Discrete(np.asarray(high - low + 1).astype(int), low.astype(int))
    return RecordedTask(Unsteppable(_any_like(demos.observations), space))


def _kind_of(shown: Array, low: Array, high: Array) -> str:
    is_float = shown.dtype.kind == "f"
    is_counted = bool(np.isin(low, (0, 1)).all())
    if is_float and not (shown.ndim == 1 and is_counted and (shown == shown.round()).all()):
        return "controls"
    if (high - low < _FEW_CHOICES).all():
        return "choices"
    if is_float or (not is_counted and len(np.unique(shown)) > _FEW_CHOICES):
        return "controls"
    raise InputError(
        f"The actions are whole numbers from {low.min():g} to {high.max():g}. Set "
        "env.actions=controls if they are amounts, or env.actions=choices if each is an option."
    )


def _any_like(values: Array) -> Space:
    if values.dtype.names:
        return Fields({key: _any_like(values[key]) for key in values.dtype.names})
    shape = values.shape[1:] or (1,)
    if values.dtype == np.uint8:
        return Box(np.zeros(shape, np.uint8), np.full(shape, 255, np.uint8))
    return Box(np.full(shape, -np.inf), np.full(shape, np.inf))
