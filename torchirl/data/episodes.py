"""From one row a step, in any order, to episodes."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.data import clocks, unused
from torchirl.data.resets import ENDINGS, without_resets
from torchirl.data.roles import Chosen
from torchirl.data.rows import Rows, differ, is_empty, ranks, same_as_next, stable_order
from torchirl.data.table import Column

# What the form of a source says of a run of its rows: that it is an episode; that its rows follow
# each other, through any number of episodes; or nothing.
Runs = Literal["episodes", "streams", "unknown"]


def assemble(
    rows: Rows, source: str, chosen: Chosen, runs: Runs, lines: Array | None = None
) -> Demonstrations:
    """The episodes, split wherever a row does not lead to the next.

    `lines` holds the line of a text file for each of the rows' positions.
    """
    has_ids = rows.has("episode") or runs == "episodes"
    if rows.has("not_done"):
        rows = rows.setting(done=Column(rows.flagged("done") | ~rows.flagged("not_done")))
    rows, linked = _in_order(rows, chosen, runs)
    rows, linked = _without_padding(rows, linked, source, chosen)
    stands_alone = not linked.any()
    group_ends = ~linked
    as_logged = rows
    # One id may hold several terminations in a row, but one listed episode cannot.
    for role in ENDINGS if runs == "episodes" else ("truncated", "done"):
        if has_ids and rows.has(role):
            rows = rows.setting(**{role: Column(_without_echoes(rows.flagged(role), linked))})
    rows = _with_finals(without_resets(rows, linked, chosen))
    _cut_at_ends(rows, linked)
    unbroken = linked[:-1].copy()
    breaks = _cut_at_breaks(rows, linked)
    if rows.spare:
        for doubt in unused.Reading(rows, linked, has_ids, chosen).doubts():
            raise unused.refuse(doubt, source, chosen)
    if runs == "episodes" and not rows.has("valid", "padding") and "valid" not in chosen:
        _refuse_unmarked_padding(as_logged, np.flatnonzero(group_ends))
    if (time := rows.get("time")) is not None:
        clocks.refuse_repeats(rows, time, unbroken)
    _refuse_missing_actions(rows, linked)
    if stands_alone and not has_ids and not rows.has("action", "next_state"):
        raise InputError(
            f"There are only states in {source}, and nothing says where episodes end. Add an "
            "'episode' for each row (see demos.columns.episode), or the actions or next states."
        )
    has_marks = has_ids or rows.has(*ENDINGS, "start", "time")
    if breaks and has_marks:
        rows = rows.noting(
            f"Episodes were split where a step is missing, or where the next state is not the "
            f"following row's state ({breaks:,} in all)."
        )

    ends = np.flatnonzero(~linked)
    # An episode's last row is either a step, or closes the episode with its final state.
    closing = _holds_no_step(rows, ends)
    lengths = np.diff(ends, prepend=-1) - closing
    steps: slice | Array = slice(None)
    if closing.any():
        steps = np.ones(len(linked), dtype=bool)
        steps[ends[closing]] = False
    recorded_return = None
    if rows.has("reward"):
        is_whole = (
            _are_whole(rows, ends, closing, group_ends, has_ids) & (lengths > 0) & (not breaks)
        )
        rows, recorded_return = _with_return(rows, ends, lengths, is_whole)
    if n_empty := np.count_nonzero(lengths == 0):
        rows = rows.noting(
            f"Episodes with only one state hold no step, and were left out ({n_empty:,} in all). "
            f"The first is at {rows.locate(ends[lengths.argmin()])}."
        )
    ends, closing, lengths = (part[lengths > 0] for part in (ends, closing, lengths))

    state, action = rows.columns["state"], rows.columns.get("action")
    finals, has_final = state.values[ends], closing
    if (following := rows.columns.get("next_state")) is not None:
        stated = ~closing & ~is_empty(following)[ends]
        finals = finals.astype(np.result_type(finals, following.values))
        finals[stated] = following.values[ends[stated]]
        has_final = closing | stated
    terminated = _terminations(rows)
    is_split = has_ids and not group_ends[ends].all()
    return Demonstrations(
        observations=state.values[steps].astype(finals.dtype, copy=False),
        actions=None if action is None else action.values[steps],
        bounds=np.concatenate([[0], lengths.cumsum()]),
        final_observations=finals,
        has_final=has_final,
        terminated=None if terminated is None else terminated[ends] | terminated[ends - closing],
        state_labels=state.labels,
        action_labels=None if action is None else action.labels,
        source=source,
        lines=None if lines is None else lines[rows.positions[steps]],
        recorded_return=recorded_return,
        clusters=np.searchsorted(np.flatnonzero(group_ends), ends) if is_split else None,
        unused=rows.unused,
        notes=rows.notes,
    )


def _in_order(rows: Rows, chosen: Chosen, runs: Runs) -> tuple[Rows, Array]:
    """The rows by episode and time, and whether each is followed by one of the same episode."""
    if chosen.get("episode") == ():
        return rows, np.zeros(len(rows), dtype=bool)
    ids, run = rows.get("episode"), rows.get("run")
    groups = np.zeros(len(rows), dtype=np.int8) if run is None else run
    if ids is not None:
        groups = ids if run is None else ranks(run, ids)
    may_restart = ids is None and runs != "episodes"
    if not rows.has("time") and "time" not in chosen:
        rows = clocks.with_time(rows, groups, may_restart)
    time = rows.get("time")
    if time is not None and ids is not None and run is not None and clocks.is_distinct(time, ids):
        groups = ids  # an episode goes on in the next file
    if time is not None and may_restart and (starts := clocks.restarts(time)) is not None:
        rows, time = rows.setting(start=Column(starts | rows.flagged("start"))), None
    if ids is None and runs == "unknown" and not rows.has("time", "start", "final", *ENDINGS):
        return rows, np.zeros(len(rows), dtype=bool)

    linked = same_as_next(groups)
    is_chronological = time is None or not (linked[:-1] & (time[1:] < time[:-1])).any()
    if is_chronological and _is_in_blocks(groups, linked):
        return rows, linked
    order = stable_order(groups) if time is None else stable_order(groups, time)
    return rows.take(order), same_as_next(groups.take(order))


def _is_in_blocks(episode: Array, linked: Array) -> bool:
    """Whether the rows of each episode stand together."""
    n_blocks = len(linked) - np.count_nonzero(linked)
    if episode.dtype.kind == "i" and n_blocks > int(episode.max()) - int(episode.min()) + 1:
        return False
    return not same_as_next(np.sort(episode[~linked])).any()


def _without_padding(rows: Rows, linked: Array, source: str, chosen: Chosen) -> tuple[Rows, Array]:
    if not rows.has("valid", "padding") and "valid" not in chosen and linked.any():
        rows = unused.with_mask(rows, linked)
    if not rows.has("valid", "padding"):
        return rows, linked
    is_real = ~rows.flagged("padding") & (rows.flagged("valid") | (not rows.has("valid")))
    kept = np.flatnonzero(is_real)
    if not len(kept):
        raise InputError(f"Every step of {source} is marked as padding. Check demos.columns.valid.")
    if len(kept) == len(rows):
        return rows, linked
    # Padding inside an episode leaves a gap, which is no transition.
    linked = linked & np.append(is_real[1:], False)
    note = f"Rows marked as padding were left out ({len(rows) - len(kept):,} in all)."
    return rows.take(kept).noting(note), linked[kept]


def _refuse_unmarked_padding(rows: Rows, last: Array) -> None:
    """Refuse equally long episodes that close with copies of a filler, or of the row of an end."""
    lengths = np.diff(last, prepend=-1)
    if len(last) < 2 or np.ptp(lengths) or lengths[0] < 3:
        return
    state, action = rows.columns["state"].values, rows.get("action")
    is_still = ~differ(state[last], state[last - 1]) & differ(
        state[last], state[last - lengths + 1]
    )
    has_ended = rows.flagged(*ENDINGS).reshape(len(last), -1)[:, :-1].any(axis=1)
    is_filler: Any = np.zeros(len(last), dtype=bool)
    if state.dtype.kind in "if" and (action is None or action.dtype.kind in "if"):
        tails = [part[last].reshape(len(last), -1) for part in (state, action) if part is not None]
        # A label of 0 is too ordinary to be taken for a filler.
        fillers = (0, -1) if tails[0].shape[1] > 1 else (-1,)
        is_filler = np.isin(tails[0], fillers).all(axis=1) & (tails[-1] <= 0).all(axis=1)
    for row in last[is_still & (is_filler | has_ended)]:
        raise InputError(
            f"{rows.locate(row)}: the episode seems to end in padding. Add an array 'lengths' with "
            "each episode's number of steps, or a 'mask'. If these are real steps, set "
            "demos.columns.valid=none."
        )


def _without_echoes(done: Array, linked: Array) -> Array:
    """A flag that stays set up to an episode's stated end marks only that end."""
    stops = np.flatnonzero(~done | ~linked)
    reaches_end = done[stops[np.searchsorted(stops, np.arange(len(done)))]]
    return done & ~(reaches_end & linked)


