"""CSV and TSV files, as people and spreadsheets save them."""

import csv
import mmap
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.data import cells
from torchirl.data.frames import check_column_names

_SEPARATORS = ",;\t| "
_HEAD_LINES = 100


@dataclass(frozen=True)
class _Header:
    line: int  # counted from 0
    separator: str
    names: list[str]


def read_delimited(
    path: Path, source: str, is_expected: Callable[[str], bool]
) -> tuple[pl.DataFrame, Array, bool]:
    """The named columns, each row's line in the file, and whether decimals take a comma.

    The header is the early line with the most names for which `is_expected` holds.
    """
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            head = list(islice(file, _HEAD_LINES))
        header = _find_header(source, head, is_expected)
        check_column_names(header.names, source)
        decimal_comma = _has_decimal_commas(head, header)
        has_bare_returns = any(line.endswith("\r") for line in head)
        frame = None if has_bare_returns else _read_typed(path, header, decimal_comma, is_expected)
        if frame is None:
            frame = _read_as_text(path, source, header)
    except (UnicodeDecodeError, csv.Error):
        raise InputError(
            f"{source} is not a table in UTF-8 text. Save it as 'CSV UTF-8' or as Parquet."
        ) from None

    lines = _line_numbers(path, frame, header)
    for surplus in frame[:, len(header.names) :]:
        for row in (surplus.str.strip_chars() != "").arg_true():
            raise InputError(
                f"{source}, line {lines[row]}: there are more cells than the header's "
                f"{len(header.names)}. Put quotes round values with a {header.separator!r} in them."
            )
    named = {name: frame.to_series(i) for i, name in enumerate(header.names) if name}
    return pl.DataFrame(named), lines, decimal_comma


def _find_header(source: str, head: list[str], is_expected: Callable[[str], bool]) -> _Header:
    def merit(header: _Header) -> tuple[int, bool, int]:
        expected = sum(map(is_expected, header.names))
        return expected, header.separator != " ", sum(map(bool, header.names))

    candidates = [
        _Header(line, separator, _split(text, separator))
        for line, text in enumerate(head)
        for separator in _SEPARATORS
        # A sentence in a title is not a header with spaces for separators.
        if text.strip() and (separator != " " or _has_spaces_only(head[line:]))
    ]
    if not candidates:
        raise InputError(f"{source} is empty. Give a table with a header and at least one row.")
    best = max(candidates, key=merit)
    names = cells.tidy(pl.Series(best.names)).fill_null("").to_list()
    for name, count in Counter(filter(None, names)).items():
        if count > 1 and any(map(is_expected, names)):
            raise InputError(
                f"{source}, line {best.line + 1}: {count} columns are named {name!r}. Rename them."
            )
    return _Header(best.line, best.separator, names)


def _split(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]


def _has_spaces_only(lines: list[str]) -> bool:
    return not any(re.search(r"[,;\t|]", line) for line in lines)


def _has_decimal_commas(head: list[str], header: _Header) -> bool:
    rows = "".join(head[header.line + 1 :])
    # One mark before three digits may as well mean thousands, so it shows nothing.
    comma, point = (
        re.search(rf"\b0{mark}\d|\d{mark}(?!\d{{3}}\b)\d", rows) for mark in (",", r"\.")
    )
    if header.separator == ";":
        return bool(comma or not point)
    return header.separator != "," and bool(comma)


def _read_typed(
    path: Path, header: _Header, decimal_comma: bool, is_expected: Callable[[str], bool]
) -> pl.DataFrame | None:
    """The fast way. It fails unless the first rows show each column's type."""
    options: dict[str, Any] = {
        "separator": header.separator,
        "skip_lines": header.line,
        "glob": False,
    }
    try:
        start = pl.scan_csv(path, infer_schema=False, **options).head(_HEAD_LINES).collect()
        types = {column.name: _reading_type(column, decimal_comma) for column in start}
        for column in start:
            # As floats, the labels 1.1 and 1.10 would be one.
            could_be_label = is_expected(column.name) and not column.name[-1:].isdigit()
            is_short = column.str.contains(r"^\d+(?:\.\d{1,3})?$").all()
            if could_be_label and is_short and types[column.name] == pl.Float64:
                types[column.name] = pl.String
        frame = pl.read_csv(path, schema_overrides=types, **options)
    except pl.exceptions.PolarsError:
        return None
    return frame if frame.width == len(header.names) else None


def _reading_type(start: pl.Series, decimal_comma: bool) -> type[pl.DataType]:
    """A number type where the first cells are plainly numbers. `cells` decides on the rest."""
    if start.count() == 0 or start.str.contains(r"^0\d").any():
        return pl.String
    if start.str.contains(r"^-?\d+$").all():
        # Half the bytes make every later pass over a long log faster.
        return pl.Int64 if start.str.contains(r"\d{8}").any() else pl.Int32
    is_float = start.str.contains(r"^-?\d*\.?\d+(?:[eE][+-]?\d+)?$").all()
    # Beside decimal commas a point may mean thousands.
    return pl.Float64 if is_float and not decimal_comma else pl.String


def _read_as_text(path: Path, source: str, header: _Header) -> pl.DataFrame:
    """Every cell as text, and two more columns that catch the rows with too many cells."""
    body = "".join(
        path.read_text(encoding="utf-8-sig").split("\n", header.line + 1)[header.line + 1 :]
    )
    numbered = header.separator.join(map(str, range(len(header.names) + 2)))
    try:
        return pl.read_csv(
            f"{numbered}\n{body}".encode(),
            separator=header.separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError:
        odd = (pl.Series(body.split("\n")).str.count_matches('"') % 2 == 1).arg_true()
        where = f"{source}, line {header.line + 2 + odd[0]}" if len(odd) else source
        raise InputError(
            f'{where}: a quotation mark is out of place. Write a cell like 5" as "5""".'
        ) from None


def _line_numbers(path: Path, frame: pl.DataFrame, header: _Header) -> Array:
    lines = np.arange(header.line + 2, header.line + 2 + len(frame), dtype=np.uint32)
    texts = frame.select(pl.col(pl.String))
    if texts.width and _has_quotes(path):
        # A quoted cell may span lines.
        breaks = texts.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)))
        lines[1:] += breaks.to_series().cum_sum().to_numpy()[:-1]
    return lines


def _has_quotes(path: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b'"') >= 0
