"""The forms that observations and actions take. Unlike Gymnasium's, they save as plain data."""

from dataclasses import dataclass

from torchirl.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Box:
    """Arrays with the shape and type of `low` and `high`. Bounds may be infinite."""

    low: Array
    high: Array


@dataclass(frozen=True, eq=False)
class Discrete:
    """Whole numbers from `start`, with `counts` values each; 0-d arrays for a single choice."""

    counts: Array
    start: Array


@dataclass(frozen=True, eq=False)
class Fields:
    """Named parts, in sorted order. A batch of them is a structured array."""

    parts: dict[str, "Space"]


Space = Box | Discrete | Fields
