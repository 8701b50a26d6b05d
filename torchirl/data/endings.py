"""Which episodes of a log ended, rather than being cut off."""

import warnings

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.core.labels import Labels

# Something that is always last is no accident, if cutting episodes at random does that this rarely.
_COINCIDENCE = 0.01


def ended_episodes(
    demos: Demonstrations, origins: Array, taken: Array, finals: Array, actions: Labels
) -> Array:
    """(E,) as recorded; or, with no record, those that close with what nothing ever follows.

    That is a state or an action. The arrays hold positions: of each step's state and action, and
    of each episode's final state.
    """
    ended = demos.terminated
    if ended is None:
        visited = np.concatenate([origins, finals[demos.has_final]])
        goes_on = np.concatenate([demos.has_next, np.zeros(demos.has_final.sum(), dtype=bool)])
        ended = _never_followed(visited, goes_on)[finals]
    has_outcome = demos.has_next.copy()
    has_outcome[demos.last_steps] |= ended

    uses = np.bincount(taken, minlength=len(actions))
    outcomes = np.bincount(taken[has_outcome], minlength=len(actions))
    for action in np.flatnonzero((uses > 1) & (outcomes == 0)):
        is_coincidence = (1 - has_outcome.mean()) ** uses[action] > _COINCIDENCE
        finding = (
            f"In {demos.source}, the action {actions[action]!r} is taken {uses[action]:,} times, "
            "always as an episode's last row"
        )
        if demos.terminated is None and not is_coincidence:
            warnings.warn(
                f"{finding}, so it is taken to end the episode. A 'terminated' column, with 1 "
                "where an episode ended, would settle that.",
                stacklevel=4,
            )
            ended = ended | (taken[demos.last_steps] == action)
        elif demos.terminated is None or not is_coincidence:
            raise InputError(
                f"{finding}, so its outcome is unknown. If it ends the episode, write 1 on those "
                "rows in a 'terminated' column. Otherwise record the states that followed, or "
                "give env.transitions."
            )
    return ended


def _never_followed(visited: Array, goes_on: Array) -> Array:
    """(S,) the states at which the log always stops, too often for cuts at random to explain."""
    visits, followed = np.bincount(visited), np.bincount(visited, goes_on)
    ordinary = followed > 0
    cut_rate = (visits[ordinary].sum() - followed.sum() + 1) / (visits[ordinary].sum() + 2)
    return ~ordinary & (len(visits) * cut_rate**visits < _COINCIDENCE)
