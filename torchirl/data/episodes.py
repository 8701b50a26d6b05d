"""From one row a step, in any order, to episodes."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.data.table import Column, Row


@dataclass(frozen=True)
class Rows:
    """A log. With no `episode`, each row is an episode of its own.

    `positions` holds each row's line or row number in the source, for messages.
    """

    positions: Array
    state: Column
    action: Column | None = None
    next_state: Column | None = None
    episode: Array | None = None
    time: Array | None = None
    terminated: Array | None = None

    def take(self, order: Array) -> Self:
        parts = {name: part for name, part in vars(self).items() if part is not None}
        # Each reordering waits on memory, and NumPy lets them wait side by side.
        with ThreadPoolExecutor() as pool:
            taken = list(pool.map(lambda part: part.take(order), parts.values()))
        return type(self)(**dict(zip(parts, taken, strict=True)))


def assemble(rows: Rows, source: str, *, from_text: bool = False) -> tuple[Demonstrations, int]:
    """The episodes, split wherever a row does not lead to the next, and the number of splits."""

    def locate(row: Row) -> str:
        return f"{source}, {'line' if from_text else 'row'} {rows.positions[row]}"

    # linked[i] says that row i + 1 is what came of row i.
    linked = np.zeros(len(rows.positions), dtype=bool)
    splits = 0
    if rows.episode is not None:
        rows, linked = _in_order(rows, rows.episode)
        n_links = np.count_nonzero(linked)
        _cut_links(rows, linked, locate)
        splits = int(n_links - np.count_nonzero(linked))

    ends = np.flatnonzero(~linked)
    # An episode's last row is either a step, or closes the episode with its final state.
    closing = _holds_no_step(rows, ends)
    lengths = np.diff(ends, prepend=-1) - closing
    steps: slice | Array = slice(None)
    if closing.any():
        steps = np.ones(len(linked), dtype=bool)
        steps[ends[closing]] = False
    ends, closing, lengths = (part[lengths > 0] for part in (ends, closing, lengths))

    finals, has_final = rows.state.values[ends], closing
    if rows.next_state is not None:
        stated = ~closing & ~_is_empty(rows.next_state, ends)
        finals = finals.astype(np.result_type(finals, rows.next_state.values))
        finals[stated] = rows.next_state.values[ends[stated]]
        has_final = closing | stated
    ended = rows.terminated
    clusters = None
    if splits and rows.episode is not None:
        clusters = np.unique(rows.episode[ends], return_inverse=True)[1]
    demos = Demonstrations(
        observations=rows.state.values[steps].astype(finals.dtype, copy=False),
        actions=None if rows.action is None else rows.action.values[steps],
        bounds=np.concatenate([[0], lengths.cumsum()]),
        final_observations=finals,
        has_final=has_final,
        terminated=None if ended is None else ended[ends] | ended[ends - closing],
        state_labels=rows.state.labels,
        action_labels=None if rows.action is None else rows.action.labels,
        source=source,
        lines=rows.positions[steps] if from_text else None,
        clusters=clusters,
    )
    return demos, splits


def with_return(demos: Demonstrations, rewards: Array | None, episodes: int) -> Demonstrations:
    """Record the mean return of `episodes` whole episodes, if all their rewards are finite."""
    if rewards is None or rewards.dtype.kind not in "fiub" or not np.isfinite(rewards).all():
        return demos
    return replace(demos, recorded_return=float(rewards.sum(dtype=float)) / episodes)


def _in_order(rows: Rows, episode: Array) -> tuple[Rows, Array]:
    """The rows by episode and time, and whether each is followed by one of the same episode."""
    linked, time = _same_as_next(episode), rows.time
    is_chronological = time is None or not (linked[:-1] & (time[1:] < time[:-1])).any()
    if is_chronological and _is_in_blocks(episode, linked):
        return rows, linked
    rows = rows.take(_stable_order([episode] if time is None else [episode, time]))
    return rows, _same_as_next(np.asarray(rows.episode))


def _same_as_next(values: Array) -> Array:
    return np.append(values[1:] == values[:-1], False)


def _is_in_blocks(episode: Array, linked: Array) -> bool:
    """Whether the rows of each episode stand together."""
    n_blocks = len(linked) - np.count_nonzero(linked)
    if episode.dtype.kind == "i" and n_blocks > int(episode.max()) - int(episode.min()) + 1:
        return False
    return not _same_as_next(np.sort(episode[~linked])).any()


def _stable_order(keys: list[Array]) -> Array:
    """The order by the first key, then by the second."""
    row_bits = len(keys[0]).bit_length()
    if all(key.dtype.kind == "i" for key in keys):
        spans = [int(key.max()) - int(key.min()) + 1 for key in keys]
        if math.prod(spans) << row_bits < 2**63:
            # Sorting keys packed with their row numbers is many times faster than an argsort.
            packed = np.zeros(len(keys[0]), dtype=np.int64)
            for key, span in zip(keys, spans, strict=True):
                packed *= span
                packed += key
                packed -= key.min()
            packed <<= row_bits
            packed |= np.arange(len(packed), dtype=np.min_scalar_type(len(packed)))
            packed.sort()
            packed &= (1 << row_bits) - 1
            return packed
    return np.lexsort(keys[::-1])


def _cut_links(rows: Rows, linked: Array, locate: Callable[[Row], str]) -> None:
    links = linked[:-1]
    if rows.time is not None:
        links &= ~_skips_steps(rows.time, links, locate)
    if rows.next_state is not None:
        differs = rows.next_state.values[:-1] != rows.state.values[1:]
        differs = differs.any(axis=tuple(range(1, differs.ndim)))
        links &= ~differs | _is_empty(rows.next_state, slice(-1))
    if rows.terminated is not None:
        # After the end, only a row with the final state still belongs to the episode.
        ended = np.flatnonzero(links & rows.terminated[:-1])
        is_last = ~linked[ended + 1] | (rows.action is not None)
        links[ended] = is_last & _holds_no_step(rows, ended + 1)
        linked[ended[links[ended]] + 1] = False
    if rows.action is not None and rows.action.empty is not None:
        for row in np.flatnonzero(rows.action.empty & linked):
            raise InputError(
                f"{locate(row)}: the action is empty, but the episode goes on. Only its last row, "
                "the final state, may lack one. Fill it in, or set demos.columns.action=none."
            )


def _skips_steps(time: Array, links: Array, locate: Callable[[Row], str]) -> Array:
    """Where whole-number times that mostly rise by one step size rise by a multiple of it."""
    rises = np.diff(time)
    for row in np.flatnonzero(links & (time[1:] == time[:-1])):
        raise InputError(
            f"{locate(row + 1)}: this episode already has a row with the time {time[row]}. Delete "
            "one, or check demos.columns.episode and demos.columns.time (none keeps row order)."
        )
    no_gaps = np.zeros_like(links)
    is_whole = time.dtype.kind in "iu" or (time.dtype.kind == "f" and (time == time.round()).all())
    if not is_whole or not links.any():
        return no_gaps
    step = rises.min(where=links, initial=rises[links.argmax()])
    gaps = links & (rises != step)
    is_regular = 2 * np.count_nonzero(gaps) <= np.count_nonzero(links)
    return gaps if is_regular and not (rises[gaps] % step).any() else no_gaps


def _holds_no_step(rows: Rows, last_rows: Array) -> Array:
    """Whether rows that end an episode hold just its final state."""
    evidence = rows.action or rows.next_state
    return np.ones(len(last_rows), bool) if evidence is None else _is_empty(evidence, last_rows)


def _is_empty(column: Column, rows: Array | slice) -> Array:
    return (np.zeros(len(column.values), bool) if column.empty is None else column.empty)[rows]
