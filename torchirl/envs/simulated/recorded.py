"""No simulator at all: only the spaces that the demonstrations show."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.env import ArrayEnv
from torchirl.core.errors import InputError
from torchirl.core.policy import Policy
from torchirl.core.spaces import Box, Discrete, Fields, Space
from torchirl.envs.task import Scores, Task

_NO_SIMULATOR = "env=recorded has no simulator or expert. Use it with algo=bc demos=file."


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


def recorded(demos: Demonstrations | None = None) -> RecordedTask:
    """Actions of an integer type are choices; others keep within the range that was shown."""
    if demos is None or demos.actions is None:
        raise InputError(
            "env=recorded needs demonstrations with actions: demos=file demos.path=FILE."
        )
    labelled = demos.state_labels is not None or demos.action_labels is not None
    if labelled or demos.actions.dtype.kind not in "biuf":
        raise InputError("env=recorded needs numbers. For labelled states, use env=tables.")
    low, high = (np.asarray(extreme(demos.actions, axis=0)) for extreme in (np.min, np.max))
    actions: Space = Box(np.atleast_1d(low), np.atleast_1d(high))
    if low.dtype.kind != "f":
        actions = Discrete(np.asarray(high.astype(int) - low + 1), low.astype(int))
    return RecordedTask(Unsteppable(_any_like(demos.observations), actions))


def _any_like(values: Array) -> Space:
    if values.dtype.names:
        return Fields({key: _any_like(values[key]) for key in values.dtype.names})
    shape = values.shape[1:] or (1,)
    if values.dtype == np.uint8:
        return Box(np.zeros(shape, np.uint8), np.full(shape, 255, np.uint8))
    return Box(np.full(shape, -np.inf), np.full(shape, np.inf))
