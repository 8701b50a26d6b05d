"""The tabular model."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from torchirl.core import checks
from torchirl.core.arrays import Array, normalise_rows
from torchirl.core.errors import InputError
from torchirl.core.features import Features
from torchirl.core.labels import Labels

# Probabilities typed with a few decimals, such as three times 0.3333, count as summing to 1.
SUM_TOLERANCE = 2e-4


class TabularMDP:
    """Dynamics, start, discount and features of a finite decision process. It holds no reward.

    Args:
        transitions: A sparse or dense matrix (S·A, S) whose row `s * A + a` is the distribution
            of the next state, or an array (S, A, S). A row of zeros is an unavailable action,
            and a state with no available action is terminal. Its reward is paid once, on arrival.
        discount: From 0 to 1. At 1, every state must be able to reach a terminal one.
        features: (S, K), (S, A, K) or (S·A, K); dense or sparse. Default: one feature a state.
        start: (S,) probabilities. Default: uniform over the non-terminal states.
        states, actions, feature_names: Labels. Default: 0, 1, 2 and so on.
    """

    #: (S, A) the number of moves, real and of the prior, behind each estimated row of transitions.
    #: None where the transitions are known.
    sample_sizes: Array | None = None
    #: (S, A) the pairs that an estimated model lacks only because its log avoids them.
    shunned: Array | None = None

    def __init__(
        self,
        transitions: Any,
        discount: float,
        *,
        features: Any = None,
        start: ArrayLike | None = None,
        states: ArrayLike | None = None,
        actions: ArrayLike | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        self.discount = checks.number("discount", discount, 0, 1)
        self.transitions = _as_pair_matrix(transitions)
        self.n_states: int = self.transitions.shape[1]
        self.n_actions: int = self.transitions.shape[0] // self.n_states
        self.shape = (self.n_states, self.n_actions)
        self.states = _labels("state", states, self.n_states)
        self.actions = _labels("action", actions, self.n_actions)
        self.available = np.diff(self.transitions.indptr).reshape(self.shape) > 0
        self.terminal: Array = ~self.available.any(axis=1)
        if self.terminal.all():
            raise InputError("The model has no transitions. Give at least one state an action.")
        self._normalise_transitions()
        self.start, self.is_start_given = self._checked_start(start), start is not None
        self.features = Features(features, feature_names, self.states, self.available)
        if self.discount == 1:
            self._check_episodes_end()

    def __repr__(self) -> str:
        return (
            f"TabularMDP({self.n_states:,} states, {self.n_actions:,} actions, "
            f"{self.features.count:,} features, discount {self.discount})"
        )

    @cached_property
    def uniform_policy(self) -> Array:
        """(S, A): every available action is equally likely."""
        return normalise_rows(self.available)

    @cached_property
    def state_graph(self) -> sparse.csr_array:
        """(S, S): nonzero where some action can lead from one state to another."""
        matrix = self.transitions
        rows = (matrix.data, matrix.indices, matrix.indptr[:: self.n_actions])
        graph = sparse.csr_array(rows, shape=(self.n_states, self.n_states), copy=True)
        graph.sum_duplicates()
        return graph

    @cached_property
    def exits(self) -> Array:
        """(S, A) where tables of pairs keep a terminal state's visits: under its first action."""
        return self.terminal[:, None] & (np.arange(self.n_actions) == 0)

    @cached_property
    def final_states(self) -> Array:
        """(S,) where an episode may be over: terminal states, and those written as self-loops.

        A loop with several actions and no features is none. It would earn its entropy for ever.
        """
        graph, features = self.state_graph, self.features
        is_absorbing = (np.diff(graph.indptr) == 1) & (graph.diagonal() > 0)
        has_features = features.to_pairs(abs(features.matrix).sum(axis=1) > 0).any(axis=1)
        return self.terminal | (is_absorbing & (has_features | (self.available.sum(axis=1) == 1)))

    def terminal_values(self, reward: Array) -> Array:
        """(S, A) to (S,): what arriving pays, where it is alike for all actions, and else 0."""
        values, rows = np.zeros(self.n_states), reward[self.terminal]
        is_alike = np.isclose(rows, rows[:, :1], rtol=1e-9, atol=1e-12).all(axis=1)
        values[self.terminal] = np.where(is_alike & np.isfinite(rows[:, 0]), rows[:, 0], 0.0)
        return values

    def with_arrivals(self, occupancy: Array) -> Array:
        """(S, A) discounted visits, completed by those to the terminal states."""
        arrivals = self.start + self.discount * (occupancy.ravel() @ self.transitions)
        return occupancy + arrivals[:, None] * self.exits

    def details(self) -> dict[str, Any]:
        """What a summary should say of the model, since a slip in a table would show here."""
        ends = self.states.values[self.terminal]
        return {"terminal_states": checks.listing(ends)} if len(ends) else {}

    def expected_next(self, values: Array) -> Array:
        """(S, ...) to (S, A, ...): the mean of `values` over the next state of each pair."""
        return (self.transitions @ values).reshape(self.shape + values.shape[1:])

    def draw_next(self, states: Array, actions: Array, rng: np.random.Generator) -> Array:
        """Draw a next state for each available pair. All three are positions, not labels."""
        pairs = states * self.n_actions + actions
        first, end = self.transitions.indptr[pairs], self.transitions.indptr[pairs + 1]
        targets = self._cumulative[first] + rng.random(len(pairs))
        entries = np.searchsorted(self._cumulative, targets, side="right") - 1
        return self.transitions.indices[np.minimum(entries, end - 1)].astype(np.int64)

    def offers_same_choices(self, other: "TabularMDP") -> bool:
        """Whether a policy for one model is a policy for the other."""
        pairs = [
            (self.states.values, other.states.values),
            (self.actions.values, other.actions.values),
            (self.available, other.available),
        ]
        return all(np.array_equal(own, theirs) for own, theirs in pairs)

    def describe_pair(self, pair: int | np.integer) -> str:
        state, action = divmod(int(pair), self.n_actions)
        return f"state {self.states[state]!r}, action {self.actions[action]!r}"

    @cached_property
    def _cumulative(self) -> Array:
        return np.concatenate([[0.0], self.transitions.data.cumsum()])

    def _normalise_transitions(self) -> None:
        matrix = self.transitions
        invalid = np.flatnonzero(~(matrix.data >= 0))
        if len(invalid):
            pair = np.searchsorted(matrix.indptr, invalid[0], side="right") - 1
            raise InputError(
                f"A transition probability of {self.describe_pair(pair)} is "
                f"{matrix.data[invalid[0]]}. Probabilities must be numbers from 0 to 1."
            )
        totals = matrix @ np.ones(self.n_states)
        wrong = np.flatnonzero(self.available.ravel() & (np.abs(totals - 1) > SUM_TOLERANCE))
        if len(wrong):
            raise InputError(
                f"The transition probabilities of {self.describe_pair(wrong[0])} sum to "
                f"{totals[wrong[0]]:.6g}. Correct them so that they sum to 1."
            )
        matrix.data /= np.repeat(totals, np.diff(matrix.indptr))

    def _checked_start(self, start: ArrayLike | None) -> Array:
        if start is None:
            return ~self.terminal / np.count_nonzero(~self.terminal)
        start = checks.numbers("start", start)
        if start.shape != (self.n_states,) or not (start >= 0).all():
            raise InputError(
                f"The start distribution must be {self.n_states} probabilities, one a state, "
                "none negative or NaN."
            )
        if abs(start.sum() - 1) > SUM_TOLERANCE:
            raise InputError(
                f"The start probabilities sum to {start.sum():.6g}. "
                "Correct them so that they sum to 1."
            )
        if not start[~self.terminal].any():
            raise InputError(
                "Every start is a terminal state. Let episodes begin where they can act."
            )
        return start / start.sum()

    def _check_episodes_end(self) -> None:
        from scipy.sparse.csgraph import dijkstra

        stuck = np.arange(self.n_states)
        if self.terminal.any():
            ends = np.flatnonzero(self.terminal)
            stuck = stuck[np.isinf(dijkstra(self.state_graph.T, indices=ends, min_only=True))]
        if len(stuck):
            raise InputError(
                f"discount=1 needs episodes that end, but state {self.states[stuck[0]]!r} cannot "
                "reach a terminal state (one with no actions). Use a discount below 1 or, if it is "
                "a dead end of a what-if, delete its transitions."
            )


def _as_pair_matrix(transitions: Any) -> sparse.csr_array:
    if not sparse.issparse(transitions):
        transitions = checks.numbers("transitions", transitions)
    shape = transitions.shape
    if len(shape) == 3 and shape[0] == shape[2]:
        transitions = transitions.reshape(shape[0] * shape[1], shape[2])
    if transitions.ndim != 2 or 0 in shape or transitions.shape[0] % shape[-1]:
        raise InputError(f"transitions must have shape (S, A, S) or (S·A, S); got {shape}.")
    checks.fits_in_memory(
        f"A model with {transitions.shape[0]:,} state-action pairs",
        100 * transitions.shape[0],
        "Number the states from 0 without gaps, and pass their labels as `states`.",
    )
    matrix = sparse.csr_array(transitions, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    # Sweeps are bound by memory traffic, so narrow indices are faster ones.
    matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix, np.int32)
    return matrix


def _labels(kind: str, values: ArrayLike | None, count: int) -> Labels:
    labels = Labels(kind, np.arange(count) if values is None else values)
    if len(labels) != count:
        raise InputError(f"The transitions have {count} {kind}s, but {len(labels)} are named.")
    return labels
