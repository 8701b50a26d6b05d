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
    """Whether a clock may start again within an episode. Months do so only after December."""
    key = name_key(name).removesuffix("s")
    if key not in _CYCLES or values.dtype.kind not in "iuf" or (values > _CYCLES[key]).any():
        return False
    return key != "month" or bool((values >= 11).any())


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
    if step <= 0:
        return no_gaps
    is_whole = ticks.dtype.kind != "f" or (ticks == ticks.round()).all()
    # Fractions of a second are rounded, so they get some slack.
    gaps = links & (rises != step if is_whole else rises > 1.01 * step)
    # Unlike a counter, a date or a fraction must show its step size by a clear majority.
    is_counter = is_whole and time.dtype.kind != "M"
    is_regular = (2 if is_counter else 4) * np.count_nonzero(gaps) <= np.count_nonzero(links)
    multiples = rises[gaps] / step
    are_multiples = np.allclose(multiples, multiples.round(), rtol=0, atol=0 if is_whole else 0.05)
    return gaps if is_regular and are_multiples else no_gaps


def _ticks(time: Array) -> Array | None:
    """Numbers that rise evenly with the time: for dates, the months or working days if those do."""
    if time.dtype.kind in "iuf":
        time = _undigited(time)
    if time.dtype.kind != "M":
        return time if time.dtype.kind in "iuf" else None
    days, months = time.astype("M8[D]"), time.astype("M8[M]")
    is_month_end = ((days + 1).astype("M8[M]") != months).all()
    if is_month_end or (time - months == time[0] - months[0]).all():
        return months.astype(np.int64)
    if (time - days == time[0] - days[0]).all():
        skips_weekends = np.is_busday(days).all()
        return np.busday_count(days[0], days) if skips_weekends else days.astype(np.int64)
    return time.astype(np.int64)


def _undigited(time: Array) -> Array:
    """Numbers that all read like 202401, or all like 20240131, as dates."""
    if not re.fullmatch(r"(19|20)\d\d(\d\d){1,2}(\.0)?", str(time[0])):
        return time
    digits = time.astype(np.int64)
    month, day = np.divmod(digits * 100 + 1 if digits[0] < 10**6 else digits, 100)
    year, month = np.divmod(month, 100)
    if not ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (digits == time)).all():
        return time
    return (12 * (year - 1970) + month - 1).astype("M8[M]").astype("M8[D]") + (day - 1)
