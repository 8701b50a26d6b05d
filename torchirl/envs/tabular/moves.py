"""Transition matrices for moves that sometimes slip."""

import numpy as np
from scipy import sparse

from torchirl.core import checks
from torchirl.core.arrays import Array

# Up, down, left and right, as changes of (row, column).
COMPASS = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])


def grid_cells(size: int) -> tuple[Array, Array]:
    """The row and the column of each state of a square grid."""
    size = checks.integer("size", size, 2)
    checks.fits_in_memory(f"A {size:,} × {size:,} grid", 1500 * size**2, "Use a smaller size.")
    return np.divmod(np.arange(size * size), size)


def compass_targets(size: int) -> Array:
    """(S, 4) the cell that each move reaches. A move off the grid stays where it is."""
    rows, columns = grid_cells(size)
    next_rows = np.clip(rows[:, None] + COMPASS[:, 0], 0, size - 1)
    return next_rows * size + np.clip(columns[:, None] + COMPASS[:, 1], 0, size - 1)


def slipping_moves(
    targets: Array, noise: float, available: Array | None = None
) -> sparse.csr_array:
    """Action a leads to `targets[s, a]`; with probability `noise`, to a random entry of the row."""
    noise = checks.number("noise", noise, 0, 1)
    n_states, n_actions = targets.shape
    chances = (1 - noise) * np.eye(n_actions) + noise / n_actions
    if available is None:
        available = np.ones(targets.shape, dtype=bool)
    values = available[:, :, None] * chances
    columns = np.broadcast_to(targets[:, None, :].astype(np.int32), values.shape)
    starts = np.arange(0, values.size + 1, n_actions, dtype=np.int32)
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (targets.size, n_states))
