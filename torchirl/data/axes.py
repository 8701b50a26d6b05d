"""What the leading axes of arrays count."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.data.named_arrays import NamedArrays, to_array
from torchirl.data.resets import ENDINGS
from torchirl.data.roles import is_usual

# Steps; episodes and then steps; steps and then simulators.
LAYOUTS = ("steps", "episodes", "time_major")
_ONE_A_STEP = ("reward", "not_done", "start", "valid", "padding", "time", *ENDINGS)
_SAMPLE = 200


def first_array(entry: Any) -> Any:
    """A dictionary's first array."""
    return first_array(next(iter(entry.values()), None)) if isinstance(entry, Mapping) else entry


def shape_of(entry: Any) -> tuple[int, ...]:
    entry = first_array(entry)
    if isinstance(entry, list | tuple):
        return (len(entry), *(shape_of(entry[0]) if entry else ()))
    return tuple(getattr(entry, "shape", ()))


def layout_of(arrays: NamedArrays) -> str:
    seen, done = shape_of(arrays.raw("state")), shape_of(arrays.raw("action"))
    singles = [shape for role in _ONE_A_STEP if (shape := shape_of(arrays.raw(role)))]

    def fits(shape: tuple[int, ...]) -> bool:
        """Whether it shares two axes with the observations, which may hold final ones."""
        extra = [ours - theirs for ours, theirs in zip(seen[:2], shape[:2], strict=False)]
        return extra in ([0, 0], [0, 1], [1, 0])

    if done and not fits(done):
        return "steps"
    if not any(fits(shape) and shape[1] > 1 for shape in singles):
        if arrays.roles.names["episode"] or not (done or len(seen) == 3):
            return "steps"
        flags = [shape_of(arrays.raw(role)) for role in ("done", "truncated", "start")]
        if len(done) > 2 and done[1] == 1 and singles:
            return "time_major"
        if any(flags) or (len(done) < 3 and (singles or (done and done[1] == 1))):
            return "steps"
        if len(seen) == 2:
            # Narrow or fractional rows are vectors; long rows of labels might be episodes.
            if done[1] < 5 or np.asarray(first_array(arrays.raw("state"))[0]).dtype.kind == "f":
                return "steps"
            raise _unclear(arrays, seen, "episodes", "steps")
        if not done and not arrays.roles.names["length"]:
            raise _unclear(arrays, seen, "episodes", "time_major", "steps")
    return _axes(arrays, seen, done)


def _axes(arrays: NamedArrays, seen: tuple[int, ...], done: tuple[int, ...]) -> str:
    """Which of two leading axes is time. It is the second, unless something says otherwise."""
    if done and seen[:2] != done[:2]:
        return "episodes" if seen[0] == done[0] else "time_major"
    if arrays.roles.names["length"] or min(seen[:2]) == 1:
        return "episodes"
    what = f"the observations of {arrays.source}"
    state = to_array(first_array(arrays.raw("state")), what)[:_SAMPLE, :_SAMPLE]
    if arrays.raw("next_state") is not None:
        after = to_array(first_array(arrays.raw("next_state")), what)[:_SAMPLE, :_SAMPLE]
        if after.shape == state.shape:
            down, across = (after[:-1] == state[1:]).mean(), (after[:, :-1] == state[:, 1:]).mean()
            if down != across:
                return "time_major" if down > across else "episodes"
    is_smoother_down, is_smoother_across = _smoother_axes(state)
    if is_smoother_across and not is_smoother_down and seen[0] <= seen[1]:
        return "episodes"
    runs_down = is_smoother_down and not is_smoother_across and seen[0] > seen[1]
    ended = _ends(arrays, seen)
    if not ended.any():
        if runs_down:
            raise _unclear(arrays, seen, "time_major", "episodes")
        return "episodes"
    if not ended[:, :-1].any() and not runs_down:
        return "episodes"
    if runs_down or ((ended == ended[:, :1]).all() and not ended.all()):
        return "time_major"
    if any(is_usual(name, "valid", "padding") or "mask" in name for name in arrays.entries):
        return "episodes"
    likelier = ("time_major", "episodes")
    raise _unclear(arrays, seen, *(likelier if seen[0] > seen[1] else likelier[::-1]))


def _ends(arrays: NamedArrays, seen: tuple[int, ...]) -> Array:
    """Where any flag says that an episode ends, were time the second axis."""
    ended = np.zeros(seen[:2], dtype=bool)
    for role in (*ENDINGS, "not_done", "start"):
        shape = shape_of(arrays.raw(role))
        if shape[:2] == seen[:2] and np.prod(shape[2:]) == 1:
            flags = np.asarray(arrays.get(role)).reshape(seen[:2]) == (role != "not_done")
            ended |= np.roll(flags, -1, axis=1) if role == "start" else flags
    return ended


def _smoother_axes(state: Array) -> tuple[bool, bool]:
    """For each leading axis, whether some measurement changes far less along it than the other."""
    if state.dtype.kind not in "fiu":
        return False, False
    values = state.reshape(*state.shape[:2], -1)[..., :_SAMPLE].astype(float)
    down, across = (np.abs(np.diff(values, axis=axis)).mean(axis=(0, 1)) for axis in (0, 1))
    return bool((2 * down < across).any()), bool((2 * across < down).any())


def _unclear(arrays: NamedArrays, shape: tuple[int, ...], *layouts: str) -> InputError:
    meanings = {
        "steps": f"{shape[0]} steps",
        "episodes": f"{shape[0]} episodes of {shape[1]} steps",
        "time_major": f"{shape[0]} steps of {shape[1]} simulators",
    }
    choices = ", or ".join(f"demos.layout={name} for {meanings[name]}" for name in layouts)
    return InputError(
        f"The observations of {arrays.source} have the shape {shape}, and nothing shows which axis "
        f"is time. Set {choices}."
    )
