"""Policy iteration, as Newton's method on a Bellman equation."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from torchirl.core.arrays import Array
from torchirl.tabular.system import System

# A value this many times the largest reward means that episodes never end.
_LONGEST_EPISODE = 1e11

Answer = TypeVar("Answer")
SystemOf = Callable[[Array], System]


class Backup(NamedTuple, Generic[Answer]):
    """One Bellman backup of some values."""

    answer: Answer  # What to deliver, if those values are the solution.
    error: float  # The largest Bellman residual.
    policy: Array  # (S, A) the policy to evaluate next.
    residual: Array  # (S,) what that policy's backup adds to the values.
    solve_tolerance: float  # How loosely it may be evaluated.


def policy_iteration(
    back_up: Callable[[Array, float], Backup[Answer]],
    systems: SystemOf,
    value: Array,
    *,
    reward_scale: float,
    is_bounded: bool,
    steps: int,
    residual_allowed: float = 0.0,
) -> Answer | None:
    """None if the values grow without bound, or do not settle within `steps`.

    `back_up` gets the values (S,), and the size of their rounding errors. `is_bounded` says
    that a discount bounds the solution, however large the values on the way to it.
    """
    for _ in range(steps):
        size = np.abs(value).max()
        if not size <= (np.inf if is_bounded else _LONGEST_EPISODE * reward_scale):
            break
        rounding = 1e-11 * reward_scale + 1e-14 * size
        answer, error, policy, residual, solve_tolerance = back_up(value, rounding)
        if error <= rounding + residual_allowed:
            return answer
        value = value + systems(policy).solve(residual, tolerance=solve_tolerance)
    return None
