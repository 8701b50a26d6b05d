"""What the built-in simulators share."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.env import ArrayEnv, Replayer
from torchirl.core.policy import Policy
from torchirl.core.spaces import Box, Discrete


class Simulator(ArrayEnv):
    """A dataclass of physical parameters and `time_limit`. It knows how to solve its own task."""

    can_replay = True

    def __post_init__(self) -> None:
        self.time_limit = checks.integer("time_limit", self.time_limit)

    @abstractmethod
    def make_expert(self) -> Policy:
        """A nearly optimal policy for these physics."""

    @property
    def physics(self) -> dict[str, float]:
        fields: Any = self
        return {name: x for name, x in asdict(fields).items() if name != "time_limit" and x > 0}

    @contextmanager
    def replaying(self, observations: Array, actions: Array) -> Iterator[Replayer]:
        def replay(physics: Mapping[str, float]) -> Array:
            fields: Any = self
            changed, states = replace(fields, **physics), self.states_behind(observations)
            return self.observe(changed.advance(states, actions, np.random.default_rng(0))[0])

        yield replay

    def states_behind(self, observations: Array) -> Array:
        """Undo `observe`."""
        return observations.astype(float)

    def observe(self, states: Array) -> Array:
        return states.astype(np.float32, order="C")


def box(low: ArrayLike, high: ArrayLike) -> Box:
    return Box(np.array(low, dtype=np.float32), np.array(high, dtype=np.float32))


def symmetric_box(*limits: float) -> Box:
    return box(np.negative(limits), limits)


def choices(count: int) -> Discrete:
    return Discrete(np.array(count), np.array(0))


def columns(*values: Array) -> Array:
    """Arrays (N,) side by side. On small batches, `np.stack` takes several times as long."""
    return np.array(values).T


def wrap_angle(angle: Array) -> Array:
    """The same direction, from −π to π."""
    return (angle + np.pi) % (2 * np.pi) - np.pi
