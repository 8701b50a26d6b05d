"""Demonstrations, checked against a simulator and put in its terms."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, as_batch
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.env import Env
from torchirl.core.errors import InputError
from torchirl.core.spaces import Box, Discrete, Fields, Space
from torchirl.envs.tabular.stepped import SteppedModel
from torchirl.tabular.steps import Steps

# Many experts log a sample before it is clipped. Past this many ranges, the units are wrong.
_SLACK = 2.0


def conform(demos: Demonstrations, env: Env) -> Demonstrations:
    """With the environment's shapes and types, and with actions clipped as it would clip them."""
    if not isinstance(demos, Demonstrations):
        raise InputError(
            f"This algorithm needs sampled Demonstrations; got {type(demos).__name__}. "
            "Read files, frames and arrays with torchirl.load_demos."
        )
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
        actions = None
        if demos.actions is not None:
            actions = _fitted(
                "action",
                _values(demos.actions, demos.action_labels),
                env.action_space,
                demos.locate,
            )
            if isinstance(env.action_space, Box):
                actions = actions.clip(env.action_space.low, env.action_space.high)
    return replace(
        demos,
        observations=seen,
        final_observations=finals,
        actions=actions,
        state_labels=None,
        action_labels=None,
        sampled_from=demos.sampled_from and conform(demos.sampled_from, env),
    )


def terminations(demos: Demonstrations, env: Env) -> tuple[Array | None, bool]:
    """(E,) which conformed episodes terminated, None if nothing tells; and if that is a guess.

    The environment knows best, then the file's flags. Failing both, episodes of unequal length
    that stop before the time limit are taken to have terminated.
    """
    ends = env.ends_at(demos.final_observations)
    if ends is not None and demos.has_final.all():
        return ends, False
    is_early = demos.lengths < (env.time_limit or demos.lengths.max())
    if demos.terminated is not None:
        return demos.terminated & (demos.lengths != env.time_limit), False
    if not is_early.any():
        return is_early, False
    if demos.n_episodes > 1 and np.ptp(demos.lengths) == 0:
        return None, True
    return is_early, True


def _values(values: Array, labels: Array | None) -> Array:
    return values if labels is None else labels[values]


def _fitted(what: str, values: Array, space: Space, locate: Callable[[int], str]) -> Array:
    if isinstance(space, Fields):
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
    table, low_row, high_row = (
        values.reshape(len(values), -1),
        low.ravel().astype(float),
        high.ravel().astype(float),
    )
    is_whole = low.dtype.kind != "f"
    slack = 0.0 if is_whole else _SLACK * (high_row - low_row)
    wrong = (table < low_row - slack) | (table > high_row + slack)
    if is_whole and table.dtype.kind == "f":
        wrong |= table != table.round()
    if wrong.any():
        row, column = np.unravel_index(wrong.argmax(), wrong.shape)
        raise InputError(
            f"{locate(int(row))}: column {column} of the {what} is {table[row, column]:g}, but the "
            f"environment takes {'whole ' * is_whole}numbers from {low_row[column]:g} to "
            f"{high_row[column]:g}. Convert the demonstrations to its units."
        )
    return table.reshape(-1, *low.shape).astype(low.dtype, copy=False)
