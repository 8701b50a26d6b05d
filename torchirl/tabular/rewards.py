"""Rewards as functions of a flat parameter vector."""

from typing import Protocol

import numpy as np
from scipy import sparse

from torchirl.core.arrays import Array
from torchirl.core.features import Features


class RewardFamily(Protocol):
    """Rewards for the rows of Φ. `torchirl.models.flat.FlatNetwork` is the neural one."""

    initial: Array

    def values(self, parameters: Array) -> Array:
        """(rows of Φ,)"""

    def pull_back(self, parameters: Array, by_value: Array) -> Array:
        """The chain rule: from a derivative by `values` to one by the parameters."""

    def named(self, parameters: Array) -> dict[str, Array]:
        """The parameters in the form that users know."""


class LinearReward:
    """Φw. The parameters are the weights times `scales`, so the features' units never matter."""

    def __init__(self, features: Features, scales: Array) -> None:
        self.features = features
        self.scales = scales
        self.initial = np.zeros(features.count)
        self._transposed = features.matrix.T

    def values(self, parameters: Array) -> Array:
        return self.features.matrix @ (parameters / self.scales)

    def pull_back(self, parameters: Array, by_value: Array) -> Array:
        return self._transposed @ by_value / self.scales

    def named(self, parameters: Array) -> dict[str, Array]:
        return {"weights": parameters / self.scales}


def feature_scales(features: Features, visited: Array) -> Array:
    """(K,) the range of each feature over a mask of rows.

    Outliers in states that nobody visits then do not set the scale. A feature that is constant
    there takes its largest size anywhere, or 1.
    """
    if features.one_per_state:
        return np.ones(features.count)
    spread = features.ranges(visited)
    if spread.all():
        return spread
    size = abs(features.matrix[np.flatnonzero(features.used)]).max(axis=0)
    size = size.toarray() if sparse.issparse(size) else size
    return np.where(spread > 0, spread, np.where(size > 0, size, 1.0))
