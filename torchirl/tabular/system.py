"""What every linear solver offers."""

from typing import Protocol

from torchirl.core.arrays import Array


class System(Protocol):
    """I − γ P_π for one policy. Where it is singular, solutions are not finite."""

    def solve(self, rhs: Array, *, transposed: bool = False, tolerance: float = 1e-11) -> Array:
        """`rhs` is (S,) or (S, K). Iterative methods stop at a relative residual of `tolerance`."""
