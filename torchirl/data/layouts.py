"""The ways in which arrays and lists hold several episodes, or several simulators' steps."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.data.demo_arrays import array_rows
from torchirl.data.episodes import Runs
from torchirl.data.named_arrays import NamedArrays, by_key, is_sequence, to_array
from torchirl.data.resets import ENDINGS
from torchirl.data.roles import Chosen, is_usual
from torchirl.data.rows import Rows

# What the leading axes count: steps; episodes and then steps; steps and then simulators.
LAYOUTS = ("steps", "episodes", "time_major")
_ONE_A_STEP = ("reward", "start", "valid", "padding", "time", *ENDINGS)
_SAMPLE = 200


@dataclass(frozen=True)
class Log:
    """Runs of steps, and what each run is."""

    parts: list[Rows]
    runs: Runs


def listed_log(episodes: Iterable[Any], source: str, chosen: Chosen) -> Log:
    """Each episode is a mapping, an (observations, actions) pair, an object, or a list of steps."""
    parts = []
    for number, episode in enumerate(episodes):
        place = f"{source}, episode {number}"
        parts.append(array_rows(NamedArrays.of(_as_mapping(episode, place), place, chosen), chosen))
    return Log(parts, "episodes")


def named_log(mapping: Mapping[Any, Any], source: str, chosen: Chosen, layout: str | None) -> Log:
    """From arrays that hold all the episodes."""
    arrays = NamedArrays.of(mapping, source, chosen)
    if layout != "steps" and _holds_lists(arrays):
        return _unstacked(arrays, chosen, axis=0)
    layout = layout or _layout(arrays)
    if layout == "steps":
        rows = array_rows(arrays, chosen)
        return Log([rows], "streams" if rows.has("next_state") else "unknown")
    log = _unstacked(arrays, chosen, axis=int(layout == "time_major"))
    if layout == "time_major":
        return replace(log, runs="streams")
    return log


def is_step(item: Any) -> bool:
    """Whether an item of a list is a mapping with one step, rather than with an episode."""
    if not isinstance(item, Mapping):
        return False
    return any(
        is_usual(str(key), "action", "done") and np.isscalar(item[key]) for key in item
    ) and (
        all(np.ndim(item[key]) < 2 for key in item if is_usual(str(key), "action"))
        and not any(is_usual(str(key), "reward") and is_sequence(item[key]) for key in item)
    )


def _as_mapping(episode: Any, place: str) -> Mapping[Any, Any]:
    fields: Mapping[Any, Any]
    if isinstance(episode, Mapping):
        fields = episode
    elif isinstance(episode, tuple) and hasattr(episode, "_asdict"):
        fields = episode._asdict()
    elif isinstance(episode, tuple) and len(episode) == 2:
        fields = {"observations": episode[0], "actions": episode[1]}
    elif isinstance(episode, tuple) and 2 < len(episode) < 7 and is_sequence(episode[0]):
        raise InputError(
            f"{place}: a tuple of {len(episode)} does not say which part is which. Give a "
            "dictionary, with keys such as observations, actions and rewards."
        )
    elif is_sequence(episode) or np.isscalar(episode):
        first = episode[0] if is_sequence(episode) and len(episode) else None
        keys = [str(key) for key in first] if isinstance(first, Mapping) else []
        # Gymnasium's goal environments have observations with a part named "observation".
        holds_steps = "desired_goal" not in keys and any(is_usual(key, "state") for key in keys)
        fields = by_key(episode) if holds_steps else {"observations": episode}
    else:
        public = {name: getattr(episode, name) for name in dir(episode) if name[0] != "_"}
        fields = {name: value for name, value in public.items() if not callable(value)}
    if "acts" in fields and not is_sequence(fields.get("terminal", ())):
        # imitation's `terminal` is true after a time limit too, so it only says "done".
        return {key: value for key, value in fields.items() if key != "terminal"}
    return fields


def _holds_lists(arrays: NamedArrays) -> bool:
    """Whether the entries are lists with one array an episode."""
    observations, actions = arrays.raw("state"), arrays.raw("action")
    steps = observations if actions is None else actions
    is_list = isinstance(steps, list | tuple) or (
        isinstance(steps, np.ndarray) and steps.dtype == object
    )
    if not is_list or not len(steps) or not all(map(is_sequence, steps)):
        return False
    if len({len(entry) for entry in steps}) > 1:
        return True
    if actions is None or not is_sequence(observations) or len(observations) != len(actions):
        return False
    first = _leaf(observations[0])
    if not is_sequence(first) or len(first) - len(actions[0]) not in (0, 1):
        return False
    # A vector of floats is one observation; a vector of labels is an episode's states.
    return len(first) > 0 and not isinstance(first[0], float | np.floating)


def _leaf(entry: Any) -> Any:
    """A dictionary's first array."""
    return _leaf(next(iter(entry.values()), None)) if isinstance(entry, Mapping) else entry


