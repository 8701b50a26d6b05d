"""What a tabular reward may depend on."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from torchirl.core import checks
from torchirl.core.arrays import Array, row_sum
from torchirl.core.errors import InputError
from torchirl.core.labels import Labels


class Features:
    """A matrix Φ with one row a state, (S, K), or one row a state-action pair, (S·A, K).

    Features that are listed by pair but never vary with the action are kept by state. A terminal
    state takes no action, so there only the features that are alike for all actions count.
    """

    def __init__(
        self, values: Any, names: Sequence[str] | None, states: Labels, available: Array
    ) -> None:
        self._shape = n_states, n_actions = available.shape
        self.one_per_state = values is None
        self.matrix: Any = _as_matrix(values, n_states, n_actions)
        self.count: int = self.matrix.shape[1]
        if names is not None and len(names) != self.count:
            raise InputError(f"There are {self.count} features, but {len(names)} feature names.")
        self._labels = states if values is None and names is None else None
        if names is not None:
            self._labels = Labels("feature", names)
        self._check_finite(states)
        terminal: Any = ~available.any(axis=1)
        if self.by_action:
            self.matrix = _without_choices(self.matrix, terminal, n_actions)
            first_available = np.arange(n_states) * n_actions + available.argmax(axis=1)
            pairs = np.flatnonzero(available)
            if (
                abs(self.matrix[pairs] - self.matrix[first_available[pairs // n_actions]]).max()
                == 0
            ):
                self.matrix = self.matrix[first_available]
        ends = np.flatnonzero(terminal)
        #: (S,) the terminal states that have features. The others are worth 0 under any reward.
        self.endings = np.zeros(n_states, dtype=bool)
        first_rows = ends * (n_actions if self.by_action else 1)
        self.endings[ends] = abs(self.matrix[first_rows]).sum(axis=1) > 0
        #: For each row, whether an available pair or an ending reads it. The others are fillers.
        self.used: Array = self.to_rows(available | self.endings[:, None]) > 0

    @property
    def by_action(self) -> bool:
        return self.matrix.shape[0] != self._shape[0]

    @cached_property
    def names(self) -> list[str]:
        if self._labels is None:
            return [f"feature_{column}" for column in range(self.count)]
        return self._labels.values.astype(str).tolist()

    def to_pairs(self, by_row: Array) -> Array:
        """(rows of Φ, ...) to (S, A, ...), repeating over the actions where need be."""
        if self.by_action:
            return by_row.reshape(self._shape + by_row.shape[1:])
        return np.broadcast_to(by_row[:, None], self._shape + by_row.shape[1:])

    def to_rows(self, by_pair: Array) -> Array:
        """(S, A) to (rows of Φ,), summing over the actions where need be."""
        return by_pair.ravel() if self.by_action else row_sum(by_pair)

    def reward(self, weights: Array) -> Array:
        """(K,) to (S, A): Φw."""
        return self.to_pairs(self.matrix @ weights)

    def expectation(self, occupancy: Array) -> Array:
        """(S, A) to (K,): Φᵀu."""
        return self.to_rows(occupancy) @ self.matrix

    def ranges(self, rows: Array | None = None) -> Array:
        """(K,) over a mask of rows, by default the used ones; 0 if constant up to rounding."""
        seen = self.matrix[np.flatnonzero(self.used if rows is None else rows)]
        high, low = seen.max(axis=0), seen.min(axis=0)
        if sparse.issparse(seen):
            high, low = high.toarray(), low.toarray()
        return np.where(high - low > 1e-13 * np.abs(high), high - low, 0.0)

    def dense(self) -> Array:
        return self.matrix.toarray() if sparse.issparse(self.matrix) else self.matrix

    def _check_finite(self, states: Labels) -> None:
        if np.isfinite(self.matrix.data if sparse.issparse(self.matrix) else self.matrix).all():
            return
        entries = sparse.coo_array(self.matrix)
        first = np.isfinite(entries.data).argmin()
        state = entries.row[first] // (self._shape[1] if self.by_action else 1)
        raise InputError(
            f"The feature {self.names[entries.col[first]]!r} is {entries.data[first]} in state "
            f"{states[state]!r}. Features must be finite numbers."
        )


def _without_choices(matrix: Any, terminal: Array, n_actions: int) -> Any:
    """The features by pair, with zeros for those that vary with the action in a terminal state."""
    if not terminal.any():
        return matrix
    rows = np.flatnonzero(terminal.repeat(n_actions))
    ends = matrix[rows]
    first = ends[::n_actions]
    varies = sum(abs(ends[action::n_actions] - first) for action in range(n_actions)) > 0
    kept = (first - first * varies)[np.arange(len(rows)) // n_actions]
    placing = sparse.eye_array(matrix.shape[0], format="csc")[:, rows]
    return matrix - placing @ ends + placing @ kept


def _as_matrix(values: Any, n_states: int, n_actions: int) -> Any:
    if values is None:
        return sparse.eye_array(n_states, format="csr")
    if sparse.issparse(values):
        matrix = sparse.csr_array(values, dtype=float)
    else:
        matrix = checks.numbers("features", values)
    if matrix.ndim == 3 and matrix.shape[:2] == (n_states, n_actions):
        matrix = matrix.reshape(n_states * n_actions, -1)
    if (
        matrix.ndim != 2
        or matrix.shape[0] not in (n_states, n_states * n_actions)
        or 0 in matrix.shape
    ):
        raise InputError(
            f"features must have shape ({n_states}, K), ({n_states}, {n_actions}, K) or "
            f"({n_states * n_actions}, K); got {matrix.shape}."
        )
    return matrix
