"""Value iteration for simulators whose state is two numbers."""

from collections.abc import Iterable

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.env import ArrayEnv


class Grid:
    """`size` × `size` nodes over a rectangle, with bilinear interpolation between them."""

    def __init__(self, low: tuple[float, float], high: tuple[float, float], size: int) -> None:
        self._low, self._size = np.array(low), size
        self._spacing = (high - self._low) / (size - 1)
        self.nodes = self._low + self._spacing * np.indices((size, size)).reshape(2, -1).T

    def corners(self, points: Array) -> tuple[Array, Array]:
        """The four nodes around each point, (N, 4), and their weights, (N, 4)."""
        size = self._size
        places = ((points - self._low) / self._spacing).clip(0, size - 1)
        cells = np.minimum(places.astype(int), size - 2)
        u, v = (places - cells).T
        weights = np.array([(1 - u) * (1 - v), (1 - u) * v, u * (1 - v), u * v]).T
        return size * cells[:, :1] + cells[:, 1:] + (0, 1, size, size + 1), weights

    def interpolate(self, table: Array, points: Array) -> Array:
        """A table (nodes, K), read at N points: (N, K)."""
        nodes, weights = self.corners(points)
        return np.einsum("nc,nck->nk", weights, table[nodes])


def action_values(
    outcomes: Iterable[tuple[float, ArrayEnv]], grid: Grid, actions: Array, horizon: int
) -> Array:
    """(nodes, actions): the best undiscounted return over `horizon` steps after each action.

    The dynamics are a mixture: `outcomes` holds deterministic simulators, with their chances.
    """
    # Loaded here, so that merely stepping a simulator does not wait for SciPy.
    from scipy import sparse

    n_nodes, n_actions = len(grid.nodes), len(actions)
    states, taken = np.tile(grid.nodes, (n_actions, 1)), actions.repeat(n_nodes, axis=0)
    rewards = np.zeros(len(states))
    transitions = sparse.csr_array((len(states), n_nodes))
    for chance, env in outcomes:
        reached, paid, terminated = env.advance(states, taken, np.random.default_rng(0))
        nodes, weights = grid.corners(reached)
        weights[terminated] = 0
        entries = weights.ravel(), nodes.ravel(), 4 * np.arange(len(states) + 1)
        transitions += chance * sparse.csr_array(entries, shape=transitions.shape)
        rewards += chance * paid
    values = np.zeros((n_actions, n_nodes))
    for _ in range(horizon):
        values = (rewards + transitions @ values.max(axis=0)).reshape(values.shape)
    return values.T
