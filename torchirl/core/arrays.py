"""Array aliases, and the few array operations that several layers need."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
# Nested dictionaries and lists of arrays and JSON scalars: all that is ever saved.
Tree = dict[str, Any]

_NARROW = 16


def row_max(table: Array) -> Array:
    """Maximum of each row. NumPy reduces short rows slowly, so those go column by column."""
    return reduce(np.maximum, table.T) if table.shape[1] <= _NARROW else table.max(axis=1)


def row_sum(table: Array) -> Array:
    return table @ np.ones(table.shape[1])


def normalise_rows(table: Array) -> Array:
    """Scale each row to sum to 1. Rows of zeros stay zero."""
    totals = row_sum(table)
    return table / np.where(totals > 0, totals, 1.0)[:, None]


def draw_rows(probabilities: Array, rng: np.random.Generator) -> Array:
    """Draw one column from each row of probabilities."""
    cumulative = probabilities.cumsum(axis=1)
    thresholds = rng.random(len(cumulative)) * cumulative[:, -1]
    return (cumulative > thresholds[:, None]).argmax(axis=1)


def as_batch(values: ArrayLike | Mapping[str, Any]) -> Array:
    """A batch as one array. A dictionary of batches becomes a structured array, keys sorted."""
    if not isinstance(values, Mapping):
        return np.asarray(values)
    fields = {key: as_batch(values[key]) for key in sorted(values)}
    layout = [(key, field.dtype, field.shape[1:]) for key, field in fields.items()]
    batch = np.empty(len(next(iter(fields.values()))), dtype=layout)
    for key, field in fields.items():
        batch[key] = field
    return batch