def _with_finals(rows: Rows) -> Rows:
    """With the action and outcome emptied on the rows that hold only a final state."""
    if not rows.has("final"):
        return rows
    emptied = {
        role: replace(column, empty=is_empty(column) | rows.flagged("final"))
        for role, column in rows.columns.items()
        if role in ("action", "next_state")
    }
    return rows.setting(**emptied)


def _cut_at_ends(rows: Rows, linked: Array) -> None:
    links = linked[:-1]
    if rows.has("start"):
        links &= ~rows.flagged("start")[1:]
    if rows.has("final", *ENDINGS):
        is_final = rows.flagged("final")
        linked &= ~is_final
        # After the end, only a row with the final state still belongs to the episode.
        ended = np.flatnonzero(links & rows.flagged(*ENDINGS)[:-1])
        is_last = ~linked[ended + 1] | rows.has("action")
        links[ended] = is_last & _holds_no_step(rows, ended + 1)
        linked[ended[links[ended]] + 1] = False


def _cut_at_breaks(rows: Rows, linked: Array) -> int:
    """Cut where a row cannot have led to the next, and count those places."""
    links = linked[:-1]
    n_links = np.count_nonzero(links)
    if (time := rows.get("time")) is not None:
        links &= ~clocks.skipped_steps(time, links)
    if (following := rows.columns.get("next_state")) is not None:
        differs = differ(following.values[:-1], rows.columns["state"].values[1:])
        links &= ~differs | is_empty(following)[:-1]
    return int(n_links - np.count_nonzero(links))


