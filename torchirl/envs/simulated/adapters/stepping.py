"""Stepping copies of a Gymnasium environment, in this process or in workers."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.env import Step
from torchirl.core.threads import parallel_map
from torchirl.envs.simulated.adapters.processes import Worker, shared_zeros
from torchirl.envs.simulated.adapters.spaces import row_type, row_writer

_START, _ADVANCE = b"s", b"a"
# With fewer copies, waking a second thread takes as long as it saves.
_FEWEST_FOR_TWO_THREADS = 16


class Stepper:
    """Each copy reads its row of some arrays and writes its row of others, wherever it runs.

    With several `workers`, each takes over a share of the copies, and closes them in the end.
    """

    def __init__(self, copies: list[gymnasium.Env], workers: int, owned: bool) -> None:
        self._copies, self._owned = copies, owned
        observed, acted, count = copies[0].observation_space, copies[0].action_space, len(copies)
        zeros: Callable[..., Array] = shared_zeros if workers > 1 else np.zeros
        self._seeds, self._actions = zeros(count, np.int64), zeros(count, row_type(acted))
        self._reached, self._starts = (zeros(count, row_type(observed)) for _ in range(2))
        self._retired, self._terminated, self._ended = (zeros(count, bool) for _ in range(3))
        # A column, as some environments pay an array of one number.
        self._rewards = zeros(count, (float, (1,)))
        self._write_reached = row_writer(observed, self._reached)
        self._write_start = row_writer(observed, self._starts)
        # A value of a Box is an array even if it has no dimensions, where a choice is a scalar.
        self._takes_arrays = not isinstance(acted, gymnasium.spaces.Discrete)
        self._releases_gil = _is_plain_mujoco(copies[0])
        self._workers = [self._fork(rank, workers) for rank in range(workers) if workers > 1]

    def start(self, seeds: list[int]) -> Array:
        self._seeds[:], self._retired[:] = seeds, False
        self._request(_START)
        return self._starts.copy()

    def advance(self, actions: Array, overdue: Array) -> Step:
        self._actions[:], self._ended[:] = actions, overdue
        self._request(_ADVANCE)
        observations = reached = self._reached.copy()
        ended, terminated = self._ended, self._terminated.copy()
        if ended.any():
            observations = reached.copy()
            observations[ended] = self._starts[ended]
        return Step(reached, self._rewards.flatten(), terminated, ended & ~terminated, observations)

    def retire(self, copies: Array) -> None:
        self._retired |= copies

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        if self._owned and not self._workers:
            close_all(self._copies)

    def _fork(self, rank: int, workers: int) -> Worker:
        share = slice(rank, None, workers)
        return Worker(
            lambda request: self._work(request, share), lambda: close_all(self._copies[share]), rank
        )

    def _request(self, request: bytes) -> None:
        if not self._workers:
            self._work(request, slice(None))
            return
        retired, count = self._retired.tolist(), len(self._workers)
        needed = [each for rank, each in enumerate(self._workers) if not all(retired[rank::count])]
        for worker in needed:
            worker.send(request)
        # The last to start tends to be the last to finish, so this process sleeps only once.
        for worker in reversed(needed):
            worker.wait()

    def _work(self, request: bytes, share: slice) -> None:
        operation = self._start_one if request == _START else self._advance_one
        rows = [row for row in range(len(self._copies))[share] if not self._retired[row]]
        if self._releases_gil and len(rows) >= _FEWEST_FOR_TWO_THREADS:
            parallel_map(operation, rows, 2)
            return
        for row in rows:
            operation(row)

    def _start_one(self, row: int) -> None:
        self._write_start(row, self._copies[row].reset(seed=int(self._seeds[row]))[0])

    def _advance_one(self, row: int) -> None:
        env = self._copies[row]
        # Copied, since an environment may keep its action.
        action = self._actions[row, ...].copy() if self._takes_arrays else self._actions[row]
        reached, self._rewards[row], terminated, truncated, _ = env.step(action)
        self._write_reached(row, reached)
        self._terminated[row] = bool(terminated)
        if terminated or truncated or self._ended[row]:
            self._ended[row] = True
            self._write_start(row, env.reset()[0])


def close_all(copies: list[gymnasium.Env]) -> None:
    for env in copies:
        env.close()


def _is_plain_mujoco(env: Any) -> bool:
    """MuJoCo releases the GIL for most of a step. Users' own code need not be safe in threads."""
    while type(env) in (gymnasium.wrappers.TimeLimit, gymnasium.wrappers.OrderEnforcing):
        env = env.env
    return type(env).__module__.startswith("gymnasium.envs.mujoco.") and env.render_mode is None
