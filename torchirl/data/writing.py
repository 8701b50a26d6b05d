"""Tables out."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from torchirl.core.arrays import Array
from torchirl.data import cells


def write_csv(file: str | os.PathLike[str] | IO[bytes], columns: Mapping[str, Array]) -> None:
    """Write columns of equal length. Text that a spreadsheet would run gets an apostrophe first."""
    names = cells.guard(pl.Series(list(columns), dtype=pl.String))
    frame = pl.DataFrame(
        [
            _to_series(values).alias(name)
            for name, values in zip(names, columns.values(), strict=True)
        ]
    )
    frame.write_csv(Path(file) if isinstance(file, os.PathLike) else file)


def _to_series(values: Array) -> pl.Series:
    values = np.asarray(values)
    # polars takes a list of Python values faster than it takes NumPy's fixed-width text.
    series = pl.Series(values.tolist() if values.dtype.kind in "UO" else values, strict=False)
    return cells.guard(series) if series.dtype == pl.String else series
