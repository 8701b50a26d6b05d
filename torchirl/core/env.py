"""Simulators, stepped as whole batches."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from torchirl.core.arrays import Array, Tree
from torchirl.core.spaces import Space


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
    """Many copies of one simulator. `copy.copy(env)`, once reset, is independent of `env`."""

    observation_space: Space
    action_space: Space
    time_limit: int
    #: The steps that each copy has taken. Raising them cuts the running episodes short.
    clocks: Array

    def ends_at(self, observations: Array) -> Array | None:
        """Whether episodes terminate on reaching these observations; None if that is unknown."""
        return None

    @abstractmethod
    def reset(self, count: int, rng: np.random.Generator) -> Array:
        """Start `count` episodes. The environment keeps `rng` for all its later draws."""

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

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        self._rng = rng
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
        self._states, self.clocks = state["states"], state["clocks"]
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
