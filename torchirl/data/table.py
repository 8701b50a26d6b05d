"""A table from any source, whose columns are read as labels, numbers or times."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.data import cells
from torchirl.data.delimited import read_delimited
from torchirl.data.frames import check_column_names, is_frame, nested_to_array, to_polars
from torchirl.data.unpacking import as_text

Row = int | np.integer[Any]


@dataclass(frozen=True)
class Column:
    """One value a row: positions in `labels` where that is given, and a filler where `empty`."""

    values: Array
    empty: Array | None = None
    labels: Array | None = None

    @classmethod
    def coded(cls, values: Array) -> Self:
        """With text as positions in its labels."""
        if values.dtype.kind not in "US":
            return cls(values)
        labels, codes = np.unique(values, return_inverse=True)
        return cls(codes, labels=labels)

    def decoded(self) -> Array:
        return self.values if self.labels is None else self.labels[self.values]

    def take(self, rows: Array) -> Self:
        empty = None if self.empty is None else self.empty.take(rows)
        return replace(self, values=self.values.take(rows, axis=0), empty=empty)


@dataclass(frozen=True)
class Table:
    """`lines` holds each row's line in a text file; other sources count their rows from 0.

    `parts` are the tables that were joined to make this one.
    """

    frame: pl.DataFrame
    source: str
    lines: Array | None = None
    decimal_comma: bool = False
    parts: Sequence["Table"] = ()

    def __post_init__(self) -> None:
        check_column_names(self.frame.columns, self.source)

    @classmethod
    def joined(cls, tables: Sequence["Table"], source: str) -> Self:
        """One after another. All must have the same columns, in any order."""
        first = tables[0]
        frames = []
        for table in tables:
            remedy = f"Give it the same columns as {first.source}."
            names = {table.require(name, remedy): name for name in first.frame.columns}
            for name in table.frame.columns:
                first.require(name, f"Give it the same columns as {table.source}.")
            frames.append(table.frame.rename(names).select(first.frame.columns))
        try:
            frame = pl.concat(frames, how="vertical_relaxed")
        except pl.exceptions.PolarsError:
            raise InputError(
                f"The columns of {source} differ in type or width. Save them all in one form."
            ) from None
        decimal_comma = all(table.decimal_comma for table in tables)
        return cls(frame, source, decimal_comma=decimal_comma, parts=tables)

    def locate(self, row: Row) -> str:
        for part in self.parts:
            if row < len(part.frame):
                return part.locate(row)
            row = int(row) - len(part.frame)
        return f"{self.source}, {self.position(row)}"

    def position(self, row: Row) -> str:
        return f"row {row}" if self.lines is None else f"line {self.lines[row]}"

    def find(self, name: str) -> str | None:
        """The column with this name, whatever its case and spacing."""
        matches = [column for column in self.frame.columns if name_key(column) == name_key(name)]
        if name in matches:
            return name
        if len(matches) > 1:
            raise InputError(
                f"The columns {checks.listing(matches)} of {self.source} could each be {name!r}. "
                "Rename all but one."
            )
        return matches[0] if matches else None

    def require(self, name: str, remedy: str = "Add it, or correct the header.") -> str:
        column = self.find(name)
        if column is None:
            raise InputError(
                f"There is no column {name!r} in {self.source}. Its columns are "
                f"{checks.listing(self.frame.columns, 20)}. {remedy}"
            )
        return column

    def ids(self, name: str) -> Array:
        """Values that are equal where the cells are. Here 1.1 and 1.10 are two ids."""
        (column,) = self.labels(name, are_ids=True)
        self.refuse_empty(name, column.empty)
        return column.values

    def labels(self, *names: str, are_ids: bool = False) -> list[Column]:
        """Columns of labels that share one vocabulary. Numbers need none."""
        columns = [self.frame[name] for name in names]
        for column in columns:
            if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
                raise InputError(
                    f"The column {column.name!r} of {self.source} must hold numbers or text."
                )
        if all(_is_plain_number(column) for column in columns):
            return [_filled(column) for column in columns]

        # Only the distinct texts are parsed: a log of any length has few.
        categories = pl.Categories.random()
        codes = (
            self.frame.lazy()
            .select(
                pl.col(name).cast(pl.String).cast(pl.Categorical(categories)).alias(str(position))
                for position, name in enumerate(names)
            )
            .collect()
        )
        texts = categories.to_series()
        tidied = cells.tidy(texts)
        meanings = cells.to_labels(tidied, self.decimal_comma)
        vocabulary = None
        if meanings.dtype.is_float() and (twins := cells.respelt_fractions(tidied, meanings)):
            if not are_ids:
                raise InputError(
                    f"{names[0]!r} in {self.source} has both {twins[0]} and {twins[1]}. If they "
                    "are one number, write it one way; if two labels, put a letter before each."
                )
            meanings = tidied.rank("dense").cast(pl.Int32)
        elif meanings.dtype == pl.String:
            if (mistyped := cells.mistyped_numbers(tidied, self.decimal_comma)).any():
                for column, coded in zip(columns, codes, strict=True):
                    self._refuse_numbers(column, mistyped.gather(coded.to_physical()))
            vocabulary = meanings.drop_nulls().unique().sort().to_numpy().astype(str)
            meanings = meanings.rank("dense").cast(pl.Int32) - 1
        return [
            replace(_filled(meanings.gather(coded.to_physical())), labels=vocabulary)
            for coded in codes
        ]

    def full_labels(self, *names: str) -> list[Column]:
        columns = self.labels(*names)
        for name, column in zip(names, columns, strict=True):
            self.refuse_empty(name, column.empty)
        return columns

    def actions(self, name: str) -> Column:
        """Labels among which "Keep" beside "keep" is a slip, that would add an action unnoticed."""
        (column,) = self.labels(name)
        if column.labels is not None:
            keys = pl.Series(column.labels).str.normalize("NFKC").str.strip_chars_end(".")
            alike = keys.str.to_lowercase().is_duplicated() & (keys.str.len_chars() > 1)
            if alike.any():
                codes = alike.arg_true().to_numpy()
                rarest = codes[np.bincount(column.values)[codes].argmin()]
                raise InputError(
                    f"{self.locate((column.values == rarest).argmax())}: the actions "
                    f"{checks.listing(column.labels[codes])} look alike. Spell each one way."
                )
        return column

    def numbers(self, name: str) -> Column:
        """Finite floats, or empty cells. A column of equally long lists gives one vector a row."""
        column = self.frame[name]
        if column.dtype.is_nested():
            return self._vectors(column)
        numbers = self._parse_numbers(column)
        if numbers.null_count() > column.null_count() or numbers.is_infinite().any():
            unread = numbers.is_null() & cells.tidy(column.cast(pl.String)).is_not_null()
            self._refuse_numbers(column, unread | numbers.is_infinite())
        return _filled(numbers)

    def full_numbers(self, name: str) -> Array:
        column = self.numbers(name)
        self.refuse_empty(name, column.empty)
        return column.values

    def is_numeric(self, name: str) -> bool:
        """Whether a column is meant to hold numbers, although some cells may be mistyped."""
        column = self.frame[name]
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            return cells.look_numeric(column.cast(pl.String))
        return column.dtype.is_numeric() or column.dtype == pl.Boolean

    def times(self, name: str) -> Array:
        """Numbers, or NumPy's dates and durations."""
        column = self.frame[name]
        if column.dtype.is_temporal():
            column = column.cast(pl.Duration("ns")) if column.dtype == pl.Time else column
        elif not column.dtype.is_numeric():
            column = self._parse_times(cells.without_month_names(column.cast(pl.String)))
        times = _filled(column)
        self.refuse_empty(name, times.empty)
        return times.values

    def refuse_empty(self, name: str, empty: Array | None) -> None:
        if empty is not None and empty.any():
            raise InputError(
                f"{self.locate(empty.argmax())}: {name!r} has no value (it is empty, NaN or "
                "NA). Fill it in, or delete the row."
            )

    def _refuse_numbers(self, column: pl.Series, wrong: pl.Series) -> None:
        for row in wrong.arg_true():
            raise InputError(
                f"{self.locate(row)}: {column.name!r} is {column[row]!r}, which is not clearly a "
                "finite number. Write it like -1234.5, with no unit or thousands separator; add a "
                "0 to three decimals that could be read as thousands."
            )

    def _parse_numbers(self, column: pl.Series) -> pl.Series:
        if column.dtype.is_float():
            return column
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return column.cast(pl.Float64)
        return cells.to_numbers(column.cast(pl.String), self.decimal_comma)

    def _vectors(self, column: pl.Series) -> Column:
        empty = column.is_null().to_numpy()
        filled = nested_to_array(
            column.drop_nulls(), f"The column {column.name!r} of {self.source}"
        )
        values = np.zeros((len(column), *filled.shape[1:]), filled.dtype)
        values[~empty] = filled
        return Column(values, empty if empty.any() else None)

    def _parse_times(self, texts: pl.Series) -> pl.Series:
        whole = texts.str.strip_chars().cast(pl.Int64, strict=False)
        if whole.null_count() == texts.null_count():
            return whole
        is_dated = texts.head(100).str.contains(r"\d[-/:]\d|\d\.\d+\.\d").any()
        readings = cells.to_dates(texts) if is_dated else [self._parse_numbers(texts)]
        best, *others = sorted(readings, key=pl.Series.null_count)
        for row in (best.is_null() & texts.is_not_null()).arg_true():
            raise InputError(
                f"{self.locate(row)}: {texts.name!r} is {texts[row]!r}. Write every time as a "
                "number, or every one as a date like 2024-01-31 or 2024-01-31 14:30:00."
            )
        for other in others:
            if other.null_count() == best.null_count() and not other.rank().equals(best.rank()):
                row = (other != best).arg_true()[0]
                raise InputError(
                    f"{self.locate(row)}: the date {texts[row]!r} could have its day or its month "
                    "first. Write dates like 2024-01-31."
                )
        return best


