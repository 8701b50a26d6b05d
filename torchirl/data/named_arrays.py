"""Arrays found by their usual names, in a mapping, an npz file or an hdf5 group."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, as_batch
from torchirl.core.errors import InputError
from torchirl.data.frames import stack
from torchirl.data.roles import VECTOR_NAMES, Chosen

# Each may also be plural. They cover D4RL, Minari, imitation and Stable-Baselines.
_USUAL_NAMES = {
    "state": ("observation", "obs", "state"),
    "action": VECTOR_NAMES["action"],
    "next_state": VECTOR_NAMES["next_state"],
    "episode": ("episode", "episode_id", "episode_index"),
    "time": ("time",),
    "terminated": ("terminated", "termination", "terminal"),
    "truncated": ("truncated", "truncation", "timeout"),
    "done": ("done",),
    "start": ("episode_start",),
    "end": ("episode_end",),
    "length": ("episode_length",),
    "reward": ("reward", "rew"),
}


@dataclass(frozen=True)
class NamedArrays:
    """Only what is asked for is read, so the rest of a file may be large or pickled."""

    arrays: Mapping[str, Any]
    source: str
    chosen: Chosen

    def get(self, role: str) -> Array | None:
        parts = [to_array(self._read(key), f"{key!r} in {self.source}") for key in self._keys(role)]
        if len({len(part) for part in parts}) > 1:
            raise InputError(f"The arrays in demos.columns.{role} must be equally long.")
        return stack(parts) if len(parts) > 1 else next(iter(parts), None)

    def observations(self) -> Array:
        values = self.get("state")
        if values is None:
            raise self._missing("observations", "state")
        return values

    def rewards(self) -> Array | None:
        """They only serve scoring, so unreadable ones are ignored."""
        with suppress(InputError):
            return self.get("reward")
        return None

    def raw(self, role: str) -> Any:
        """A role's one entry as it is stored, or None if there is no such readable entry."""
        keys = self._keys(role)
        with suppress(InputError):
            return self._read(keys[0]) if len(keys) == 1 else None
        return None

    def _keys(self, role: str) -> list[str]:
        present = {str(key).partition("/")[0] for key in self.arrays}
        if role not in self.chosen:
            usual = (name + plural for name in _USUAL_NAMES[role] for plural in ("s", ""))
            return [key for key in usual if key in present][:1]
        for key in self.chosen[role]:
            if key not in present and key not in self.arrays:
                raise self._missing(key, role)
        return self.chosen[role]

    def _read(self, key: str) -> Any:
        """The entry `key`, or the dictionary that was saved as `key/a`, `key/b` and so on."""
        if key not in self.arrays:
            paths = [name.split("/") for name in self.arrays if name.startswith(f"{key}/")]
            parts = {path[key.count("/") + 1] for path in paths}
            return {part: self._read(f"{key}/{part}") for part in parts}
        try:
            return self.arrays[key]
        except ValueError:
            raise InputError(
                f"{key!r} in {self.source} is pickled, and loading it could run code. Save plain "
                "arrays: all steps end to end, and an array 'episode' with each step's episode."
            ) from None

    def _missing(self, key: str, role: str) -> InputError:
        return InputError(
            f"There is no array {key!r} in {self.source}, which has "
            f"{checks.listing(self.arrays, 20) or 'none'}. Set demos.columns.{role}."
        )


def to_array(values: Any, what: str) -> Array:
    """One entry a step, as numbers or text. Dictionaries become structured arrays."""
    if isinstance(values, list | tuple) and values and isinstance(values[0], Mapping):
        values = {key: [step.get(key) for step in values] for key in values[0]}
    if isinstance(values, Mapping):
        parts = {key: to_array(values[key], f"{key!r} of {what}") for key in values}
        if len({len(part) for part in parts.values()}) != 1:
            raise InputError(f"The parts of {what} differ in length. Give each one entry a step.")
        return as_batch(parts)
    checks.fits_in_memory(f"Reading {what}", getattr(values, "nbytes", 0), "Use a part of it.")
    try:
        array = np.asarray(values)
        array = np.array(array.tolist()) if array.dtype == object else array
    except (ValueError, TypeError, RuntimeError):
        array = np.empty(0, dtype=object)
    if array.dtype == object or array.ndim == 0:
        raise InputError(f"Cannot use {what}: give an array of numbers, with one entry a step.")
    return array
