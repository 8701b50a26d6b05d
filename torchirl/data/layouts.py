"""The ways in which arrays and lists hold several episodes, or several simulators' steps."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from torchirl.core.errors import InputError
from torchirl.data.axes import first_array, layout_of, shape_of
from torchirl.data.demo_arrays import array_rows
from torchirl.data.episodes import Runs
from torchirl.data.named_arrays import NamedArrays, by_key, is_sequence, to_array
from torchirl.data.roles import Chosen, is_usual
from torchirl.data.rows import Rows


@dataclass(frozen=True)
class Log:
    """Runs of steps, and what each run is."""

    parts: list[Rows]
    runs: Runs

    def beside(self, unused: list[str]) -> "Log":
        """With the names of what the source holds outside its episodes."""
        first, *rest = self.parts
        return Log([replace(first, unused=(*first.unused, *unused)), *rest], self.runs)


def listed_log(episodes: Iterable[Any], source: str, chosen: Chosen) -> Log:
    """Each episode is a mapping, an (observations, actions) pair, an object, or a list of steps."""
    parts = []
    for number, episode in enumerate(episodes):
        place = f"{source}, episode {number}"
        parts.append(array_rows(NamedArrays.of(_as_mapping(episode, place), place, chosen), chosen))
    return Log(parts, "episodes")


def named_log(mapping: Mapping[Any, Any], source: str, chosen: Chosen, layout: str | None) -> Log:
    """From arrays that hold all the episodes."""
    if _holds_episodes(mapping, chosen):
        return listed_log(mapping.values(), source, chosen)
    arrays = NamedArrays.of(mapping, source, chosen)
    if layout != "steps" and _holds_lists(arrays):
        return _unstacked(arrays, chosen, axis=0)
    layout = layout or layout_of(arrays)
    if layout == "steps":
        rows = array_rows(arrays, chosen)
        return Log([rows], "streams" if rows.has("next_state") else "unknown")
    log = _unstacked(arrays, chosen, axis=int(layout == "time_major"))
    if layout == "time_major":
        return replace(log, runs="streams")
    return log


def has_state(mapping: Mapping[Any, Any], chosen: Chosen) -> bool:
    roots = [name.partition("/")[0] for name in chosen.get("state", ())]
    return any(str(key) in roots or is_usual(str(key), "state") for key in mapping)


def _holds_episodes(mapping: Mapping[Any, Any], chosen: Chosen) -> bool:
    """Whether it has one mapping an episode, under any names."""
    return not has_state(mapping, chosen) and all(
        isinstance(entry, Mapping) and has_state(entry, chosen) for entry in mapping.values()
    )


def refuse_listed_steps(log: Log, source: str) -> None:
    """Many short episodes of lone measurements, all equally long, are likelier to be steps."""
    lengths = {len(part) for part in log.parts}
    if len(lengths) != 1 or not 0 < max(lengths) < min(len(log.parts), 16):
        return
    pair = [log.parts[0].get(role) for role in ("state", "action")]
    if all(part is not None and part.ndim == 1 and part.dtype.kind == "f" for part in pair):
        raise InputError(
            f"Each item of {source} could be a step or an episode. Give steps as one pair "
            "(observations, actions); for episodes, set demos.layout=episodes."
        )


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
        if isinstance(first, tuple) and any(map(is_sequence, first)):
            raise InputError(
                f"{place}: its steps are tuples, which do not say which part is which. Give each "
                "step as a dictionary, with keys such as observation and action."
            )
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
    first = first_array(observations[0])
    if not is_sequence(first) or len(first) - len(actions[0]) not in (0, 1):
        return False
    # A vector of floats is one observation; a vector of labels is an episode's states.
    return len(first) > 0 and not isinstance(first[0], float | np.floating)


def _unstacked(arrays: NamedArrays, chosen: Chosen, axis: int) -> Log:
    """One run for each place along `axis`."""
    shape = shape_of(arrays.raw("state"))
    if len(shape) <= axis:
        raise InputError(
            f"The observations of {arrays.source} have no such axes: see demos.layout."
        )
    count, split = shape[axis], {}
    for name, entry in arrays.entries.items():
        is_needed = name not in arrays.roles.unused and name not in arrays.roles.names["reward"]
        if shape_of(entry)[axis : axis + 1] == (count,):
            try:
                split[name] = _along(entry, axis, f"{name!r} in {arrays.source}")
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


def _along(entry: Any, axis: int, what: str) -> Any:
    """The entry, as a sequence of what lies along `axis`."""
    if isinstance(entry, Mapping):
        parts = {key: _along(part, axis, what) for key, part in entry.items()}
        return [dict(zip(parts, run, strict=True)) for run in zip(*parts.values(), strict=False)]
    if not axis and isinstance(entry, list | tuple | np.ndarray):
        return entry
    return np.moveaxis(to_array(entry, what), axis, 0)
