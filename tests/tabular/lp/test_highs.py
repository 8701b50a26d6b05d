import numpy as np
import pytest

from torchirl import TrainingError
from torchirl.tabular.lp.highs import LinearProgram


def test_a_new_column_changes_the_solution_and_the_duals():
    program = LinearProgram(np.array([6.0]), np.array([np.inf]))
    program.add_columns([[2.0]], cost=1)
    np.testing.assert_allclose(np.concatenate(program.solve()), [3, 1 / 2])
    program.add_columns([[3.0]], cost=1)
    np.testing.assert_allclose(np.concatenate(program.solve()), [0, 2, 1 / 3])


@pytest.mark.parametrize(("entry", "cost", "status"), [(-1, 1, "Infeasible"), (1, -1, "Unbounded")])
def test_every_status_but_optimal_is_an_error(entry, cost, status):
    program = LinearProgram(np.array([1.0]), np.array([np.inf]))
    program.add_columns([[float(entry)]], cost=cost)
    with pytest.raises(TrainingError, match=status):
        program.solve()


def test_rejected_input_is_an_error():
    with pytest.raises(TrainingError, match="rejected the columns"):
        LinearProgram(np.zeros(1), np.ones(1)).add_columns([[1e30]])
