"""Demonstrations that come one episode at a time."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.data.episodes import with_return
from torchirl.data.named_arrays import NamedArrays
from torchirl.data.roles import Chosen

# The fields of Minari's EpisodeData and of imitation's Trajectory.
_ATTRIBUTES = ("observations", "actions", "rewards", "terminations", "obs", "acts", "rews")


def listed_demos(episodes: Iterable[Any], source: str, chosen: Chosen) -> Demonstrations:
    """Each episode is a mapping, an (observations, actions) pair, an object, or an array."""
    observations, actions, endings, rewards = [], [], [], []
    for number, episode in enumerate(episodes):
        arrays = NamedArrays(_as_mapping(episode), f"{source}, episode {number}", chosen)
        observations.append(_observations(arrays))
        actions.append(arrays.get("action"))
        endings.append(arrays.get("terminated"))
        rewards.append(arrays.rewards())
    missing = [done is None for done in actions]
    if any(missing) and not all(missing):
        raise InputError(
            f"{source}, episode {missing.index(True)}: it has no actions, but others have. "
            "Give actions for every episode, or for none."
        )
    ended, earned = _all_given(endings), _all_given(rewards)
    demos = Demonstrations.from_episodes(
        observations,
        _all_given(actions),
        None if ended is None else [bool(flags[-1:].any()) for flags in ended],
        source,
    )
    if earned is None:
        return demos
    return with_return(demos, np.concatenate([part.ravel() for part in earned]), len(earned))


def episodes_within(arrays: NamedArrays) -> list[dict[str, Any]] | None:
    """The episodes, if the arrays have one entry an episode, as lists or as (E, T, ...)."""
    actions = arrays.raw("action")
    if not _is_sequence(actions) or not _holds_episodes(arrays.raw("state"), actions):
        return None
    fields = {role: arrays.raw(role) for role in ("state", "action", "next_state", "terminated")}
    given = {role: values for role, values in fields.items() if values is not None}
    for role, values in given.items():
        if not _is_sequence(values) or len(values) != len(actions):
            raise InputError(
                f"There are {len(actions)} episodes of actions in {arrays.source}, but not of "
                f"{role!r}. Give each one entry an episode."
            )
    if _is_sequence(rewards := arrays.raw("reward")) and len(rewards) == len(actions):
        given["reward"] = rewards
    return [{role: values[i] for role, values in given.items()} for i in range(len(actions))]


def _holds_episodes(observations: Any, actions: Any) -> bool:
    if not isinstance(actions, list | tuple) and actions.dtype != object:
        return actions.ndim >= 3 and _fit_as_episode(observations, actions)
    if not all(map(_is_sequence, actions[:1])):
        return False
    lengths = {len(entry) for entry in actions if _is_sequence(entry)}
    return len(lengths) > 1 or _fit_as_episode(observations, actions)


def _fit_as_episode(observations: Any, actions: Any) -> bool:
    if not _is_sequence(observations) or not 0 < len(observations) == len(actions):
        return False
    first = observations[0]
    if isinstance(first, Mapping):
        first = next(iter(first.values()), None)
    if not _is_sequence(first) or len(first) - len(actions[0]) not in (0, 1):
        return False
    # A vector of floats is one observation; a vector of labels is an episode's states.
    return len(first) > 0 and not isinstance(first[0], float | np.floating)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _as_mapping(episode: Any) -> Mapping[str, Any]:
    if isinstance(episode, Mapping):
        return episode
    if isinstance(episode, tuple) and len(episode) == 2:
        fields = dict(zip(("observations", "actions"), episode, strict=True))
    else:
        fields = {name: getattr(episode, name, None) for name in _ATTRIBUTES}
    given = {name: value for name, value in fields.items() if value is not None}
    return given or {"observations": episode}


def _observations(arrays: NamedArrays) -> Array:
    before, after = arrays.observations(), arrays.get("next_state")
    if after is None:
        return before
    if before.shape != after.shape or not np.array_equal(before[1:], after[:-1]):
        raise InputError(
            f"{arrays.source}: its next observations are not its observations one step later. "
            "Split it into episodes whose steps follow each other."
        )
    return np.concatenate([before, after[-1:]])


def _all_given(parts: list[Array | None]) -> list[Array] | None:
    given = [part for part in parts if part is not None]
    return given if given and len(given) == len(parts) else None
