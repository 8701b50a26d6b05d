"""Workbooks and compressed tables, as plain text in a temporary file."""

import csv
import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from torchirl.core import checks
from torchirl.core.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_CHUNK = 1 << 24
_HEAD_ROWS = 100


@contextmanager
def as_text(path: Path, what: str, is_expected: Callable[[str], bool]) -> Iterator[Path]:
    """A text file with the table at `path`: that file itself, if it is one."""
    with path.open("rb") as file:
        start = file.read(2)
    is_workbook = path.suffix.lower() in WORKBOOKS and start in (b"PK", b"\xd0\xcf")
    if not is_workbook and start != b"\x1f\x8b":
        yield path
        return
    with TemporaryDirectory() as folder:
        text = Path(folder, "table.csv")
        if is_workbook:
            with text.open("w", encoding="utf-8", newline="") as output:
                csv.writer(output).writerows(_sheet(path, what, is_expected))
        else:
            _decompress(path, text)
        yield text


def _decompress(path: Path, text: Path) -> None:
    try:
        with gzip.open(path) as packed, text.open("wb") as output:
            while output.write(packed.read(_CHUNK)):
                checks.fits_in_memory(f"Reading {path}", 4 * output.tell(), "Use a part of it.")
    except (EOFError, zlib.error):
        raise InputError(f"{path} is damaged or cut short. Copy or save it again.") from None


def _sheet(path: Path, what: str, is_expected: Callable[[str], bool]) -> list[list[Any]]:
    """The rows of the sheet named `what`, or else of the only one with an expected header."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            named = [name for name in book.sheet_names if name.strip().lower() == what]
            sheets = {}
            for name in named or book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                sheets[name] = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"Cannot read {path}: {error}. Save it again, or as CSV.") from None
    tables = [
        name
        for name, rows in sheets.items()
        if any(is_expected(str(cell)) for row in rows[:_HEAD_ROWS] for cell in row)
    ]
    if len(tables) > 1:
        raise InputError(
            f"The sheets {checks.listing(tables)} of {path} could each hold the {what} table. "
            f"Name the right one {what!r}, or save each as a file of its own."
        )
    return sheets[tables[0]] if tables else max(sheets.values(), key=len)