def _shape(entry: Any) -> tuple[int, ...]:
    entry = _leaf(entry)
    if isinstance(entry, list | tuple):
        return (len(entry), *(_shape(entry[0]) if entry else ()))
    return tuple(getattr(entry, "shape", ()))


def _layout(arrays: NamedArrays) -> str:
    seen, done = _shape(arrays.raw("state")), _shape(arrays.raw("action"))
    singles = [shape for role in _ONE_A_STEP if (shape := _shape(arrays.raw(role)))]

    def fits(shape: tuple[int, ...]) -> bool:
        """Whether it shares two axes with the observations, which may hold final ones."""
        extra = [ours - theirs for ours, theirs in zip(seen[:2], shape[:2], strict=False)]
        return extra in ([0, 0], [0, 1], [1, 0])

    if done and not fits(done):
        return "steps"
    if not any(fits(shape) and shape[1] > 1 for shape in singles):
        if arrays.roles.names["episode"] or not (done or len(seen) == 3):
            return "steps"
        flags = [_shape(arrays.raw(role)) for role in ("done", "truncated", "start")]
        if len(done) > 2 and done[1] == 1 and singles:
            return "time_major"
        if any(flags) or (len(done) < 3 and (singles or (done and done[1] == 1))):
            return "steps"
        if len(seen) == 2:
            # Narrow or fractional rows are vectors; long rows of labels might be episodes.
            if done[1] < 5 or np.asarray(_leaf(arrays.raw("state"))[0]).dtype.kind == "f":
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
    state = to_array(_leaf(arrays.raw("state")), what)[:_SAMPLE, :_SAMPLE]
    if arrays.raw("next_state") is not None:
        after = to_array(_leaf(arrays.raw("next_state")), what)[:_SAMPLE, :_SAMPLE]
        if after.shape == state.shape:
            down, across = (after[:-1] == state[1:]).mean(), (after[:, :-1] == state[:, 1:]).mean()
            if down != across:
                return "time_major" if down > across else "episodes"
    is_smoother_down, is_smoother_across = _smoother_axes(state)
    if is_smoother_across and not is_smoother_down and seen[0] <= seen[1]:
        return "episodes"
    runs_down = is_smoother_down and not is_smoother_across and seen[0] > seen[1]
    flags = [
        np.ravel(arrays.get(role)).reshape(seen[:2]) != 0  # type: ignore[arg-type]
        for role in ENDINGS
        if (shape := _shape(arrays.raw(role)))[:2] == seen[:2] and np.prod(shape[2:]) == 1
    ]
    ended = np.any(flags, axis=0) if flags else np.zeros(seen[:2], dtype=bool)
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


def _unstacked(arrays: NamedArrays, chosen: Chosen, axis: int) -> Log:
    """One run for each place along `axis`."""
    shape = _shape(arrays.raw("state"))
    if len(shape) < 2 and not isinstance(arrays.raw("state"), list | tuple | np.ndarray):
        shape = ()
    if len(shape) <= axis:
        raise InputError(
            f"The observations of {arrays.source} have no such axes: see demos.layout."
        )
    count, split = shape[axis], {}
    if isinstance(arrays.raw("state"), Mapping) or axis:
        count = _shape(_leaf(arrays.raw("state")))[axis]
    for name, entry in arrays.entries.items():
        is_needed = name not in arrays.roles.unused and name not in arrays.roles.names["reward"]
        if _shape(entry)[axis : axis + 1] == (count,):
            try:
                is_split = not axis and isinstance(entry, list | tuple | np.ndarray)
                split[name] = entry if is_split else np.moveaxis(arrays.read(name), axis, 0)
            except InputError:
                if is_needed:
                    raise
        elif is_needed:
            raise InputError(
                f"There are {count} episodes or simulators in the observations of {arrays.source}, "
                f"but not in {name!r}. Give each one entry an episode."
            )
    parts = []
    for number in range(count):
        entries = dict.fromkeys(arrays.entries, ()) | {k: run[number] for k, run in split.items()}
        place = f"{arrays.source}, {'simulator' if axis else 'episode'} {number}"
        parts.append(array_rows(replace(arrays, entries=entries, source=place), chosen))
    return Log(parts, "episodes")
