"""Linear systems (I − γ P_π) x = b, by whichever method suits the model."""

from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from torchirl.core.arrays import Array
from torchirl.core.mdp import TabularMDP

DENSE_STATES = 256
# Above either limit, a sparse LU costs more than the Krylov solves that it would serve.
_LU_STATES = 20_000
_LU_WORK = 1e8


class System(Protocol):
    """I − γ P_π for one policy. Where it is singular, solutions are not finite."""

    def solve(self, rhs: Array, *, transposed: bool = False, tolerance: float = 1e-11) -> Array:
        """`rhs` is (S,) or (S, K). Iterative methods stop at a relative residual of `tolerance`."""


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
            self._by_lu = size <= _LU_STATES and elimination_work(pattern) <= _LU_WORK
        # One product with this matrix turns a policy into the entries of −γ P_π.
        self._entries = sparse.csc_array(
            (-mdp.discount * transitions.data, slots.astype(np.int32), transitions.indptr),
            shape=(n_slots, transitions.shape[0]),
        )

    def __call__(self, policy: Array) -> System:
        if self._size <= DENSE_STATES:
            return DenseLU(self._values(policy).reshape(self._size, self._size))
        if self._by_lu:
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


def elimination_work(pattern: sparse.csr_array) -> float:
    """An upper estimate of an LU's operations: the squared row widths in a banded order."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    symmetric = sparse.csr_array(pattern + pattern.T)
    rank = np.argsort(reverse_cuthill_mckee(symmetric, symmetric_mode=True))
    widths = rank - np.minimum.reduceat(rank[symmetric.indices], symmetric.indptr[:-1])
    return float(np.square(widths, dtype=float).sum())
