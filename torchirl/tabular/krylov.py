"""BiCGSTAB with Gauss-Seidel sweeps, for models too large or too well connected to factorise."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from torchirl.core.arrays import Array
from torchirl.core.compiled import compiled
from torchirl.core.threads import parallel_map

if TYPE_CHECKING:
    from torchirl.tabular.solves import System

_ITERATIONS = 300
_RESTARTS = 6


class Krylov:
    """Solves with a matrix whose rows are sorted and hold their diagonal entry.

    A chain that mixes too slowly for the iteration goes to `fallback`. Such chains have little
    connection between their parts, so they factorise well.
    """

    def __init__(
        self, matrix: sparse.csr_array, fallback: Callable[[sparse.csr_array], "System"]
    ) -> None:
        self._matrix = matrix
        self._fallback = fallback

    def solve(self, rhs: Array, *, transposed: bool = False, tolerance: float = 1e-11) -> Array:
        if rhs.ndim == 2:
            solve = partial(self.solve, transposed=transposed, tolerance=tolerance)
            return np.stack(parallel_map(solve, list(rhs.T)), axis=1)
        matrix, diagonal = self._transposed if transposed else self._forward
        solution, residual = np.zeros(len(rhs)), np.array(rhs, dtype=float)
        goal = tolerance * np.linalg.norm(rhs)
        rows = (matrix.indptr.view(np.uint32), matrix.indices.view(np.uint32), matrix.data)
        for _ in range(_RESTARTS):
            remaining = np.linalg.norm(residual)
            # Rounding in the solution puts a floor under the residual.
            if remaining <= goal + 1e-15 * np.linalg.norm(solution):
                return solution
            solution += _bicgstab((*rows, diagonal), residual, 0.3 * goal / remaining)
            if not np.isfinite(solution).all():
                break
            residual = rhs - matrix @ solution
        return self._factors.solve(rhs, transposed=transposed)

    @cached_property
    def _forward(self) -> tuple[sparse.csr_array, Array]:
        return self._matrix, _diagonal_entries(self._matrix.indptr, self._matrix.indices)

    @cached_property
    def _transposed(self) -> tuple[sparse.csr_array, Array]:
        matrix = self._matrix.T.tocsr()
        return matrix, _diagonal_entries(matrix.indptr, matrix.indices)

    @cached_property
    def _factors(self) -> "System":
        return self._fallback(self._matrix)


# Row starts, columns, values and the position of each diagonal entry. Unsigned indices spare the
# compiled loops a test for negative ones.
_Rows = tuple[Array, Array, Array, Array]


@compiled
def _diagonal_entries(starts: Array, columns: Array) -> Array:
    entries = np.empty(len(starts) - 1, dtype=np.uint32)
    for row in range(len(entries)):
        entry = starts[row]
        while columns[entry] != row:
            entry += 1
        entries[row] = entry
    return entries


@compiled
def _sweep_down(rows: _Rows, scale: Array, vector: Array) -> None:
    """vector ← (I + D⁻¹L)⁻¹ vector, where `scale` is the diagonal of D⁻¹."""
    starts, columns, values, diagonal = rows
    for row in range(len(vector)):
        total = 0.0
        for entry in range(starts[row], diagonal[row]):
            total += values[entry] * vector[columns[entry]]
        vector[row] -= scale[row] * total


@compiled
def _sweep_up(rows: _Rows, scale: Array, vector: Array, out: Array) -> None:
    """out ← (I + D⁻¹U)⁻¹ vector."""
    starts, columns, values, diagonal = rows
    for row in range(len(vector) - 1, -1, -1):
        total = 0.0
        for entry in range(np.uint32(diagonal[row] + 1), starts[row + 1]):
            total += values[entry] * out[columns[entry]]
        out[row] = vector[row] - scale[row] * total


@compiled
def _preconditioned(rows: _Rows, scale: Array, vector: Array, work: Array, out: Array) -> None:
    """The matrix between its two sweeps, for the price of one product (Eisenstat's trick)."""
    _sweep_up(rows, scale, vector, work)
    for row in range(len(vector)):
        out[row] = vector[row] - work[row]
    _sweep_down(rows, scale, out)
    out += work


@compiled
def _bicgstab(rows: _Rows, rhs: Array, tolerance: float) -> Array:
    size = len(rhs)
    scale = 1 / rows[2][rows[3]]
    residual = rhs * scale
    _sweep_down(rows, scale, residual)
    goal = tolerance**2 * (residual @ residual)
    # The usual shadow vector, the first residual, breaks down when that is sparse.
    shadow = np.empty(size)
    for row in range(size):
        shadow[row] = (row * 2654435761) % 1021 - 400.0
    direction, solution = residual.copy(), np.zeros(size)
    image, smoothed, work = np.empty(size), np.empty(size), np.empty(size)
    overlap = shadow @ residual
    for _ in range(_ITERATIONS):
        _preconditioned(rows, scale, direction, work, image)
        length = overlap / (shadow @ image)
        for row in range(size):
            solution[row] += length * direction[row]
            residual[row] -= length * image[row]
        if not residual @ residual > goal:
            break
        _preconditioned(rows, scale, residual, work, smoothed)
        weight = (smoothed @ residual) / (smoothed @ smoothed)
        for row in range(size):
            solution[row] += weight * residual[row]
            residual[row] -= weight * smoothed[row]
        previous, overlap = overlap, shadow @ residual
        if not residual @ residual > goal or overlap == 0:
            break
        momentum = overlap / previous * length / weight
        for row in range(size):
            direction[row] = residual[row] + momentum * (direction[row] - weight * image[row])
    _sweep_up(rows, scale, solution, work)
    return work
