"""Which episodes of a log ended, rather than being cut off."""

import warnings

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.core.labels import Labels

# An action that is always last is no accident, if cutting episodes at random does that this rarely.
_COINCIDENCE = 0.01


def ended_episodes(demos: Demonstrations, taken: Array, actions: Labels) -> Array:
    """(E,) as recorded; or, with no record, those that close with an action that nothing follows.

    `taken` is each step's position in `actions`.
    """
    is_recorded = demos.terminated is not None
    ended = np.zeros(demos.n_episodes, bool) if demos.terminated is None else demos.terminated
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
        if not is_recorded and not is_coincidence:
            warnings.warn(
                f"{finding}, so it is taken to end the episode. A 'terminated' column, with 1 "
                "where an episode ended, would settle that.",
                stacklevel=4,
            )
            ended = ended | (taken[demos.last_steps] == action)
        elif not is_recorded or not is_coincidence:
            raise InputError(
                f"{finding}, so its outcome is unknown. If it ends the episode, write 1 on those "
                "rows in a 'terminated' column. Otherwise record the states that followed, or "
                "give env.transitions."
            )
    return ended
