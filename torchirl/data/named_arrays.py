"""Arrays found by their names, in a mapping, an npz file or an hdf5 group."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, as_batch
from torchirl.core.errors import InputError
from torchirl.data.frames import stack
from torchirl.data.roles import Chosen, Roles, assign, is_usual


@dataclass(frozen=True)
class NamedArrays:
    """Entries stay as they are stored until they are needed, so some may be large or pickled."""

    entries: Mapping[str, Any]
    source: str
    roles: Roles

    @classmethod
    def of(cls, arrays: Mapping[Any, Any], source: str, chosen: Chosen) -> Self:
        wanted = {name for names in chosen.values() for name in names}
        entries = _entries(arrays, wanted)
        return cls(entries, source, assign(list(entries), chosen, source, "array"))

    def raw(self, role: str) -> Any:
        """A role's first entry as it is stored, or None."""
        return next((self.entries[name] for name in self.roles.names[role]), None)

    def get(self, role: str) -> Array | None:
        parts = [self.read(name) for name in self.roles.names[role]]
        if len({len(part) for part in parts}) > 1:
            raise InputError(f"The arrays in demos.columns.{role} must be equally long.")
        return stack(parts) if len(parts) > 1 else next(iter(parts), None)

    def read(self, name: str) -> Array:
        return to_array(self.entries[name], f"{name!r} in {self.source}")


def to_array(values: Any, what: str) -> Array:
    """One entry a step, as numbers or text. Dictionaries become structured arrays."""
    if isinstance(values, list | tuple) and values and isinstance(values[0], Mapping):
        values = by_key(values)
    if isinstance(values, Mapping):
        # Minari stores the parts of a tuple as _index_0, _index_1 and so on.
        parts = {
            str(key).removeprefix("_index_"): to_array(values[key], f"{key!r} of {what}")
            for key in values
        }
        if len({len(part) for part in parts.values()}) != 1:
            raise InputError(f"The parts of {what} differ in length. Give each one entry a step.")
        return as_batch(parts)
    checks.fits_in_memory(f"Reading {what}", getattr(values, "nbytes", 0), "Use a part of it.")
    try:
        array = np.asarray(values)
        array = np.array(array.tolist()) if array.dtype == object else array
    except InputError:
        raise
    except (ValueError, TypeError, RuntimeError):
        array = np.empty(0, dtype=object)
    if array.dtype == object and is_sequence(values) and _are_tuples(values):
        return to_array([dict(enumerate(step)) for step in values], what)
    if array.dtype == object or array.ndim == 0:
        raise InputError(f"Cannot use {what}: give an array of numbers, with one entry a step.")
    return array


def by_key(steps: Any) -> dict[Any, list[Any]]:
    """From one mapping a step to one list a key."""
    keys = dict.fromkeys(key for step in steps if isinstance(step, Mapping) for key in step)
    return {
        key: [step.get(key) if isinstance(step, Mapping) else None for step in steps]
        for key in keys
    }


def is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _are_tuples(steps: Any) -> bool:
    return len(steps) > 0 and all(isinstance(step, tuple) for step in steps)


def _entries(arrays: Mapping[Any, Any], wanted: set[str], path: str = "") -> dict[str, Any]:
    """By path. A group stays whole if it has a role, as dictionary observations do."""
    nested: dict[str, Any] = {}
    for key, value in arrays.items():
        group, slash, rest = str(key).partition("/")
        if slash:
            nested.setdefault(group, {})[rest] = value
        elif value is not None:
            nested[group] = value
    entries = {}
    for key, value in nested.items():
        name = path + key
        if not isinstance(value, Mapping):
            entries[name] = value
        elif any(other.startswith(f"{name}/") for other in wanted) or not (
            name in wanted or is_usual(name, "state", "next_state", "action")
        ):
            entries |= _entries(value, wanted, f"{name}/")
        else:
            entries[name] = _tree(value)
    return entries


def _tree(group: Mapping[Any, Any]) -> dict[str, Any]:
    """With keys such as a/b made into groups."""
    tree: dict[str, Any] = {}
    for key, value in group.items():
        *parents, leaf = str(key).split("/")
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[leaf] = value
    return tree
