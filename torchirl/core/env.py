"""Simulators, stepped as whole batches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple, Self

import numpy as np

from torchirl.core.arrays import Array, Tree
from torchirl.core.spaces import Space

#: Where no time limit is known, an episode that lasts this many steps is taken never to end.
LONGEST_EPISODE = 100_000

#: From the values of physical settings to the observations that some steps then lead to.
Replayer = Callable[[Mapping[str, float]], Array]


class Step(NamedTuple):
    """What followed a batch of actions."""

    #: Where each action led, even if the episode ended there.
    next_observations: Array
    #: For scoring and for training experts; imitation never reads it.
    rewards: Array
    terminated: Array
    #: Cut off by a time limit. Never true together with `terminated`.
    truncated: Array
    #: What to act on now: `next_observations`, or a fresh start where an episode ended.
    observations: Array


class Env(ABC):
    """Many copies of one simulator, stepped as a batch. `as_env` makes one of any simulator.

    To write your own, set the two spaces and `time_limit`, and define the abstract methods.

    `copy.copy(env)`, once reset, is independent of `env`. But where `most_copies` is set, it is
    `env` itself. Scoring in it then ends the episodes of training, and sets `interrupted`.
    """

    observation_space: Space
    action_space: Space
    #: The steps after which an episode is truncated. None: the simulator declares no limit.
    time_limit: int | None
    #: The steps that each copy has taken. Raising them cuts the running episodes short.
    clocks: Array
    #: The one count that `reset` takes, if the simulator cannot be copied at will.
    most_copies: int | None = None
    #: The simulator was closed or put to another use, so it needs a reset before the next step.
    interrupted: bool = False
    #: Whether it has `replaying`.
    can_replay: bool = False

    @property
    def physics(self) -> dict[str, float]:
        """The physical settings that can be changed, with their values."""
        return {}

    def replaying(self, observations: Array, actions: Array) -> AbstractContextManager[Replayer]:
        """Take each action in the state behind its observation, under any physics."""
        raise NotImplementedError

    def __copy__(self) -> Self:
        if self.most_copies is not None:
            return self
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def cut(self, copies: Array) -> None:
        """Truncate the episodes of these copies, a mask, at their next step."""
        self.clocks = np.where(copies, self.time_limit or LONGEST_EPISODE, self.clocks)

    def retire(self, copies: Array) -> None:  # noqa: B027
        """Until the next reset, nobody reads these copies, a mask, so they need not be stepped."""

    def close(self) -> None:  # noqa: B027
        """Release the instances and processes that it opened. A reset opens them again."""

    def ends_at(self, observations: Array) -> Array | None:
        """Whether episodes terminate on reaching these observations; None if that is unknown."""
        return None

    @abstractmethod
    def reset(self, count: int, rng: np.random.Generator) -> Array:
        """Start `count` episodes, and clear `interrupted`. It keeps `rng` for all later draws."""

    @abstractmethod
    def step(self, actions: Array) -> Step:
        """Take one action in each copy. Episodes that end start again at once."""

    @abstractmethod
    def state_dict(self) -> Tree:
        """A snapshot of the running episodes and of the random stream."""

    @abstractmethod
    def load_state_dict(self, state: Tree) -> Array:
        """Go on from a snapshot, after a reset to the same count; returns what to act on."""


class ArrayEnv(Env):
    """A simulator whose whole state is one array, with a row for each copy."""

    time_limit: int

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        self._rng, self.interrupted = rng, False
        self._states = self.draw_starts(count, rng)
        self.clocks = np.zeros(count, dtype=np.int64)
        return self.observe(self._states)

    def step(self, actions: Array) -> Step:
        states, rewards, terminated = self.advance(self._states, actions, self._rng)
        clocks = self.clocks + 1
        truncated = (clocks >= self.time_limit) & ~terminated
        observations = reached = self.observe(states)
        ended = terminated | truncated
        if ended.any():
            states = states.copy()
            states[ended] = self.draw_starts(int(ended.sum()), self._rng)
            clocks[ended] = 0
            observations = self.observe(states)
        self._states, self.clocks = states, clocks
        return Step(reached, rewards, terminated, truncated, observations)

    def state_dict(self) -> Tree:
        return {
            "states": self._states,
            "clocks": self.clocks,
            "rng": self._rng.bit_generator.state,
        }

    def load_state_dict(self, state: Tree) -> Array:
        self._states, self.clocks, self.interrupted = state["states"], state["clocks"], False
        self._rng.bit_generator.state = state["rng"]
        return self.observe(self._states)

    @abstractmethod
    def draw_starts(self, count: int, rng: np.random.Generator) -> Array:
        """The first states of `count` episodes."""

    @abstractmethod
    def advance(
        self, states: Array, actions: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Next states, rewards and terminations. It leaves `states` as they are."""

    def observe(self, states: Array) -> Array:
        return states
