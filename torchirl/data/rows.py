"""One row a step: the form that tables, arrays and lists all take on their way to episodes."""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.data.roles import FLAGS
from torchirl.data.table import Column, Row


@dataclass(frozen=True)
class Rows:
    """A log.

    Attributes:
        positions: Each row's place in the source, which `place` puts into words.
        columns: By role. One more, "run", tells files, listed episodes or environments apart.
        spare: By name, what has no role. Text has labels, and vectors stand here with no width.
        names: The source's own names for each role, for messages.
        unused: The names of all that has no role, whether or not it has one entry a step.
    """

    positions: Array
    place: Callable[[Row], str]
    columns: Mapping[str, Column]
    spare: Mapping[str, Column]
    names: Mapping[str, tuple[str, ...]]
    unused: tuple[str, ...]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.positions)

    def locate(self, row: Row) -> str:
        return self.place(self.positions[row])

    def get(self, role: str) -> Array | None:
        return self.columns[role].values if role in self.columns else None

    def flagged(self, *roles: str) -> Array:
        """Where any of these flags is set."""
        flags = np.zeros(len(self), dtype=bool)
        for role in self.columns.keys() & roles:
            flags |= self.columns[role].values
        return flags

    def has(self, *roles: str) -> bool:
        return not self.columns.keys().isdisjoint(roles)

    def setting(self, **columns: Column) -> Self:
        return replace(self, columns={**self.columns, **columns})

    def noting(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def promoting(self, name: str, role: str, column: Column) -> Self:
        """With a spare column given a role."""
        return replace(
            self.setting(**{role: column}),
            spare={other: kept for other, kept in self.spare.items() if other != name},
            names={**self.names, role: (name,)},
            unused=tuple(other for other in self.unused if other != name),
        )

    def take(self, order: Array) -> Self:
        parts = [Column(self.positions), *self.columns.values(), *self.spare.values()]
        # Each reordering waits on memory, and NumPy lets them wait side by side.
        with ThreadPoolExecutor() as pool:
            taken = pool.map(lambda part: part.take(order), parts)
        return replace(
            self,
            positions=next(taken).values,
            columns={role: next(taken) for role in self.columns},
            spare={name: next(taken) for name in self.spare},
        )


def joined(runs: Sequence[Rows]) -> Rows:
    """Runs of steps from arrays, one after another."""
    lengths = [len(run) for run in runs]
    starts = np.cumsum([0, *lengths])
    places = [run.place for run in runs]

    def place(position: Row) -> str:
        run = int(np.searchsorted(starts, position, side="right")) - 1
        return places[run](position - starts[run])

    roles = dict.fromkeys(role for run in runs for role in run.columns)
    columns = {role: _joined_role(runs, role) for role in roles}
    spare = {
        name: _joined_spare([run.spare.get(name) for run in runs], lengths)
        for name in dict.fromkeys(name for run in runs for name in run.spare)
    }
    return Rows(
        positions=np.arange(starts[-1]),
        place=place,
        columns=columns | {"run": Column(np.repeat(np.arange(len(runs)), lengths))},
        spare=spare,
        names={role: names for run in runs for role, names in run.names.items() if names},
        unused=tuple(dict.fromkeys(name for run in runs for name in run.unused)),
        notes=tuple(dict.fromkeys(note for run in runs for note in run.notes)),
    )


def form(values: Array) -> tuple[object, ...]:
    """What one entry looks like: its shape, or its parts with theirs."""
    names = values.dtype.names
    return tuple((name, form(values[name])) for name in names) if names else values.shape[1:]


def is_empty(column: Column) -> Array:
    return np.zeros(len(column.values), dtype=bool) if column.empty is None else column.empty


def differ(first: Array, second: Array) -> Array:
    """(N,) whether each entry differs anywhere."""
    differs = first != second
    return differs.any(axis=tuple(range(1, differs.ndim))) if differs.ndim > 1 else differs


def same_as_next(values: Array) -> Array:
    return np.append(values[1:] == values[:-1], False)


def ranks(*keys: Array) -> Array:
    """Whole numbers that are equal and ordered as the rows of these keys are."""
    order = stable_order(*keys)
    is_new = np.any([~same_as_next(key[order]) for key in keys], axis=0)
    ranked = np.empty(len(order), dtype=np.int64)
    ranked[order] = is_new.cumsum() - is_new
    return ranked


def stable_order(*keys: Array) -> Array:
    """The order by the first key, then by the second, and so on."""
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


def _joined_role(runs: Sequence[Rows], role: str) -> Column:
    model = next(run for run in runs if role in run.columns)
    like = model.columns[role].values
    parts = []
    for run in runs:
        column = run.columns.get(role)
        if column is None and role in FLAGS:
            column = Column(np.full(len(run), role in ("valid", "not_done")))
        elif column is None and role in ("next_state", "reward"):
            filler = np.zeros((len(run), *like.shape[1:]), like.dtype)
            column = Column(filler, np.ones(len(run), dtype=bool))
        elif column is None:
            raise InputError(
                f"{run.locate(0)}: there is no {role} here, but there is in {model.locate(0)}. "
                f"Give it everywhere, or set demos.columns.{role}=none."
            )
        elif form(column.values) != form(like):
            raise InputError(
                f"{run.locate(0)}: the {role} has the form {form(column.values)}, but "
                f"{form(like)} in {model.locate(0)}. Give every episode the same columns."
            )
        parts.append(column)
    has_gaps = any(part.empty is not None for part in parts)
    return Column(
        np.concatenate([part.values for part in parts]),
        np.concatenate([is_empty(part) for part in parts]) if has_gaps else None,
    )


def _joined_spare(columns: Sequence[Column | None], lengths: Sequence[int]) -> Column:
    """Only a summary is needed, so what cannot be joined counts as a vector."""
    parts = [
        np.zeros(length, dtype=bool) if column is None else column.decoded()
        for column, length in zip(columns, lengths, strict=True)
    ]
    if any(part.ndim > 1 for part in parts) or len({part.dtype.kind == "M" for part in parts}) > 1:
        return Column(np.empty((sum(lengths), 0)))
    return Column.coded(np.concatenate(parts))
