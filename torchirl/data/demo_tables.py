"""Demonstrations from a table with one row a step."""

import re
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.data.episodes import Rows, assemble, with_return
from torchirl.data.frames import stack
from torchirl.data.roles import ROLES, VECTOR_NAMES, Chosen
from torchirl.data.table import Column, Table, name_key, read_table


def table_demos(source: Any, chosen: Chosen) -> Demonstrations:
    """From a file or data frame."""
    expected = {name_key(name) for names in (ROLES, *VECTOR_NAMES.values()) for name in names}
    named = {name_key(name) for names in chosen.values() for name in names}
    table = read_table(
        source,
        "demonstration",
        lambda name: name_key(name) in named or _stem_and_number(name)[0] in expected,
    )
    names = {role: _columns_for(table, role, chosen) for role in ROLES}
    if not names["state"]:
        table.require("state", "Name the state's column or columns with demos.columns.state.")

    state, next_state = _states(table, names["state"], names["next_state"])
    episode = _episode_ids(table, names, by_choice="episode" in chosen)
    rows = Rows(
        positions=np.arange(len(table.frame)) if table.lines is None else table.lines,
        state=state,
        action=_actions(table, names["action"]),
        next_state=next_state,
        episode=episode,
        time=table.times(*names["time"]) if names["time"] and episode is not None else None,
        terminated=_flags(table, *names["terminated"]) if names["terminated"] else None,
    )
    demos, splits = assemble(rows, table.source, from_text=table.lines is not None)
    if episode is None or splits:
        return demos
    return with_return(demos, _rewards(table, demos), demos.n_episodes)


def _stem_and_number(name: str) -> tuple[str, int]:
    match = re.fullmatch(r"(\D+?)\[?(\d+)\]?", name_key(name))
    return (match[1], int(match[2])) if match else (name_key(name), -1)


def _columns_for(table: Table, role: str, chosen: Chosen) -> list[str]:
    if role in chosen:
        return [table.require(name, f"Correct demos.columns.{role}.") for name in chosen[role]]
    taken = {table.find(name) for names in chosen.values() for name in names}
    for stem in VECTOR_NAMES.get(role, (role,)):
        found = [column] if (column := table.find(stem)) else []
        if not found and role in VECTOR_NAMES:
            found = [c for c in table.frame.columns if _stem_and_number(c)[0] == name_key(stem)]
        if found and taken.isdisjoint(found):
            return sorted(found, key=_stem_and_number)
    return []


def _is_vector(table: Table, names: list[str]) -> bool:
    return len(names) > 1 or table.frame[names[0]].dtype.is_nested()


def _vectors(table: Table, names: list[str]) -> Column:
    """Numbers side by side. A row may be empty as a whole, but not in part."""
    columns = [table.numbers(name) for name in names]
    gaps = [column.empty for column in columns if column.empty is not None]
    empty = reduce(np.logical_and, gaps) if len(gaps) == len(columns) else None
    for name, column in zip(names, columns, strict=True):
        if column.empty is not None:
            table.refuse_empty(name, column.empty if empty is None else column.empty & ~empty)
    return Column(stack([column.values for column in columns]), empty)


def _states(table: Table, names: list[str], next_names: list[str]) -> tuple[Column, Column | None]:
    if _is_vector(table, names):
        columns = [_vectors(table, group) for group in (names, next_names) if group]
    else:
        columns = table.labels(*names, *next_names)
    if next_names and (
        len(next_names) != len(names) or columns[0].values.shape != columns[1].values.shape
    ):
        raise InputError(
            f"In {table.source}, the state ({checks.listing(names)}) and the next state "
            f"({checks.listing(next_names)}) differ in width. Set demos.columns.next_state."
        )
    table.refuse_empty(names[0], columns[0].empty)
    return columns[0], columns[1] if next_names else None


def _actions(table: Table, names: list[str]) -> Column | None:
    if not names:
        return None
    if _is_vector(table, names):
        return _vectors(table, names)
    return table.actions(*names)


def _flags(table: Table, name: str) -> Array:
    values = table.numbers(name).values
    for row in np.flatnonzero((values != 0) & (values != 1)):
        raise InputError(
            f"{table.locate(row)}: {name!r} is {values[row]}. Write 1 or true where the episode "
            "ended, and 0, false or nothing elsewhere."
        )
    return values == 1


def _episode_ids(table: Table, names: dict[str, list[str]], by_choice: bool) -> Array | None:
    """Each row's episode, or None where every row stands alone."""
    if names["episode"]:
        return table.full_labels(*names["episode"])[0].values
    if not by_choice:
        used = {name for group in names.values() for name in group} | {table.find("reward")}
        spare = [c.name for c in table.frame if c.name not in used and _could_be_ids(c)]
        if spare:
            raise InputError(
                f"There is no column 'episode' in {table.source}, but it has "
                f"{checks.listing(spare)}. Name the episode's column, as in demos.columns.episode="
                f"{spare[0]}, or set demos.columns.episode=none if every row stands alone."
            )
        if names["time"]:
            return np.zeros(len(table.frame), dtype=np.int8)
    if not names["action"] and not names["next_state"]:
        raise InputError(
            f"There are only states in {table.source}, so its rows cannot stand alone. Add an "
            "episode column (see demos.columns.episode), or an action or next_state column."
        )
    return None


def _could_be_ids(column: pl.Series) -> bool:
    if column.dtype.is_nested() or column.dtype in (pl.Boolean, pl.Object):
        return False
    is_measure = column.dtype.is_float() and not (column == column.round()).all()
    return not is_measure and column.drop_nulls().n_unique() < column.count()


def _rewards(table: Table, demos: Demonstrations) -> Array | None:
    """The `reward` column, if every step has one. It only serves scoring, so is never refused."""
    name = table.find("reward")
    try:
        column = None if name is None else table.numbers(name)
    except InputError:
        return None
    if column is None or (column.empty is not None and (~column.empty).sum() < len(demos)):
        return None
    return column.values
