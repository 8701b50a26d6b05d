"""Transitions estimated from a log: its counted moves, and a prior for what it leaves open."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.core.labels import Labels
from torchirl.core.mdp import TabularMDP
from torchirl.data.endings import ended_episodes
from torchirl.data.table import Column
from torchirl.data.transition_prior import posterior

# A toy log may have this many states that occur once, whatever its size.
_FEW_STATES = 10


@dataclass(frozen=True)
class Dynamics:
    """A matrix (S·A, S) with its labels: of probabilities, or of counts."""

    matrix: sparse.csr_array
    states: Labels
    actions: Labels

    @property
    def available(self) -> Array:
        return np.diff(self.matrix.indptr).reshape(len(self.states), len(self.actions)) > 0


@dataclass(frozen=True)
class CountedMoves(Dynamics):
    #: (S, A) the steps taken, also those whose outcome was not recorded.
    choices: Array
    #: (S, A) the pairs that may exist. A terminal state has none.
    offered: Array
    #: Whether the last state is one that we added, for endings that the log does not name.
    has_added_end: bool

    @property
    def available(self) -> Array:
        return self.offered


class EstimatedMDP(TabularMDP):
    """A model whose transitions are the posterior mean, given the moves of a log.

    Attributes:
        unseen_pairs: The number of state-action pairs whose outcome the log never shows.
        shunned_pairs: How many of those are unavailable, as the log avoids them.
    """

    def __init__(self, moves: CountedMoves, discount: float, **parts: Any) -> None:
        features = parts["features"]
        if features is not None:
            features = features.reshape(len(moves.states), -1, features.shape[1]).mean(axis=1)
        # At discount 0 no choice depends on its outcome.
        counts = posterior(moves.matrix, moves.choices, moves.offered, features, discount != 0)
        totals = counts.sum(axis=1)
        counts.data /= totals.repeat(np.diff(counts.indptr))
        super().__init__(counts, discount, **parts)
        self.sample_sizes = totals.reshape(self.shape)
        self.shunned = moves.available & ~self.available
        self.shunned_pairs = int(np.count_nonzero(self.shunned))
        is_unseen = np.diff(moves.matrix.indptr).reshape(self.shape) == 0
        self.unseen_pairs = int(np.count_nonzero(is_unseen & moves.available))

    def details(self) -> dict[str, Any]:
        counts = {"unseen_pairs": self.unseen_pairs, "shunned_pairs": self.shunned_pairs}
        return super().details() | counts


def count_moves(
    demos: Demonstrations, discount: float, held_out: Demonstrations | None = None
) -> CountedMoves:
    """The model has the states and actions of `held_out` too, but none of its moves."""
    if demos.actions is None or not demos.has_next.any():
        raise InputError(
            f"Transitions cannot be estimated from {demos.source}: that needs states, actions and "
            "the states that followed. Give env.transitions, or a log of episodes with actions."
        )
    if any(part.ndim != 1 or part.dtype.names for part in (demos.observations, demos.actions)):
        raise InputError(
            f"A tabular model needs one label for each state and action, but {demos.source} has "
            "vectors. Name one column each with demos.columns.state and demos.columns.action."
        )
    logs = [demos] if held_out is None else [demos, held_out]
    seen = [part for log in logs for part in (log.observations, log.final_observations)]
    states, (origins, finals, *held_out_states) = index_labels(
        "state", *(Column(part, labels=demos.state_labels) for part in seen)
    )
    actions, (taken, *_) = index_labels(
        "action", *(Column(np.asarray(log.actions), labels=demos.action_labels) for log in logs)
    )
    finals = np.where(demos.has_final, finals, origins[demos.last_steps])
    if discount != 0:
        _check_states_recur(origins, finals[demos.has_final], demos.source)

    ended = ended_episodes(demos, origins, taken, finals, actions)
    # An episode may end in a state in which others act. It then needs an ending of its own.
    is_acted_in = np.bincount(origins, minlength=len(states)) > 0
    if (needs_end := ended & is_acted_in[finals]).any():
        finals[needs_end] = len(states)
        states = Labels("state", np.append(states.values, _end_label(states)))
    terminal = np.bincount(finals[ended], minlength=len(states)) > 0
    if held_out is not None and held_out.terminated is not None:
        ends = held_out_states[1][held_out.terminated & held_out.has_final]
        terminal[np.setdiff1d(ends, np.concatenate([origins, held_out_states[0]]))] = True

    destinations, is_known = np.roll(origins, -1), demos.has_next.copy()
    destinations[demos.last_steps] = finals
    is_known[demos.last_steps] |= ended
    pairs = origins * len(actions) + taken
    ones = np.ones(is_known.sum())
    counts = pair_matrix(states, actions, pairs[is_known], destinations[is_known], ones)
    choices = np.bincount(pairs, minlength=counts.shape[0]).reshape(len(states), -1)
    offered = ~terminal[:, None].repeat(len(actions), axis=1)
    return CountedMoves(counts, states, actions, choices, offered, bool(needs_end.any()))


def index_labels(kind: str, *columns: Column) -> tuple[Labels, list[Array]]:
    """The sorted labels used in columns of one vocabulary, and each row's position in them."""
    used = np.unique(np.concatenate([pl.Series(c.values).unique().to_numpy() for c in columns]))
    vocabulary = columns[0].labels
    labels = Labels(kind, used if vocabulary is None else vocabulary[used])
    return labels, [np.searchsorted(used, column.values) for column in columns]


def pair_matrix(
    states: Labels, actions: Labels, pairs: Array, destinations: Array, weights: Array
) -> sparse.csr_array:
    """(S·A, S), in which repeated entries add up."""
    checks.fits_in_memory(
        f"A model of {len(states):,} states and {len(actions):,} actions",
        200 * len(states) * len(actions),
        "Group measured values into bins, and give actions names that states share.",
    )
    shape = (len(states) * len(actions), len(states))
    matrix = sparse.csr_array((weights, (pairs, destinations)), shape=shape)
    matrix.eliminate_zeros()
    return matrix


def _end_label(states: Labels) -> Any:
    """The label of the state that we add for endings whose final state was not recorded."""
    return "(end)" if states.values.dtype.kind == "U" else min(states.values.min().item(), 0) - 1


def _check_states_recur(origins: Array, finals: Array, source: str) -> None:
    # Among scattered moves, the end of one is the start of another: one visit, listed twice.
    size = max(origins.max(), finals.max(initial=0)) + 1
    visits = np.maximum(np.bincount(origins, minlength=size), np.bincount(finals, minlength=size))
    once, count = np.count_nonzero(visits == 1), np.count_nonzero(visits)
    if once > max(count / 2, _FEW_STATES):
        raise InputError(
            f"{once:,} of the {count:,} states in {source} occur only once, which is too thin to "
            "estimate transitions from. Group the states into fewer bins, give a longer log, or "
            "give env.transitions."
        )
