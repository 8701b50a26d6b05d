"""Columns that tell the time: the order that they give, and the steps that they show missing."""

import re

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.data.rows import Rows, same_as_next, stable_order
from torchirl.data.table import Column, name_key

# These may also name something else, so each must prove fit to be the time. The best come first.
_COUNTERS = "step timestep t frameindex frame stepindex stepid stepnumber tick period"
_DATES = "timestamp datetime date year"
# The highest reading of the clocks that go round.
_CYCLES = {"quarter": 4, "month": 12, "week": 53, "day": 366, "hour": 24, "minute": 60}
_NAMES = (*_COUNTERS.split(), *_DATES.split(), *_CYCLES)


def named_clocks(rows: Rows) -> list[str]:
    """The spare columns that are named like a time, the most telling first."""
    keys = {
        name: name_key(name).removesuffix("s")
        for name, column in rows.spare.items()
        if column.values.ndim == 1
    }
    clocks = [name for name in keys if keys[name] in _NAMES]
    return sorted(clocks, key=lambda name: _NAMES.index(keys[name]))


def goes_round(name: str, values: Array) -> bool:
    highest = _CYCLES.get(name_key(name).removesuffix("s"))
    return highest is not None and values.dtype.kind in "iuf" and not (values > highest).any()


def rises_and_falls(values: Array, links: Array) -> tuple[int, int]:
    """How many of the links from a row to the next go up, and how many go down."""
    later, earlier = values[1:], values[:-1]
    rises, falls = links & (later > earlier), links & (later < earlier)
    return int(np.count_nonzero(rises)), int(np.count_nonzero(falls))


def is_distinct(values: Array, groups: Array) -> bool:
    """Whether no group has a value twice."""
    order = stable_order(groups, values)
    return not (same_as_next(groups[order]) & same_as_next(values[order])).any()


def with_time(rows: Rows, groups: Array, may_restart: bool) -> Rows:
    """With the first named clock that gives each row a place of its own as the time."""
    clocks = named_clocks(rows)
    if not clocks:
        return rows
    order = stable_order(groups)
    links = same_as_next(groups[order])[:-1]
    for name in clocks:
        column = rows.spare[name]
        values = column.values
        if column.labels is not None or column.empty is not None or (values != values).any():
            continue
        rises, falls = rises_and_falls(values[order], links)
        is_one_way = np.count_nonzero(links) in (rises, falls)
        if is_one_way or (
            not goes_round(name, values)
            and (is_distinct(values, groups) or (may_restart and restarts(values) is not None))
        ):
            return rows.promoting(name, "time", Column(values))
    return rows


def restarts(time: Array) -> Array | None:
    """The rows that begin an episode, if the time only ever rises or goes back to its start."""
    is_first = np.append(True, time[1:] <= time[:-1])
    is_counter = (time[is_first] == time[0]).all() and 2 * is_first.sum() <= len(time)
    return is_first if is_counter and is_first[1:].any() else None


def refuse_repeats(rows: Rows, time: Array, links: Array) -> None:
    for row in np.flatnonzero(links & (time[1:] == time[:-1])):
        raise InputError(
            f"{rows.locate(row + 1)}: this episode already has a row with the time {time[row]}. "
            "Delete one, or name the columns that tell them apart: demos.columns.episode and "
            "demos.columns.time each take a list, as [a,b]. A time of none keeps the row order."
        )


def skipped_steps(time: Array, links: Array) -> Array:
    """Where times that mostly rise by one step size rise by a multiple of it."""
    no_gaps = np.zeros_like(links)
    ticks = _ticks(time)
    if ticks is None or not links.any():
        return no_gaps
    rises = np.diff(ticks)
    step = rises.min(where=links, initial=rises[links.argmax()])
    if step == 0:
        return no_gaps
    is_whole = ticks.dtype.kind != "f" or (ticks == ticks.round()).all()
    # Fractions of a second are rounded, so they get some slack, and need a clear majority.
    gaps = links & (rises != step if is_whole else rises > 1.01 * step)
    is_regular = 2 * np.count_nonzero(gaps) + (not is_whole) <= np.count_nonzero(links)
    multiples = rises[gaps] / step
    are_multiples = np.allclose(multiples, multiples.round(), rtol=0, atol=0 if is_whole else 0.05)
    return gaps if is_regular and are_multiples else no_gaps


def _ticks(time: Array) -> Array | None:
    """Numbers that rise evenly. Of dates only months do, since working days skip weekends."""
    if time.dtype.kind == "M":
        months = time.astype("M8[M]")
        is_monthly = (time - months == time[0] - months[0]).all()
        is_month_end = ((time + np.timedelta64(1, "D")).astype("M8[M]") != months).all()
        return months.astype(np.int64) if is_monthly or is_month_end else None
    if time.dtype.kind not in "iuf":
        return None
    if re.fullmatch(r"(19|20)\d\d(\d\d){1,2}(\.0)?", str(time[0])):
        if time.max() < 210_000 and np.isin(time % 100, range(1, 13)).all():
            return time // 100 * 12 + time % 100  # as 202401
        if (
            np.isin(time // 100 % 100, range(1, 13)).all()
            and np.isin(time % 100, range(1, 32)).all()
        ):
            return None  # as 20240131
    return time
