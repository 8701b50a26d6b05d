"""The one place that talks to HiGHS. It reports trouble by return codes, so each is read."""

from typing import Any

import highspy
import numpy as np
from scipy import sparse

from torchirl.core.arrays import Array
from torchirl.core.errors import TrainingError

# An ill-conditioned program may not meet the first. Callers certify what they get themselves.
_TOLERANCES = (1e-10, 1e-9, 1e-7)
_PRIMAL_SIMPLEX = 4


class LinearProgram:
    """Minimise cost·x, with bounds on x and on each row of the matrix times x."""

    def __init__(self, row_low: Array, row_high: Array) -> None:
        self._highs = highspy.Highs()
        self._set("output_flag", False)
        self._set("small_matrix_value", 1e-12)
        starts, nothing = np.zeros(len(row_low), dtype=np.int32), np.zeros(0)
        added = self._highs.addRows(len(row_low), row_low, row_high, 0, starts, nothing, nothing)
        _check(added, "the bounds of the rows")

    def add_columns(self, matrix: Any, cost: Any = 0.0, low: Any = 0.0, high: Any = np.inf) -> None:
        matrix = sparse.csc_array(matrix)
        count = matrix.shape[1]
        vectors = (np.full(count, values, dtype=float) for values in (cost, low, high))
        entries = matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
        _check(self._highs.addCols(count, *vectors, *entries), "the columns")

    def solve(self) -> tuple[Array, Array]:
        """The optimal x, and the duals of the rows."""
        for tolerance in _TOLERANCES:
            self._set("primal_feasibility_tolerance", tolerance)
            self._set("dual_feasibility_tolerance", tolerance)
            if self._run():
                break
            status = self._highs.modelStatusToString(self._highs.getModelStatus())
            self._highs.clearSolver()
        else:
            raise TrainingError(
                f"HiGHS did not solve a linear program: its status is {status!r}. "
                "Bring the features to similar scales, or try the other algo.solver."
            )
        # New columns leave the basis feasible, so primal simplex goes on from it best.
        self._set("simplex_strategy", _PRIMAL_SIMPLEX)
        solution = self._highs.getSolution()
        return np.array(solution.col_value), np.array(solution.row_dual)

    def _run(self) -> bool:
        failed = self._highs.run() == highspy.HighsStatus.kError
        return not failed and self._highs.getModelStatus() == highspy.HighsModelStatus.kOptimal

    def _set(self, name: str, value: Any) -> None:
        _check(self._highs.setOptionValue(name, value), f"the option {name}={value}")


def _check(status: Any, what: str) -> None:
    if status == highspy.HighsStatus.kError:
        raise TrainingError(f"HiGHS rejected {what}.")
