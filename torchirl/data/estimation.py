"""Transitions counted from a log."""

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

# An action is a reset if two uses of it in different states share their destination this often.
_RESET_AGREEMENT = 0.25
# The most destinations that a guessed row has, which keeps the model sparse.
_RESET_DESTINATIONS = 8


class EstimatedMDP(TabularMDP):
    """A model counted from a log. For `unseen_pairs` state-action pairs the outcome is a guess."""

    def __init__(self, *args: Any, unseen_pairs: int, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.unseen_pairs = unseen_pairs


@dataclass(frozen=True)
class Dynamics:
    """The transition matrix (S·A, S) with its labels. `unseen_pairs` is None unless estimated."""

    matrix: sparse.csr_array
    states: Labels
    actions: Labels
    unseen_pairs: int | None = None

    @property
    def available(self) -> Array:
        return np.diff(self.matrix.indptr).reshape(len(self.states), len(self.actions)) > 0


def estimate(demos: Demonstrations) -> Dynamics:
    """The frequencies of the observed moves, with every action available until an episode ends.

    A state is terminal only if episodes terminated there, and none ever acted in it. A pair whose
    outcome was never seen goes where its action usually leads if that hardly depends on the state,
    as after a repair; otherwise it stays in its state.
    """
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
    states, (origins, finals) = index_labels(
        "state",
        Column(demos.observations, labels=demos.state_labels),
        Column(demos.final_observations, labels=demos.state_labels),
    )
    actions, (taken,) = index_labels("action", Column(demos.actions, labels=demos.action_labels))

    ended = ended_episodes(demos, taken, actions)
    if (ended & ~demos.has_final).any():
        finals = np.where(demos.has_final, finals, len(states))
        states = Labels("state", np.append(states.values, _end_label(states)))
    destinations, seen = np.roll(origins, -1), demos.has_next.copy()
    destinations[demos.last_steps] = finals
    seen[demos.last_steps] |= ended
    terminal = np.zeros(len(states), dtype=bool)
    terminal[finals[ended]] = True
    terminal[origins] = False

    pairs = origins * len(actions) + taken
    counts = pair_matrix(states, actions, pairs[seen], destinations[seen], np.ones(seen.sum()))
    unseen = (np.diff(counts.indptr) == 0).reshape(len(states), -1) & ~terminal[:, None]
    guesses = [_guess(counts, action, unseen) for action in range(len(actions))]
    counts += pair_matrix(states, actions, *map(np.concatenate, zip(*guesses, strict=True)))
    counts.data /= np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
    return Dynamics(counts, states, actions, int(unseen.sum()))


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


def _guess(counts: sparse.csr_array, action: int, unseen: Array) -> tuple[Array, Array, Array]:
    """Pairs, destinations and weights for the states where an action's outcome was never seen."""
    n_actions = unseen.shape[1]
    moves = counts[action::n_actions]
    arrivals, departures = moves.sum(axis=0), moves.sum(axis=1)
    # Among ordered couples of moves from different states: all, and those that end together.
    couples = departures.sum() ** 2 - departures @ departures
    agreeing = arrivals @ arrivals - moves.data @ moves.data
    origins = np.flatnonzero(unseen[:, action])
    pairs = origins * n_actions + action
    if couples == 0 or agreeing < _RESET_AGREEMENT * couples:
        return pairs, origins, np.ones(len(pairs))
    usual = np.argsort(-arrivals, kind="stable")[:_RESET_DESTINATIONS]
    return (
        pairs.repeat(len(usual)),
        np.tile(usual, len(pairs)),
        np.tile(arrivals[usual], len(pairs)),
    )
