"""Sets of policies that are bounded state by state. Their occupancies form U and Υ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from torchirl.core.arrays import Array, row_sum
from torchirl.core.mdp import TabularMDP


@dataclass(frozen=True, eq=False)
class PolicySet:
    """The policies that take only `allowed` actions, and keep within bounds in `banded` states.

    A vertex of the set is held compactly, as one action a state and the rows of banded states.
    """

    allowed: Array  # (S, A)
    banded: Array  # (B,) states
    least: Array  # (B, A) probabilities
    most: Array  # (B, A)

    @classmethod
    def taking(cls, allowed: Array) -> "PolicySet":
        no_rows = np.zeros((0, allowed.shape[1]))
        return cls(allowed, np.zeros(0, dtype=int), no_rows, no_rows)

    @classmethod
    def of(cls, mdp: TabularMDP) -> "PolicySet":
        return cls.taking(mdp.available)

    def greedy(self, q: Array) -> tuple[Array, Array]:
        """The vertex that maximises `q` (S, A), which is −∞ where an action is not allowed."""
        # Each action gets its least share, and the best ones fill up with what is left.
        order = np.argsort(-q[self.banded], axis=1, kind="stable")
        room = np.take_along_axis(self.most - self.least, order, axis=1)
        left = (1 - row_sum(self.least))[:, None] - (room.cumsum(axis=1) - room)
        extra = np.empty_like(room)
        np.put_along_axis(extra, order, np.clip(left, 0, room), axis=1)
        return q.argmax(axis=1), self.least + extra

    def policy(self, actions: Array, banded_rows: Array) -> Array:
        """(S, A) the probabilities of a vertex. Rows of terminal states are zero."""
        policy = np.zeros(self.allowed.shape)
        policy.ravel()[self._first_pairs + actions] = self._alive
        policy[self.banded] = banded_rows
        return policy

    @cached_property
    def _first_pairs(self) -> Array:
        return np.arange(0, self.allowed.size, self.allowed.shape[1])

    @cached_property
    def _alive(self) -> Array:
        return (row_sum(self.allowed) > 0).astype(float)
