"""Gymnasium's spaces as ours, and values carried between the two."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from torchirl.core.arrays import Array, as_batch
from torchirl.core.errors import InputError
from torchirl.core.spaces import Box, Discrete, Fields, Space


def convert_observations(space: gymnasium.Space) -> Space:
    match space:
        case spaces.Box():
            return Box(space.low, space.high)
        case spaces.Discrete():
            return Discrete(np.array(space.n, np.int64), np.array(space.start, np.int64))
        case spaces.MultiDiscrete():
            return Discrete(space.nvec.astype(np.int64), space.start.astype(np.int64))
        case spaces.MultiBinary():
            return Discrete(np.full(space.shape, 2), np.full(space.shape, 0))
        case spaces.Dict() | spaces.Tuple() if len(space):
            parts = {str(key): convert_observations(part) for key, part in _parts(space).items()}
            return Fields(dict(sorted(parts.items())))
    raise InputError(
        f"Observations in {space} are not supported. Wrap the environment so that they are "
        "Box, Discrete, MultiDiscrete or MultiBinary, or a Tuple or Dict of those."
    )


def convert_actions(space: gymnasium.Space) -> Space:
    if not isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        raise InputError(
            f"Actions in {space} are not supported. Wrap the environment so that they are "
            "Box, Discrete, MultiDiscrete or MultiBinary."
        )
    return convert_observations(space)


def native_actions(space: gymnasium.Space, actions: Array) -> Array:
    """A new batch, whose rows have the shape and type of `space` and keep within its bounds."""
    actions = actions.reshape(len(actions), *(space.shape or ()))
    if isinstance(space, spaces.Box):
        actions = np.minimum(np.maximum(actions, space.low), space.high)
        if space.low.dtype.kind != "f" and actions.dtype.kind == "f":
            actions = actions.round()
    return actions.astype(space.dtype)


def stack(space: gymnasium.Space, values: Sequence[Any]) -> Array:
    """One observation from each copy, as a new batch."""
    if space.shape is not None:
        return np.array(values, dtype=space.dtype).reshape(len(values), *space.shape)
    parts = _parts(space).items()
    return as_batch({str(key): stack(part, [each[key] for each in values]) for key, part in parts})


def from_vector(space: gymnasium.Space, batch: Any) -> Array:
    """The observations of a vector environment, whose copies each observe `space`."""
    if space.shape is not None:
        return stack(space, batch)
    parts = _parts(space).items()
    return as_batch({str(key): from_vector(part, batch[key]) for key, part in parts})


def row_writer(space: gymnasium.Space, batch: Array) -> Callable[[int, Any], None]:
    """A function that writes one copy's observation into its row of `batch`."""
    if (shape := space.shape) is not None:

        def write(row: int, value: Any) -> None:
            batch[row] = np.asarray(value).reshape(shape)

        return write
    writers = {key: row_writer(part, batch[str(key)]) for key, part in _parts(space).items()}

    def write_parts(row: int, value: Any) -> None:
        for key, write_part in writers.items():
            write_part(row, value[key])

    return write_parts


def row_type(space: gymnasium.Space) -> np.dtype:
    """An array of this type is a batch of values in `space`."""
    if space.shape is not None:
        return np.dtype((space.dtype, space.shape))
    return np.dtype(sorted((str(key), row_type(part)) for key, part in _parts(space).items()))


def _parts(space: gymnasium.Space) -> Mapping[Any, gymnasium.Space]:
    assert isinstance(space, spaces.Dict | spaces.Tuple)
    return space.spaces if isinstance(space, spaces.Dict) else dict(enumerate(space.spaces))
