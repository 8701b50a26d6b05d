"""Demonstrations from tables with one row a step."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.data.episodes import Runs, assemble
from torchirl.data.frames import stack
from torchirl.data.roles import FLAGS, Chosen, assign, is_usual
from torchirl.data.rows import Rows, ranks
from torchirl.data.table import Column, Table, name_key, read_table

_HEAD_ROWS = 100


def read_log(sources: Sequence[Any], name: str | None, chosen: Chosen) -> Table:
    """Files or data frames as one table. Several go by `name`."""
    named = {name_key(name) for names in chosen.values() for name in names}
    tables = [
        read_table(source, "demonstration", lambda name: name_key(name) in named or is_usual(name))
        for source in sources
    ]
    return tables[0] if name is None else Table.joined(tables, name)


def table_demos(table: Table, chosen: Chosen) -> Demonstrations:
    roles = assign(table.frame.columns, chosen, table.source, "column")
    names = roles.names
    columns = _states(table, names["state"], names["next_state"])
    if action := names["action"]:
        is_vector = _is_vector(table, action)
        columns["action"] = _vectors(table, action) if is_vector else table.actions(*action)
    for role, read in (("episode", table.ids), ("time", table.times)):
        if keys := [read(name) for name in names[role]]:
            columns[role] = Column(keys[0] if len(keys) == 1 else ranks(*keys))
    for role in FLAGS:
        for name in names[role]:
            columns[role] = Column(_flags(table, name, role))
    if table.parts:
        lengths = [len(part.frame) for part in table.parts]
        columns["run"] = Column(np.repeat(np.arange(len(lengths)), lengths))
    rows = Rows(
        positions=np.arange(len(table.frame), dtype=np.min_scalar_type(-len(table.frame) - 1)),
        place=table.locate,
        columns=columns,
        spare={name: _spare(table, name) for name in roles.spare},
        names=names,
        unused=roles.unused,
    )
    for name in names["reward"]:
        rows = _with_rewards(rows, table, name)
    runs: Runs = "streams" if len(table.parts) > 1 else "unknown"
    return assemble(rows, table.source, chosen, runs, table.lines)


def _is_vector(table: Table, names: Sequence[str]) -> bool:
    return len(names) > 1 or table.frame[names[0]].dtype.is_nested()


def _vectors(table: Table, names: Sequence[str]) -> Column:
    """Numbers side by side. A row may be empty as a whole, but not in part."""
    columns = [table.numbers(name) for name in names]
    gaps = [column.empty for column in columns if column.empty is not None]
    empty = reduce(np.logical_and, gaps) if len(gaps) == len(columns) else None
    for name, column in zip(names, columns, strict=True):
        if column.empty is not None:
            table.refuse_empty(name, column.empty if empty is None else column.empty & ~empty)
    return Column(stack([column.values for column in columns]), empty)


def _states(table: Table, names: Sequence[str], next_names: Sequence[str]) -> dict[str, Column]:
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
    return dict(zip(("state", "next_state"), columns, strict=False))


def _flags(table: Table, name: str, role: str) -> Array:
    remedy = f"If it is no such flag, set demos.columns.{role}=none."
    try:
        values = table.numbers(name).values.reshape(len(table.frame), -1)
    except InputError as error:
        raise InputError(f"{error} {remedy}") from None
    for row, column in np.argwhere((values != 0) & (values != 1)):
        raise InputError(
            f"{table.locate(row)}: {name!r} is {values[row, column]:g}. Write 1 or true where it "
            f"holds, and 0, false or nothing elsewhere. {remedy}"
        )
    return np.asarray(values.any(axis=1))


def _with_rewards(rows: Rows, table: Table, name: str) -> Rows:
    try:
        column = table.numbers(name)
    except InputError as error:
        if table.is_numeric(name):
            raise InputError(f"{error} Or set demos.columns.reward=none.") from None
    else:
        if column.values.size == len(rows):
            return rows.setting(reward=replace(column, values=column.values.ravel()))
    return rows.noting(f"{name!r} does not hold one number a step, so no return is recorded.")


def _spare(table: Table, name: str) -> Column:
    """A column of unknown meaning: as numbers or times if it can be, or else as labels."""
    column = table.frame[name]
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return Column(np.empty((len(column), 0)))
    if column.dtype.is_numeric() and not column.has_nulls() and column.dtype != pl.Int128:
        return Column(column.to_numpy())
    # The first rows show cheaply what a long column cannot be.
    head = replace(table, frame=table.frame.head(_HEAD_ROWS))
    if column.dtype != pl.Boolean:
        with suppress(InputError):
            head.times(name)
            return Column(table.times(name))
    with suppress(InputError):
        head.numbers(name)
        return table.numbers(name)
    categories = pl.Categories.random()
    codes = column.cast(pl.String).fill_null("").cast(pl.Categorical(categories)).to_physical()
    return Column(codes.to_numpy(), column.is_null().to_numpy(), categories.to_series().to_numpy())