def _refuse_missing_actions(rows: Rows, linked: Array) -> None:
    action = rows.columns.get("action")
    if action is not None and action.empty is not None:
        for row in np.flatnonzero(action.empty & linked):
            raise InputError(
                f"{rows.locate(row)}: the action is empty, but the episode goes on. Only its last "
                "row, the final state, may lack one. Fill it in, or set demos.columns.action=none."
            )


def _holds_no_step(rows: Rows, last_rows: Array) -> Array:
    """Whether rows that end an episode hold just its final state."""
    evidence = rows.columns.get("action") or rows.columns.get("next_state")
    return np.ones(len(last_rows), bool) if evidence is None else is_empty(evidence)[last_rows]


def _terminations(rows: Rows) -> Array | None:
    """`done` alone does not say whether an episode ended or was cut off."""
    if rows.has("done") and rows.has("truncated") and not rows.has("terminated"):
        return rows.flagged("done") & ~rows.flagged("truncated")
    return rows.get("terminated")


def _are_whole(rows: Rows, ends: Array, closing: Array, group_ends: Array, has_ids: bool) -> Array:
    """Which episodes are known to be complete."""
    flags = rows.flagged("final", *ENDINGS)
    is_flagged = flags[ends] | flags[ends - closing]
    if has_ids:
        # What is left of an id after its last flag may be unfinished.
        return is_flagged | np.roll(group_ends[ends], 1)
    if rows.has("start"):
        return np.ones(len(ends), dtype=bool)
    # Terminations alone miss the time limits, so they cannot vouch for whole episodes.
    return is_flagged & rows.has("truncated", "done", "final")


def _with_return(
    rows: Rows, ends: Array, lengths: Array, is_whole: Array
) -> tuple[Rows, float | None]:
    """The mean return of the whole episodes, or a note of why there is none."""
    if not is_whole.any():
        return rows, None
    rewards, starts = rows.columns["reward"], np.append(0, ends[:-1] + 1)
    is_given = ~is_empty(rewards) & np.isfinite(rewards.values) & ~rows.flagged("final")
    # An episode with a final state has one row more than it has rewards.
    is_short = np.add.reduceat(is_given, starts, dtype=np.int64) < lengths
    for episode in np.flatnonzero(is_short & is_whole):
        row = starts[episode] + is_given[starts[episode] :].argmin()
        note = f"{rows.locate(row)}: the reward is missing or not finite, so no return is recorded."
        return rows.noting(note), None
    returns = np.add.reduceat(np.where(is_given, rewards.values, 0), starts, dtype=float)
    return rows, float(returns[is_whole].mean())
