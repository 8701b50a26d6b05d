"""Whether a simulator is slow enough to be worth stepping in workers."""

import copy
import time
from collections.abc import Iterator

import gymnasium

from torchirl.core.threads import usable_cores
from torchirl.envs.simulated.adapters.processes import CAN_FORK, succeeds_in_fork

# A worker's round trip costs about a tenth of this. MuJoCo's steps take up to 0.2 ms.
_SLOW_STEP_SECONDS = 5e-4
_TIMED_STEPS = 5
_MOST_WORKERS = 32


def useful_workers(spare: gymnasium.Env) -> int:
    """How many processes are worth having, by timing a copy that is of no further use."""
    try:
        # The least of several, as the machine's other work can only add to a time.
        elapsed, busy = map(min, zip(*_step_times(spare), strict=True))
    # Its failures are reported if they recur in earnest.
    except Exception:
        return 1
    if elapsed < _SLOW_STEP_SECONDS or not CAN_FORK:
        return 1
    # Copies that mostly wait can share a core, while those that compute need one each.
    workers = _MOST_WORKERS if busy < elapsed / 2 else usable_cores()
    patience = 5 + 10 * _TIMED_STEPS * elapsed
    survives = workers > 1 and succeeds_in_fork(lambda: bool(list(_step_times(spare))), patience)
    return workers if survives else 1


def _step_times(env: gymnasium.Env) -> Iterator[tuple[float, float]]:
    """The seconds that each of a few steps took, on the clock and on the processor."""
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    env.reset(seed=0)
    for action in [actions.sample() for _ in range(_TIMED_STEPS)]:
        began, worked = time.perf_counter(), time.thread_time()
        _, _, terminated, truncated, _ = env.step(action)
        yield time.perf_counter() - began, time.thread_time() - worked
        if terminated or truncated:
            env.reset()
