"""BiCGSTAB with Gauss-Seidel sweeps, for models too large or too well connected to factorise."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from torchirl.core.arrays import Array
from torchirl.core.compiled import compiled
from torchirl.core.threads import parallel_map
from torchirl.tabular.system import System

_ITERATIONS = 300
_RESTARTS = 6


class Krylov:
    """Solves with a sparse matrix.

    A chain that mixes too slowly for the iteration goes to `fallback`. Such chains have little
    connection between their parts, so they factorise well.
    """

    def __init__(
        self, matrix: sparse.csr_array, fallback: Callable[[sparse.csr_array], System]
    ) -> None:
        self._matrix = matrix
        self._fallback = fallback
        self._splits: dict[bool, Split] = {}

    def solve(self, rhs: Array, *, transposed: bool = False, tolerance: float = 1e-11) -> Array:
        matrix = self._matrix.T if transposed else self._matrix
        if transposed not in self._splits:
            self._splits[transposed] = Split.of(matrix.tocsr())
        if rhs.ndim == 2:
            solve = partial(self.solve, transposed=transposed, tolerance=tolerance)
            return np.stack(parallel_map(solve, list(rhs.T)), axis=1)
        solution, residual = np.zeros(len(rhs)), np.array(rhs, dtype=float)
        goal = tolerance * np.linalg.norm(rhs)
        for _ in range(_RESTARTS):
            remaining = np.linalg.norm(residual)
            # Rounding in the solution puts a floor under the residual.
            if remaining <= goal + 1e-15 * np.linalg.norm(solution):
                return solution
            solution += _bicgstab(*self._splits[transposed], residual, 0.3 * goal / remaining)
            if not np.isfinite(solution).all():
                break
            residual = rhs - matrix @ solution
        return self._factors.solve(rhs, transposed=transposed)

    @cached_property
    def _factors(self) -> System:
        return self._fallback(self._matrix)


# Row starts, columns and values. Unsigned indices spare compiled loops a test for negative ones.
_Rows = tuple[Array, Array, Array]


class Split(NamedTuple):
    """The matrix as D (I + L + U), without its zeros."""

    #: The diagonal of D⁻¹.
    scale: Array
    lower: _Rows
    #: With its rows, and the entries of each, from last to first: the order of its sweep.
    upper: _Rows

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        columns, starts = sparse.safely_cast_index_arrays(matrix, np.int32)
        return cls(*_split(starts.view(np.uint32), columns.view(np.uint32), matrix.data))


@compiled
def _split(starts: Array, columns: Array, values: Array) -> tuple[Array, _Rows, _Rows]:
    """L fills one pair of arrays from the front, and U from the back."""
    size = len(starts) - 1
    scale, kept_columns, kept_values = np.empty(size), np.empty_like(columns), np.empty_like(values)
    lower_starts, upper_starts = np.zeros_like(starts), np.empty_like(starts)
    front, back = 0, len(values)
    upper_starts[size] = back
    for row in range(size):
        diagonal = 0.0
        for entry in range(starts[row], starts[row + 1]):
            diagonal += values[entry] if columns[entry] == row else 0.0
        scale[row] = 1 / diagonal
        for entry in range(starts[row], starts[row + 1]):
            if columns[entry] != row and values[entry] != 0:
                is_lower = columns[entry] < row
                slot = np.uint64(front if is_lower else back - 1)
                kept_columns[slot], kept_values[slot] = columns[entry], values[entry] * scale[row]
                front, back = front + is_lower, back - (not is_lower)
        lower_starts[row + 1], upper_starts[size - 1 - row] = front, back
    return (
        scale,
        (lower_starts, kept_columns, kept_values),
        (upper_starts, kept_columns, kept_values),
    )


@compiled
def _less_row(total: float, rows: _Rows, place: int, vector: Array) -> float:
    starts, columns, values = rows
    for entry in range(starts[place], starts[place + 1]):
        total -= values[entry] * vector[columns[entry]]
    return total


@compiled
def _sweep_up(upper: _Rows, vector: Array, out: Array) -> None:
    """out ← (I + U)⁻¹ vector."""
    for place in range(len(vector)):
        row = np.uint64(len(vector) - 1 - place)
        out[row] = _less_row(vector[row], upper, place, out)


@compiled
def preconditioned(lower: _Rows, upper: _Rows, vector: Array, work: Array, out: Array) -> None:
    """The matrix between its two sweeps, for the price of one product (Eisenstat's trick)."""
    _sweep_up(upper, vector, work)
    for row in range(len(vector)):
        # `work` holds the sweep down in the rows behind, and the sweep up in those ahead.
        swept_up = work[row]
        work[row] = _less_row(vector[row] - swept_up, lower, row, work)
        out[row] = work[row] + swept_up


@compiled
def _bicgstab(scale: Array, lower: _Rows, upper: _Rows, rhs: Array, tolerance: float) -> Array:
    """Each pass over the vectors also takes the inner products that come next."""
    size = len(rhs)
    residual, shadow = np.empty(size), np.empty(size)
    square = overlap = 0.0
    for row in range(size):
        residual[row] = _less_row(rhs[row] * scale[row], lower, row, residual)
        # The usual shadow vector, the first residual, breaks down when that is sparse.
        shadow[row] = (row * 2654435761) % 1021 - 400.0
        square += residual[row] ** 2
        overlap += shadow[row] * residual[row]
    goal = tolerance**2 * square
    direction, solution = residual.copy(), np.zeros(size)
    image, smoothed, work = np.empty(size), np.empty(size), np.empty(size)
    for _ in range(_ITERATIONS):
        preconditioned(lower, upper, direction, work, image)
        length, square = overlap / (shadow @ image), 0.0
        for row in range(size):
            solution[row] += length * direction[row]
            residual[row] -= length * image[row]
            square += residual[row] ** 2
        if not square > goal:
            break
        preconditioned(lower, upper, residual, work, smoothed)
        weight = (smoothed @ residual) / (smoothed @ smoothed)
        previous, square, overlap = overlap, 0.0, 0.0
        for row in range(size):
            solution[row] += weight * residual[row]
            residual[row] -= weight * smoothed[row]
            square += residual[row] ** 2
            overlap += shadow[row] * residual[row]
        if not square > goal or overlap == 0:
            break
        momentum = overlap / previous * length / weight
        for row in range(size):
            direction[row] = residual[row] + momentum * (direction[row] - weight * image[row])
    _sweep_up(upper, solution, work)
    return work
