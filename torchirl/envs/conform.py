"""Demonstrations, checked against a simulator and put in its terms."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, as_batch
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.env import Env
from torchirl.core.errors import InputError
from torchirl.core.spaces import Box, Discrete, Fields, Space
from torchirl.envs.tabular.stepped import SteppedModel
from torchirl.tabular.steps import Steps

# Many experts log an action before it is clipped. The units are wrong if more than a tenth of a
# column is far outside the bounds, or any of it absurdly so. Both are in widths of the range.
_FAR, _ABSURD = 2.0, 20.0


def conform(demos: Demonstrations, env: Env) -> Demonstrations:
    """With the environment's shapes and types, and with actions clipped as it would clip them."""
    if not isinstance(demos, Demonstrations):
        raise InputError(
            f"This algorithm needs sampled Demonstrations; got {type(demos).__name__}. "
            "Read files, frames and arrays with torchirl.load_demos."
        )
    notes = list(demos.notes)
    if isinstance(env, SteppedModel):
        steps = Steps(env.mdp, demos)
        seen, finals, actions = steps.states, np.maximum(steps.finals, 0), steps.actions
    else:
        space, last = env.observation_space, demos.last_steps
        seen = _fitted(
            "observation", _values(demos.observations, demos.state_labels), space, demos.locate
        )
        finals = _values(demos.final_observations, demos.state_labels).copy()
        finals[~demos.has_final] = _values(
            demos.observations[last[~demos.has_final]], demos.state_labels
        )
        finals = _fitted("final observation", finals, space, lambda row: demos.locate(last[row]))
        if share := _share_outside(seen, space):
            notes.append(
                f"{100 * share:.3g}% of the demonstrated observations lie outside the bounds that "
                "the environment declares. They are used as they are; check that the units agree."
            )
        actions = None
        if demos.actions is not None:
            actions = _fitted(
                "action",
                _values(demos.actions, demos.action_labels),
                env.action_space,
                demos.locate,
            )
            if isinstance(env.action_space, Box):
                _refuse_other_units(actions, env.action_space, demos.locate)
                if share := _share_outside(actions, env.action_space):
                    notes.append(
                        f"{100 * share:.3g}% of the demonstrated actions lie outside the "
                        "environment's bounds, and were clipped to them."
                    )
                actions = actions.clip(env.action_space.low, env.action_space.high)
    return replace(
        demos,
        observations=seen,
        final_observations=finals,
        actions=actions,
        state_labels=None,
        action_labels=None,
        sampled_from=demos.sampled_from and conform(demos.sampled_from, env),
        notes=tuple(dict.fromkeys(notes)),
    )


def _values(values: Array, labels: Array | None) -> Array:
    return values if labels is None else labels[values]


def _fitted(what: str, values: Array, space: Space, locate: Callable[[int], str]) -> Array:
    if isinstance(space, Fields):
        values = _as_tuples(values, space)
        if set(values.dtype.names or ()) != set(space.parts):
            raise InputError(
                f"{locate(0)}: each {what} must have the parts {checks.listing(space.parts)}, as "
                f"the environment's do; it has {checks.listing(values.dtype.names or ['none'])}."
            )
        return as_batch(
            {
                key: _fitted(f"{what} {key!r}", values[key], part, locate)
                for key, part in space.parts.items()
            }
        )

    low, high = (
        (space.start, space.start + space.counts - 1)
        if isinstance(space, Discrete)
        else (space.low, space.high)
    )
    if values.dtype.kind not in "biuf":
        raise InputError(
            f"{locate(0)}: the {what} is {values[0]!s}, but the environment takes numbers."
        )
    shape = values.shape[1:]
    if np.prod(shape) != low.size or (
        len(shape) > 1 and values[0].squeeze().shape != low.squeeze().shape
    ):
        raise InputError(
            f"{locate(0)}: the {what} has shape {shape}, but the environment's has shape "
            f"{low.shape}. Check that these demonstrations are of this environment."
        )
    table = values.reshape(len(values), -1)
    if low.dtype.kind != "f":
        if isinstance(space, Box) and "observation" in what and low.dtype.kind != "b":
            # A simulator may leave the Box that it declares, but not its number type.
            limits = np.iinfo(low.dtype)
            low, high = np.full_like(low, limits.min), np.full_like(high, limits.max)
        wrong = (table < low.ravel()) | (table > high.ravel())
        if table.dtype.kind == "f":
            wrong |= table != table.round()
        _refuse(what, table, wrong, Box(low, high), locate)
    return table.reshape(-1, *low.shape).astype(low.dtype, copy=False)


def _as_tuples(values: Array, space: Fields) -> Array:
    """Plain columns as the parts of a Tuple space, which come in a known order."""
    keys = [str(position) for position in range(len(space.parts))]
    if values.dtype.names or set(keys) != set(space.parts):
        return values
    widths = [_width(space.parts[key]) for key in keys]
    table = values.reshape(len(values), -1)
    if table.shape[1] != sum(widths):
        return values
    return as_batch(dict(zip(keys, np.split(table, np.cumsum(widths)[:-1], axis=1), strict=True)))


def _width(space: Space) -> int:
    if isinstance(space, Fields):
        return sum(map(_width, space.parts.values()))
    return (space.low if isinstance(space, Box) else space.start).size


def _share_outside(values: Array, space: Space) -> float:
    return float(_is_outside(values, space).mean())


def _is_outside(values: Array, space: Space) -> Array:
    """(N,) which entries leave a Box by more than rounding explains."""
    if isinstance(space, Fields):
        parts = (_is_outside(values[key], part) for key, part in space.parts.items())
        return reduce(np.logical_or, parts)
    if isinstance(space, Discrete):
        return np.zeros(len(values), dtype=bool)
    low, high = space.low, space.high
    if low.dtype.kind == "f":
        low, high = low - 1e-4 * np.minimum(abs(low), 1), high + 1e-4 * np.minimum(abs(high), 1)
    is_outside = (values < low) | (values > high)
    return np.asarray(is_outside.reshape(len(values), -1).any(axis=1))


def _refuse_other_units(actions: Array, space: Box, locate: Callable[[int], str]) -> None:
    table = actions.reshape(len(actions), -1)
    low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
    excess = np.maximum(low - table, table - high)
    is_far = excess > _FAR * (high - low)
    wrong = (is_far & (is_far.mean(axis=0) > 0.1)) | (excess > _ABSURD * (high - low))
    _refuse("action", table, wrong, space, locate)


def _refuse(what: str, table: Array, wrong: Array, box: Box, locate: Callable[[int], str]) -> None:
    if wrong.any():
        row, column = np.unravel_index(wrong.argmax(), wrong.shape)
        whole = "" if box.low.dtype.kind == "f" else "whole "
        raise InputError(
            f"{locate(int(row))}: column {column} of the {what} is {table[row, column]:g}, but the "
            f"environment takes {whole}numbers from {box.low.flat[column]:g} to "
            f"{box.high.flat[column]:g}. Convert the demonstrations to its units."
        )
