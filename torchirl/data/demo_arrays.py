"""Demonstrations from arrays in which all the episodes lie end to end."""

from dataclasses import replace

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.data.episodes import Rows, assemble, with_return
from torchirl.data.named_arrays import NamedArrays
from torchirl.data.table import Column


def flat_demos(arrays: NamedArrays) -> Demonstrations:
    """N steps with N observations, or with one more for each episode."""
    observations, actions = arrays.observations(), arrays.get("action")
    following, rewards = arrays.get("next_state"), arrays.rewards()
    if "indices" in arrays.arrays and "acts" in arrays.arrays:
        return _imitation_demos(arrays, observations, actions)
    n_steps = len(observations if actions is None else actions)
    if n_steps == 0:
        raise InputError(f"There are no steps in {arrays.source}. Give at least one episode.")
    terminated = _flags(arrays, "terminated", n_steps)
    episode, n_whole = _episode_ids(arrays, n_steps, terminated)
    has_ids = episode is not None
    if episode is None and (following is not None or len(observations) == n_steps + 1):
        # One run of steps, which is split wherever the next observation says so.
        episode = np.zeros(n_steps, dtype=np.int8)
    if episode is None and actions is None:
        raise InputError(
            f"There are only states in {arrays.source}, and nothing says where episodes end. "
            "Give a list with one array an episode, or add an array 'episode'."
        )
    if following is None and episode is not None and len(observations) != n_steps:
        observations, following = _separate_finals(arrays.source, observations, episode)
    _check_steps(arrays.source, "observations", observations, n_steps)
    if following is not None and _form(following) != _form(observations):
        raise InputError(
            f"The next observations of {arrays.source} have the form {_form(following)}, but the "
            f"observations {_form(observations)}. Give both in one form."
        )

    rows = Rows(
        positions=np.arange(n_steps),
        state=Column(observations),
        action=None if actions is None else Column(actions),
        next_state=None if following is None else Column(following),
        episode=episode,
        time=_per_step(arrays, "time", n_steps),
        terminated=terminated,
    )
    demos, splits = assemble(rows, arrays.source)
    if not has_ids:
        demos = replace(demos, clusters=None)
    if splits or not n_whole or rewards is None or len(rewards) != n_steps:
        return demos
    return with_return(demos, rewards[:n_whole], len(np.unique(np.asarray(episode)[:n_whole])))


def _imitation_demos(
    arrays: NamedArrays, observations: Array, actions: Array | None
) -> Demonstrations:
    """imitation's older layout. Its `terminal` is true after a time limit too, so is not used."""
    starts = np.asarray(arrays.arrays["indices"], dtype=int)
    n_steps, n_episodes = len(arrays.arrays["acts"]), len(starts) + 1
    _check_steps(arrays.source, "observations", observations, n_steps + n_episodes)
    demos = Demonstrations.from_episodes(
        np.split(observations, starts + np.arange(1, n_episodes)),
        None if actions is None else np.split(actions, starts),
        source=arrays.source,
    )
    return with_return(demos, arrays.rewards(), n_episodes)


def _episode_ids(
    arrays: NamedArrays, n_steps: int, terminated: Array | None
) -> tuple[Array | None, int]:
    """Each step's episode, if known, and how many leading steps belong to whole episodes."""
    ids = _per_step(arrays, "episode", n_steps)
    if ids is not None or "episode" in arrays.chosen:
        return ids, 0 if ids is None else n_steps
    starts = _flags(arrays, "start", n_steps)
    if starts is not None:
        return starts.cumsum(), n_steps
    lengths = _lengths(arrays, n_steps)
    if lengths is not None:
        return np.repeat(np.arange(len(lengths)), lengths), n_steps
    others = [_flags(arrays, role, n_steps) for role in ("truncated", "done")]
    flags = [flag for flag in (terminated, *others) if flag is not None]
    if not flags:
        return None, 0
    ends = np.any(flags, axis=0)
    # Terminations alone miss the time limits, so they cannot vouch for whole episodes.
    is_complete = ends.any() and any(flag is not None for flag in others)
    return ends.cumsum() - ends, int(np.flatnonzero(ends)[-1]) + 1 if is_complete else 0


def _lengths(arrays: NamedArrays, n_steps: int) -> Array | None:
    """From `episode_lengths`, or from `episode_ends`: a flag a step, or the steps taken so far."""
    lengths, ends = arrays.get("length"), arrays.get("end")
    if lengths is None and ends is not None:
        if len(ends) == n_steps and np.isin(ends, (0, 1)).all():
            ends = np.append(np.flatnonzero(ends[:-1]) + 1, n_steps)
        lengths = np.diff(ends, prepend=0)
    if lengths is not None and (lengths.sum() != n_steps or (lengths < 0).any()):
        raise InputError(
            f"The episode lengths or ends in {arrays.source} cover {lengths.sum()} steps, but "
            f"there are {n_steps}. An end is the number of steps up to and including its episode."
        )
    return None if lengths is None else lengths.astype(int).ravel()


def _separate_finals(source: str, observations: Array, episode: Array) -> tuple[Array, Array]:
    """The observations before and after each step, where each episode has T + 1 of them."""
    block = np.concatenate([[0], (episode[1:] != episode[:-1]).cumsum()])
    _check_steps(source, "observations", observations, len(episode), or_with=block[-1] + 1)
    before = np.arange(len(episode)) + block
    return observations[before], observations[before + 1]


def _per_step(arrays: NamedArrays, role: str, n_steps: int) -> Array | None:
    values = arrays.get(role)
    if values is None:
        return None
    _check_steps(arrays.source, f"{role!r} entries", values.ravel(), n_steps)
    if values.dtype.kind == "f" and np.isnan(values).any():
        raise InputError(f"{arrays.source}, row {np.isnan(values).argmax()}: {role!r} is NaN.")
    return values.ravel()


def _flags(arrays: NamedArrays, role: str, n_steps: int) -> Array | None:
    values = _per_step(arrays, role, n_steps)
    if values is not None and not np.isin(values, (0, 1)).all():
        raise InputError(f"The {role!r} entries of {arrays.source} must be 0 or 1, one a step.")
    return None if values is None else values.astype(bool)


def _check_steps(source: str, what: str, values: Array, n_steps: int, or_with: int = 0) -> None:
    if len(values) not in (n_steps, n_steps + or_with):
        finals = f", or {n_steps + or_with} with every episode's final one" if or_with else ""
        raise InputError(
            f"There are {len(values)} {what} in {source}, but its steps call for {n_steps}"
            f"{finals}. If episodes differ in this, give them as a list, one entry an episode."
        )


def _form(values: Array) -> tuple[object, ...]:
    return (len(values), *(values.dtype.names or values.shape[1:]))
