"""Between pandas, polars and NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError


def is_frame(source: Any) -> bool:
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or (
        hasattr(source, "iloc") and hasattr(source, "columns")
    )


def check_column_names(names: Sequence[str], source: str) -> None:
    """polars takes some names for a selection of columns, even in a lone series."""
    for name in names:
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            raise InputError(
                f"The column name {name!r} in {source} would be read as a pattern. "
                "Rename it: a name cannot be *, nor start with ^ and end with $."
            )


def to_polars(frame: Any) -> pl.DataFrame:
    """A pandas frame goes column by column, since polars' own conversion needs pyarrow."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    frame = frame.reset_index(level=[n for n in frame.index.names if n and n not in frame.columns])
    if not frame.columns.is_unique:
        raise InputError("Two columns of the data frame have the same name. Rename one.")
    return pl.DataFrame([_to_series(str(name), column) for name, column in frame.items()])


def nested_to_array(column: pl.Series, what: str) -> Array:
    """A column of lists, or of lists of lists, as one array with the same number type."""
    shape = [len(column)]
    while isinstance(column.dtype, pl.List | pl.Array):
        lengths = (column.list if column.dtype == pl.List else column.arr).len()
        if lengths.n_unique() != 1 or not lengths[0]:
            raise InputError(f"{what} holds lists of different lengths. Make them equally long.")
        shape.append(lengths[0])
        column = column.explode()
    if not column.dtype.is_numeric() and column.dtype != pl.Boolean:
        raise InputError(f"{what} must hold numbers, or lists of numbers.")
    return column.to_numpy(writable=True).reshape(shape)


def stack(columns: Sequence[Array]) -> Array:
    """Columns side by side, (N, K). A lone column of vectors or images keeps its shape."""
    if len(columns) == 1 and columns[0].ndim > 1:
        return columns[0]
    return np.column_stack([column.reshape(len(column), -1) for column in columns])


def _to_series(name: str, column: Any) -> pl.Series:
    values = column.to_numpy()
    if values.dtype.kind in "mM":
        return pl.Series(name, values.astype(f"{values.dtype.kind}8[us]"))
    if values.dtype != object:
        return pl.Series(name, values)
    entries = column.astype(object).where(column.notna(), None).tolist()
    series = pl.Series(name, entries, strict=False)
    if series.dtype != pl.Object:
        return series
    # pandas' periods and intervals become text.
    return pl.Series(name, [None if entry is None else str(entry) for entry in entries])