def read_table(source: Any, what: str, is_expected: Callable[[str], bool]) -> Table:
    """A file or data frame, less its empty rows. `is_expected` tells the header from a title."""
    if is_frame(source):
        table = Table(to_polars(source), f"the {what} table")
    elif isinstance(source, str | os.PathLike):
        with reading(source) as path:
            table = _read_file(path, what, is_expected)
    else:
        raise InputError(f"The {what} must be a file's path or a data frame; got {source!r}.")
    if table.lines is not None:
        table = _without_empty_rows(table, table.lines)
    if table.frame.is_empty():
        raise InputError(
            f"There are no rows in {table.source}. Give a header and at least one row."
        )
    return table


def name_key(name: str) -> str:
    """What "Next State", "next_state" and "NextState" have in common."""
    return re.sub(r"[\s_.-]", "", name).casefold()


@contextmanager
def reading(source: str | os.PathLike[str]) -> Iterator[Path]:
    """The path to read from. A missing or damaged file becomes a message."""
    path = Path(source).expanduser()
    try:
        if not path.exists():
            raise InputError(f"There is no file {path}. Check the path; we are in {Path.cwd()}.")
        yield path
    except (OSError, MemoryError, pl.exceptions.PolarsError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"Cannot read {path}: {reason}. Check the path and the file.") from error


