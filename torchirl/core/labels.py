"""The names that users give to states and actions."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.errors import InputError


class Labels:
    """Distinct numbers or texts, and their positions. 12, 12.0 and "12" are the same label."""

    def __init__(self, kind: str, values: ArrayLike) -> None:
        self.kind = kind
        self.values = _canonical(values)
        if self.values.ndim != 1:
            raise InputError(f"The {kind} labels must be a flat list of numbers or texts.")
        ordered = self.values[self._order]
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        if len(repeated):
            raise InputError(f"The {kind} {repeated[0].item()!r} is listed twice. Rename one.")

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, position: Any) -> Any:
        """One label, as a plain Python value."""
        return self.values[position].item()

    def __str__(self) -> str:
        return checks.listing(self.values[:8]) + (", ..." if len(self) > 8 else "")

    def find(self, labels: ArrayLike) -> Array:
        """The position of each label, or -1 where it is unknown."""
        wanted = _canonical(labels)
        if (wanted.dtype.kind == "U") != (self.values.dtype.kind == "U"):
            return Labels(self.kind, _as_text(self.values)).find(_as_text(wanted))
        nearest = np.searchsorted(self.values, wanted, sorter=self._order)
        positions = self._order[np.minimum(nearest, len(self) - 1)]
        return np.where(self.values[positions] == wanted, positions, -1)

    def index(self, labels: ArrayLike) -> Array:
        """The position of each label; an unknown one is refused."""
        positions = self.find(labels)
        if (positions < 0).any():
            unknown = np.asarray(labels)[positions < 0].tolist()[0]
            raise InputError(f"Unknown {self.kind} {unknown!r}. The {self.kind}s are {self}.")
        return positions

    @cached_property
    def _order(self) -> Array:
        return np.argsort(self.values, kind="stable")


def _canonical(labels: ArrayLike) -> Array:
    values = np.asarray(labels)
    if values.dtype.kind == "O":
        values = np.array(values.tolist())
    if values.dtype.kind == "f" and _is_whole(values).all():
        return values.astype(np.int64)
    return values if values.dtype.kind in "iufU" else values.astype(str)


def _as_text(values: Array) -> Array:
    if values.dtype.kind != "f":
        return values.astype(str)
    whole = _is_whole(values)
    return np.where(
        whole, np.where(whole, values, 0).astype(np.int64).astype(str), values.astype(str)
    )


def _is_whole(values: Array) -> Array:
    return (values == np.round(values)) & (np.abs(values) < 2**53)
