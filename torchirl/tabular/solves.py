"""Linear systems (I − γ P_π) x = b, by whichever method suits the model."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from torchirl.core.arrays import Array
from torchirl.core.mdp import TabularMDP
from torchirl.tabular.system import System

DENSE_STATES = 256
# Above either limit, a sparse LU costs more than the Krylov solves that it would serve.
_LU_STATES = 20_000
_LU_WORK = 1e8
# Up to this width, a dense band costs less than a sparse LU's bookkeeping.
_NARROW = 48


class Systems:
    """Builds the system of any policy in one model. The sparsity pattern is worked out once."""

    def __init__(self, mdp: TabularMDP) -> None:
        size, transitions = mdp.n_states, mdp.transitions
        self._size = size
        entry_states = np.repeat(np.arange(size), np.diff(transitions.indptr[:: mdp.n_actions]))
        slots = entry_states * size + transitions.indices
        self._diagonal = np.arange(size) * (size + 1)
        n_slots = size * size
        if size > DENSE_STATES:
            self._pattern = pattern = mdp.state_graph + sparse.eye_array(size, format="csr")
            keys = np.repeat(np.arange(size) * size, np.diff(pattern.indptr)) + pattern.indices
            slots, self._diagonal = keys.searchsorted(slots), keys.searchsorted(self._diagonal)
            n_slots = pattern.nnz
            self._band = Band(pattern) if size <= _LU_STATES else None
        # One product with this matrix turns a policy into the entries of −γ P_π.
        self._entries = sparse.csc_array(
            (-mdp.discount * transitions.data, slots.astype(np.int32), transitions.indptr),
            shape=(n_slots, transitions.shape[0]),
        )

    def __call__(self, policy: Array) -> System:
        if self._size <= DENSE_STATES:
            return DenseLU(self._values(policy).reshape(self._size, self._size))
        if self._band and self._band.width <= _NARROW:
            return BandLU(self._band, self._values(policy))
        if self._band and self._band.work <= _LU_WORK:
            return SparseLU(self.matrix(policy))
        from torchirl.tabular.krylov import Krylov  # Compiled, so slow to import.

        return Krylov(self.matrix(policy), fallback=SparseLU)

    def matrix(self, policy: Array) -> sparse.csr_array:
        shape = (self._size, self._size)
        if self._size <= DENSE_STATES:
            return sparse.csr_array(self._values(policy).reshape(shape))
        pattern = self._pattern
        return sparse.csr_array((self._values(policy), pattern.indices, pattern.indptr), shape)

    def _values(self, policy: Array) -> Array:
        values = self._entries @ policy.ravel()
        values[self._diagonal] += 1
        return values


class DenseLU:
    def __init__(self, matrix: Array) -> None:
        # LAPACK reads by column, so factorising the transpose saves a copy.
        self._factors, self._pivots, _ = lapack.dgetrf(matrix.T, overwrite_a=True)

    def solve(self, rhs: Array, *, transposed: bool = False, tolerance: float = 0.0) -> Array:
        return lapack.dgetrs(self._factors, self._pivots, rhs, trans=int(not transposed))[0]


class BandLU:
    def __init__(self, band: "Band", values: Array) -> None:
        self._band, width = band, band.width
        stored = np.zeros((len(band.order), 3 * width + 1))
        stored.ravel()[band.slots] = values
        self._factors, self._pivots, _ = lapack.dgbtrf(stored.T, width, width, overwrite_ab=True)

    def solve(self, rhs: Array, *, transposed: bool = False, tolerance: float = 0.0) -> Array:
        band, trans = self._band, int(not transposed)
        arguments = self._factors, band.width, band.width, rhs[band.order], self._pivots
        return lapack.dgbtrs(*arguments, trans=trans)[0][band.rank]


class SparseLU:
    def __init__(self, matrix: sparse.csr_array) -> None:
        from scipy.sparse.linalg import splu

        # The matrix is diagonally dominant, so it needs no pivoting and keeps a symmetric order.
        options = {"SymmetricMode": True, "DiagPivotThresh": 0.0, "Relax": 1, "PanelSize": 1}
        try:
            self._factors = splu(matrix.T, permc_spec="MMD_AT_PLUS_A", options=options)
        except RuntimeError:
            self._factors = None

    def solve(self, rhs: Array, *, transposed: bool = False, tolerance: float = 0.0) -> Array:
        if self._factors is None:
            return np.full(rhs.shape, np.nan)
        return self._factors.solve(rhs, trans="N" if transposed else "T")


class Band:
    """An order of the states that keeps a pattern's entries near the diagonal."""

    def __init__(self, pattern: sparse.csr_array) -> None:
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        symmetric = sparse.csr_array(pattern + pattern.T)
        self.order = reverse_cuthill_mckee(symmetric, symmetric_mode=True)
        self.rank = rank = np.argsort(self.order)
        widths = rank - np.minimum.reduceat(rank[symmetric.indices], symmetric.indptr[:-1])
        self.width = int(widths.max())
        #: An upper estimate of an LU's operations.
        self.work = float(np.square(widths, dtype=float).sum())
        self._pattern = pattern

    @cached_property
    def slots(self) -> Array:
        """Where LAPACK keeps each entry of the transpose, behind its room for pivoting."""
        pattern, rank, width = self._pattern, self.rank, self.width
        rows, columns = np.repeat(rank, np.diff(pattern.indptr)), rank[pattern.indices]
        return rows * (3 * width + 1) + 2 * width + columns - rows