def _read_file(path: Path, what: str, is_expected: Callable[[str], bool]) -> Table:
    checks.fits_in_memory(f"Reading {path}", 4 * path.stat().st_size, "Use a part of it.")
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1"
    if is_parquet:
        return Table(pl.read_parquet(path, glob=False), str(path))
    with as_text(path, what, is_expected) as text:
        frame, lines, decimal_comma = read_delimited(text, str(path), is_expected)
    return Table(frame, str(path), lines, decimal_comma)


def _without_empty_rows(table: Table, lines: Array) -> Table:
    frame = table.frame
    if frame.is_empty() or any(c.dtype != pl.String and not c.has_nulls() for c in frame):
        return table
    filled = pl.any_horizontal(
        pl.exclude(pl.String).is_not_null(),
        (pl.col(pl.String).str.strip_chars() != "").fill_null(False),
    )
    kept = frame.lazy().select(filled).collect().to_series()
    if kept.all():
        return table
    return replace(table, frame=frame.filter(kept), lines=lines[kept.to_numpy()])


def _is_plain_number(column: pl.Series) -> bool:
    return column.dtype.is_float() or (column.dtype.is_integer() and column.dtype != pl.Int128)


def _filled(column: pl.Series) -> Column:
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if not column.has_nulls():
        return Column(column.to_numpy())
    filler = column.to_physical().fill_null(0).cast(column.dtype)
    return Column(filler.to_numpy(), column.is_null().to_numpy())
