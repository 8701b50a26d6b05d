"""From arrays whose first axis counts steps, to rows."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.data import unused
from torchirl.data.named_arrays import NamedArrays, is_sequence
from torchirl.data.resets import ENDINGS
from torchirl.data.roles import FLAGS, Chosen, setting
from torchirl.data.rows import Rows, form, ranks, same_as_next
from torchirl.data.table import Column

_MARKS = ("episode", "start", "length", "done", "not_done", "truncated")


def array_rows(arrays: NamedArrays, chosen: Chosen) -> Rows:
    """N steps with N observations, or with one more for each episode."""
    observations, actions, following = _observations_and_actions(arrays)
    n_steps = _count_steps(arrays, observations, actions, following)
    columns = {} if actions is None else {"action": Column(actions)}
    if n_steps:
        columns |= _marks(arrays, n_steps)
    rows = Rows(
        positions=np.arange(n_steps),
        place=lambda row, source=arrays.source: f"{source}, row {row}",  # type: ignore[misc]
        columns=columns,
        spare={},
        names=arrays.roles.names,
        unused=arrays.roles.unused,
    )
    if not n_steps:
        return rows
    rows = _with_rewards(replace(rows, spare=_spare(arrays, n_steps, chosen)), arrays)
    if following is None and len(observations) != n_steps:
        observations, following = _separate_finals(rows, observations, arrays.source)
    _check_steps(arrays.source, "observations", observations, n_steps)
    if following is None:
        return rows.setting(state=Column(observations))
    if (len(following), form(following)) != (n_steps, form(observations)):
        raise InputError(
            f"The next observations of {arrays.source} have the form "
            f"{(len(following), *form(following))}, but the observations "
            f"{(n_steps, *form(observations))}. Give both in one form."
        )
    return rows.setting(state=Column(observations), next_state=Column(following))


def _observations_and_actions(arrays: NamedArrays) -> tuple[Array, Array | None, Array | None]:
    actions = arrays.get("action")
    if actions is not None and not isinstance(arrays.raw("action"), tuple):
        # Minari and d3rlpy hold Tuple observations as one array for each part.
        tuples = {
            name: dict(enumerate(entry))
            for name, entry in arrays.entries.items()
            if isinstance(entry, tuple)
            and all(is_sequence(part) and len(part) - len(actions) in (0, 1) for part in entry)
        }
        arrays = replace(arrays, entries={**arrays.entries, **tuples}) if tuples else arrays
    return np.asarray(arrays.get("state")), actions, arrays.get("next_state")


def _count_steps(
    arrays: NamedArrays, observations: Array, actions: Array | None, following: Array | None
) -> int:
    if actions is not None:
        return len(actions)
    entries = [arrays.raw(role) for role in ("reward", *ENDINGS)]
    counts = {len(entry) for entry in entries if is_sequence(entry)}
    has_final = following is None and len(observations) - 1 in counts
    return len(observations) - has_final


def _marks(arrays: NamedArrays, n_steps: int) -> dict[str, Column]:
    """Ids, times and flags, each with one entry a step."""
    names, columns = arrays.roles.names, {}
    for role in ("episode", "time"):
        if keys := [_per_step(arrays, name, role, n_steps) for name in names[role]]:
            columns[role] = Column(keys[0] if len(keys) == 1 else ranks(*keys))
    for role in FLAGS:
        for name in names[role]:
            columns[role] = Column(_flags(arrays, name, role, n_steps))
    for name in names["length"]:
        if is_sequence(arrays.entries[name]):
            lengths = arrays.read(name).ravel()
            columns["done"] = Column(_ends(arrays.source, name, lengths.cumsum(), n_steps))
        else:
            columns["valid"] = Column(np.arange(n_steps) < _scalar(arrays, name))
    return columns


def _scalar(arrays: NamedArrays, name: str) -> Array:
    return np.asarray(arrays.entries[name])


def _per_step(arrays: NamedArrays, name: str, role: str, n_steps: int) -> Array:
    if not is_sequence(arrays.entries[name]):
        return np.full(n_steps, _scalar(arrays, name))
    values = arrays.read(name).ravel()
    values = values[:-1] if len(values) == n_steps + 1 and role != "episode" else values
    _check_steps(arrays.source, f"{role!r} entries", values, n_steps)
    if values.dtype.kind == "f" and np.isnan(values).any():
        raise InputError(f"{arrays.source}, row {np.isnan(values).argmax()}: {name!r} is NaN.")
    return values


def _flags(arrays: NamedArrays, name: str, role: str, n_steps: int) -> Array:
    if role in ENDINGS and not is_sequence(arrays.entries[name]):
        return (np.arange(n_steps) == n_steps - 1) & bool(_scalar(arrays, name))
    values = np.ravel(arrays.read(name))
    are_flags = unused.as_flags(Column(values)) is not None
    if role in ("start", "done") and len(values) != n_steps and not are_flags:
        is_start = role == "start"
        counts = (
            np.append(values[(values > 0) & (values < n_steps)], n_steps) if is_start else values
        )
        return np.roll(_ends(arrays.source, name, counts, n_steps), int(is_start))
    if not are_flags:
        raise InputError(
            f"The entries of {name!r} in {arrays.source} must be 0 or 1, one a step. If it is no "
            f"such flag, set demos.columns.{role}=none."
        )
    flags = values.astype(bool)
    if len(flags) == n_steps + 1 and role in (*ENDINGS, "valid", "padding"):
        # One for each observation: a step ends the episode, or is real, if its outcome is.
        return flags[1:]
    _check_steps(arrays.source, f"{role!r} entries", flags, n_steps)
    return flags


def _ends(source: str, name: str, counts: Array, n_steps: int) -> Array:
    """Flags from the number of steps up to and including each episode."""
    is_counted = counts.dtype.kind in "iuf" and len(counts) > 0
    if (
        not is_counted
        or counts[-1] != n_steps
        or (np.diff(counts.astype(int), prepend=0) < 0).any()
    ):
        raise InputError(
            f"The episodes that {name!r} gives in {source} cover {counts[-1] if is_counted else 0} "
            f"steps, but there are {n_steps}. An end is the number of steps up to and including "
            f"its episode. To leave it out, set {setting('ignore', name)}."
        )
    flags = np.zeros(n_steps, dtype=bool)
    flags[counts[counts > 0].astype(int) - 1] = True
    return flags


def _with_rewards(rows: Rows, arrays: NamedArrays) -> Rows:
    for name in arrays.roles.names["reward"]:
        with suppress(InputError):
            if is_sequence(arrays.entries[name]):
                rewards = arrays.read(name).ravel()
            else:
                rewards = np.append(_scalar(arrays, name), np.zeros(len(rows) - 1))
            if rewards.dtype.kind in "biuf" and len(rewards) == len(rows):
                return rows.setting(reward=Column(rewards))
        return rows.noting(f"{name!r} does not hold one number a step, so no return is recorded.")
    return rows


def _spare(arrays: NamedArrays, n_steps: int, chosen: Chosen) -> dict[str, Column]:
    """The unused entries that hold a value for every step, or one for all."""
    spare = {}
    for name in arrays.roles.spare:
        entry = arrays.entries[name]
        if isinstance(entry, tuple) and not entry:
            continue
        is_per_step = is_sequence(entry) and len(entry) - n_steps in (0, 1)
        values = None
        with suppress(InputError):
            if not is_sequence(entry):
                values = np.full(n_steps, entry) if np.isscalar(entry) else None
            elif np.prod(getattr(entry, "shape", ())[1:]) == 1:
                values = arrays.read(name)
        if values is None or values.size != len(values) or values.dtype.names:
            if is_per_step:
                spare[name] = Column(np.empty((n_steps, 0)))
        elif is_per_step or not is_sequence(entry):
            spare[name] = Column.coded(values.ravel()[:n_steps])
        else:
            for doubt in unused.as_weight(name, Column.coded(values.ravel())):
                raise unused.refuse(doubt, arrays.source, chosen)
            if not any(arrays.roles.names[role] or role in chosen for role in _MARKS):
                _refuse_boundaries(name, values.ravel(), n_steps, arrays.source, chosen)
    return spare


def _refuse_boundaries(name: str, values: Array, n_steps: int, source: str, chosen: Chosen) -> None:
    """Refuse a short array of whole numbers that would divide the steps into episodes."""
    if values.dtype.kind not in "iu" or len(values) < 2 or values.min() < 0:
        return
    if values.sum() == n_steps and values.min() > 0:
        role, what = "length", "lengths"
    elif (values[1:] > values[:-1]).all() and values[-1] <= n_steps:
        role, what = ("done", "ends") if values[-1] == n_steps else ("start", "first rows")
    else:
        return
    remedy = f"set {setting(role, name)}"
    if values[-1] == n_steps - 1:
        role, what, remedy = "done", "last rows", "add 1 to it, and name it 'episode_ends'"
    doubt = unused.Doubt(name, f"it could hold the episodes' {what}", remedy)
    raise unused.refuse(doubt, source, chosen)


def _separate_finals(rows: Rows, observations: Array, source: str) -> tuple[Array, Array]:
    """The observations before and after each step, where each episode has T + 1 of them."""
    if len(observations) == len(rows) + 1:
        return observations[:-1], observations[1:]
    ids = rows.get("episode")
    is_last = rows.flagged(*ENDINGS) | np.roll(rows.flagged("start"), -1)
    if ids is not None:
        is_last = ~same_as_next(ids)
    block = np.append(0, is_last[:-1].cumsum())
    _check_steps(source, "observations", observations, len(rows), or_with=block[-1] + 1)
    before = np.arange(len(rows)) + block
    return observations[before], observations[before + 1]


def _check_steps(source: str, what: str, values: Array, n_steps: int, or_with: int = 0) -> None:
    if len(values) not in (n_steps, n_steps + or_with):
        finals = f", or {n_steps + or_with} with every episode's final one" if or_with else ""
        raise InputError(
            f"There are {len(values)} {what} in {source}, but its steps call for {n_steps}"
            f"{finals}. If episodes differ in this, give them as a list, one entry an episode."
        )
