"""The forms that observations and actions take. Unlike Gymnasium's, they save as plain data."""

from dataclasses import dataclass

import numpy as np

from torchirl.core.arrays import Array, Tree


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


def space_to_tree(space: Space) -> Tree:
    if isinstance(space, Fields):
        return {"parts": {key: space_to_tree(part) for key, part in space.parts.items()}}
    return dict(vars(space))


def space_from_tree(tree: Tree) -> Space:
    if "parts" in tree:
        return Fields({key: space_from_tree(part) for key, part in tree["parts"].items()})
    return Box(**tree) if "low" in tree else Discrete(**tree)


def same_layout(first: Space, second: Space) -> bool:
    """Whether a network that reads one space can read the other."""
    match first, second:
        case Box(), Box():
            return first.low.shape == second.low.shape
        case Discrete(), Discrete():
            return np.array_equal([first.counts, first.start], [second.counts, second.start])
        case Fields(), Fields():
            return first.parts.keys() == second.parts.keys() and all(
                same_layout(part, second.parts[key]) for key, part in first.parts.items()
            )
    return False
