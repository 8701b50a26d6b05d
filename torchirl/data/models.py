"""Tabular models, and their true rewards, from the user's tables."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, row_sum
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.core.labels import Labels
from torchirl.core.mdp import SUM_TOLERANCE, TabularMDP
from torchirl.data.estimation import (
    CountedMoves,
    Dynamics,
    EstimatedMDP,
    count_moves,
    index_labels,
    pair_matrix,
)
from torchirl.data.frames import stack
from torchirl.data.table import Table, name_key, read_table


def load_model(
    transitions: Any = None,
    features: Any = None,
    initial: Any = None,
    *,
    discount: float,
    demos: Demonstrations | None = None,
    held_out: Demonstrations | None = None,
) -> TabularMDP:
    """A model from tables, each a path or a data frame.

    Args:
        transitions: state, action, next_state, probability. A pair with no row is unavailable.
            Default: estimated from `demos`, which gives an `EstimatedMDP`.
        features: state, optionally action, then one column a feature. Default: one a state.
            In an estimated model, a pair that has no row and is never taken is unavailable.
        initial: state, probability. Default: uniform over the non-terminal states.
        held_out: Episodes whose states and actions an estimated model must have, although it
            does not count their moves.
    """
    if transitions is not None:
        dynamics = _read_dynamics(transitions)
    elif isinstance(demos, Demonstrations):
        dynamics = count_moves(demos, discount, held_out)
    else:
        raise InputError("Give env.transitions, or demonstrations to estimate them from.")
    values = names = None
    if features is not None:
        values, names, dynamics = _read_features(features, dynamics)
    parts: dict[str, Any] = {
        "features": values,
        "feature_names": names,
        "start": None if initial is None else _read_start(initial, dynamics),
        "states": dynamics.states.values,
        "actions": dynamics.actions.values,
    }
    if isinstance(dynamics, CountedMoves):
        return EstimatedMDP(dynamics, discount, **parts)
    return TabularMDP(dynamics.matrix, discount, **parts)


def load_rewards(source: Any, mdp: TabularMDP) -> Array:
    """(S, A) from a table of state, optionally action, and reward. What is not listed is 0."""
    table = _read(source, "rewards", "state", "action", "reward")
    values = table.full_numbers(table.require("reward"))
    actions = mdp.actions if table.find("action") else None
    rewards, listed = _arrange(table, values, mdp.states, actions, isinstance(mdp, EstimatedMDP))
    return np.broadcast_to(_spread_over_endings(rewards, listed, mdp.terminal), mdp.shape).copy()


def _read(source: Any, what: str, *names: str) -> Table:
    keys = {name_key(name) for name in names}
    return read_table(source, what, lambda name: name_key(name) in keys)


def _read_dynamics(source: Any) -> Dynamics:
    table = _read(source, "transitions", "state", "action", "next_state", "probability")
    state, action, next_state = map(table.require, ("state", "action", "next_state"))
    weights = _probabilities(table)
    states, (origins, destinations) = index_labels("state", *table.full_labels(state, next_state))
    chosen = table.actions(action)
    table.refuse_empty(action, chosen.empty)
    actions, (taken,) = index_labels("action", chosen)
    pairs = origins * len(actions) + taken
    matrix = pair_matrix(states, actions, pairs, destinations, weights)
    totals = matrix.sum(axis=1)[pairs]
    for row in np.flatnonzero(np.abs(totals - 1) > SUM_TOLERANCE):
        raise InputError(
            f"{table.locate(row)}: the probabilities of state {states[origins[row]]!r}, action "
            f"{actions[taken[row]]!r} sum to {totals[row]:.6g}. Correct them so that they sum to 1."
        )
    return Dynamics(matrix, states, actions)


def _read_features(source: Any, dynamics: Dynamics) -> tuple[Array, list[str], Dynamics]:
    """The values and their names, and the dynamics with what the table adds to an estimate."""
    table = _read(source, "features", "state", "action")
    state, action = table.require("state"), table.find("action")
    # pandas saves its row numbers without a name, and reads them back as "Unnamed: 0".
    others = [name for name in table.frame.columns if name not in (state, action, "Unnamed: 0")]
    names = [name for name in others if table.is_numeric(name)]
    if not names:
        raise InputError(
            f"There is no column of numbers in {table.source} beside {state!r}. "
            "Add one column for each feature."
        )
    values = stack([table.full_numbers(name) for name in names])
    actions = dynamics.actions if action else None
    is_estimated = isinstance(dynamics, CountedMoves)
    features, listed = _arrange(table, values, dynamics.states, actions, is_estimated)
    if isinstance(dynamics, CountedMoves):
        _check_endings_named(table, dynamics, values, names, features)
        dynamics = _as_listed(table, dynamics, listed) if action else dynamics
    for s, a in np.argwhere(dynamics.available & ~listed):
        pair = f", action {dynamics.actions[a]!r}" if action else ""
        flag = " If episodes end there, flag them in a 'terminated' column." * is_estimated
        raise InputError(
            f"There is no row for state {dynamics.states[s]!r}{pair} in {table.source}. "
            f"Add it: only terminal states and unavailable actions need none.{flag}"
        )
    if notes := [name for name in others if name not in names]:
        warnings.warn(
            f"Not used as features, since they hold no numbers: the columns "
            f"{checks.listing(notes)} of {table.source}.",
            stacklevel=3,
        )
    features = _spread_over_endings(features, listed, row_sum(dynamics.available) == 0)
    return features.reshape(-1, len(names)), names, dynamics


def _as_listed(table: Table, moves: CountedMoves, listed: Array) -> CountedMoves:
    """Features by pair say which actions a state has, as far as the log does not."""
    is_taken = moves.choices > 0
    offered = moves.offered & (listed | is_taken | ~listed.any(axis=1, keepdims=True))
    ends = _positions(table, moves.states, skip_unknown=True)[_has_no_action(table)]
    offered[ends[ends >= 0]] &= is_taken[ends[ends >= 0]]
    return replace(moves, offered=offered)


def _check_endings_named(
    table: Table, moves: CountedMoves, values: Array, names: list[str], features: Array
) -> None:
    """Endings that the log does not tell apart are one state, in which a goal is a hole."""
    if not moves.has_added_end:
        return
    is_lost = (_positions(table, moves.states, skip_unknown=True) < 0) & _has_no_action(table)
    for row, column in np.argwhere((values != 0) & is_lost[:, None] & ~features.any(axis=(0, 1))):
        raise InputError(
            f"{table.locate(row)}: the log never shows a state with the feature "
            f"{names[column]!r}, nor where its episodes end. If some end here, record each final "
            "state, as next_state or as a last row with no action. Otherwise drop the feature."
        )


def _has_no_action(table: Table) -> Array:
    """For each row, whether it describes a state as a whole."""
    name, count = table.find("action"), table.frame.height
    if name is None:
        return np.ones(count, dtype=bool)
    (column,) = table.labels(name)
    return np.zeros(count, dtype=bool) if column.empty is None else column.empty


def _spread_over_endings(values: Array, listed: Array, terminal: Array) -> Array:
    """A terminal state takes no action, so any one row of it stands for those that it lacks."""
    states, actions = np.nonzero(terminal[:, None] & ~listed)
    values[states, actions] = values[states, listed[states].argmax(axis=1)]
    return values


def _read_start(source: Any, dynamics: Dynamics) -> Array:
    table = _read(source, "initial", "state", "probability")
    start, _ = _arrange(table, _probabilities(table), dynamics.states, None, skip_unknown=False)
    if abs(start.sum() - 1) > SUM_TOLERANCE:
        raise InputError(
            f"The probabilities in {table.source} sum to {start.sum():.6g}. "
            "Correct them so that they sum to 1."
        )
    return start.ravel()


def _probabilities(table: Table) -> Array:
    name = table.require("probability")
    values = table.full_numbers(name).astype(float, copy=False)
    for row in np.flatnonzero((values < 0) | (values > 1 + SUM_TOLERANCE)):
        raise InputError(
            f"{table.locate(row)}: {name!r} is {values[row]:.6g}. Give a number from 0 to 1."
        )
    return values


def _arrange(
    table: Table, values: Array, states: Labels, actions: Labels | None, skip_unknown: bool
) -> tuple[Array, Array]:
    """Each row's values at its state and action, (S, A or 1, ...), and which places have a row.

    `skip_unknown` is for estimated models, which know only what the log happens to show.
    """
    keys = [states] if actions is None else [states, actions]
    positions = [_positions(table, labels, skip_unknown) for labels in keys]
    rows = np.flatnonzero(np.min(positions, axis=0) >= 0)
    places = np.ravel_multi_index([p[rows] for p in positions], [len(labels) for labels in keys])
    shape = (len(states), 1 if actions is None else len(actions))
    counts = np.bincount(places, minlength=shape[0] * shape[1])
    for place in np.flatnonzero(counts > 1):
        first, second = rows[places == place][:2]
        key = ", ".join(f"{k.kind} {k[p[first]]!r}" for k, p in zip(keys, positions, strict=True))
        raise InputError(
            f"{table.locate(second)}: {key} already has a row, {table.position(first)}. "
            f"Keep one row for each {' and '.join(labels.kind for labels in keys)}."
        )
    arranged = np.zeros((len(counts), *values.shape[1:]))
    arranged[places] = values[rows]
    return arranged.reshape(shape + values.shape[1:]), counts.reshape(shape) > 0


def _positions(table: Table, known: Labels, skip_unknown: bool) -> Array:
    name = table.require(known.kind)
    (column,) = table.labels(name) if known.kind == "action" else table.full_labels(name)
    listed, (codes,) = index_labels(known.kind, column)
    positions = known.find(listed.values)[codes]
    if column.empty is not None:
        positions[column.empty] = 0  # As for a terminal state, which has no action to name.
    if not skip_unknown:
        for row in np.flatnonzero(positions < 0):
            raise InputError(
                f"{table.locate(row)}: unknown {known.kind} {listed[codes[row]]!r}. Correct it, or "
                f"delete the row. The model's {known.kind}s are {known}."
            )
    return positions
