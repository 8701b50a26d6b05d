"""The systems A·diag(w)·Aᵀ x = b of an interior-point method, kept sparse where A nearly is."""

import numpy as np
from scipy import sparse

from torchirl.core.arrays import Array
from torchirl.tabular.solves import Band, SparseLU

# A column with more entries is wide: it would fill a whole block of the product.
_WIDE = 100


class NormalEquations:
    """A few wide columns stay out of the product, and border it with one unknown each."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self._matrix = sparse.csc_array(matrix)
        self._heights = np.diff(self._matrix.indptr).astype(float)
        self._wide = self._heights > _WIDE
        if 2 * self._wide.sum() > matrix.shape[0]:
            self._wide[:] = False

    def exceeds(self, work: float) -> bool:
        """Whether one solve may take more operations than this."""
        if np.square(self._heights[~self._wide]).sum() > work:
            return True
        narrow = abs(self._matrix[:, ~self._wide])
        pattern = narrow @ narrow.T + sparse.eye_array(narrow.shape[0])
        border = narrow.shape[0] * float(self._wide.sum()) ** 2
        return Band(sparse.csr_array(pattern)).work + border > work

    def solve(self, weights: Array, rhs: Array) -> Array:
        scaled = self._matrix @ sparse.diags_array(np.sqrt(weights))
        narrow, wide = scaled[:, ~self._wide], scaled[:, self._wide]
        count = wide.shape[1]
        blocks = [[narrow @ narrow.T, wide], [wide.T, -sparse.eye_array(count)]]
        system = sparse.block_array(blocks, format="csr")
        factors, padded = SparseLU(system), np.pad(rhs, (0, count))
        solution = factors.solve(padded)
        if count:
            # Without its wide columns the product may be nearly singular, which costs digits.
            solution += factors.solve(padded - system @ solution)
        return solution[: len(rhs)]
