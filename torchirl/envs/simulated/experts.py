"""The forms that the built-in experts take. All are deterministic."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from torchirl.core.arrays import Array
from torchirl.envs.simulated.planning import Grid


@dataclass(frozen=True)
class SwitchingRule:
    """One of two actions, by whether `gains · observation` is above 0."""

    gains: tuple[float, ...]
    below: int
    above: int

    def act(self, observations: Any, rng: np.random.Generator | None = None) -> Array:
        return np.where(np.dot(observations, self.gains) > 0, self.above, self.below)


@dataclass(frozen=True, eq=False)
class GreedyChoice:
    """The best of `actions`, by their `values` (nodes, actions) on a grid of observations."""

    grid: Grid
    values: Array
    actions: Array

    def act(self, observations: Any, rng: np.random.Generator | None = None) -> Array:
        return self.actions[self.grid.interpolate(self.values, observations).argmax(axis=1)]


@dataclass(frozen=True, eq=False)
class ActionTable:
    """Continuous `actions` (nodes, d), interpolated at the point that `locate` gives."""

    grid: Grid
    actions: Array
    locate: Callable[[Array], Array] = np.asarray

    def act(self, observations: Any, rng: np.random.Generator | None = None) -> Array:
        points = self.locate(np.asarray(observations))
        return self.grid.interpolate(self.actions, points).astype(np.float32)
