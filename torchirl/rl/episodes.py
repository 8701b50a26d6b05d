"""Whole episodes of one policy, for scoring it or for demonstrating."""

import copy
import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, as_batch
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.env import LONGEST_EPISODE, Env, Step
from torchirl.core.policy import Policy
from torchirl.core.spaces import Box, Discrete, Space

MOST_COPIES = 256
_USUAL_TIME_LIMIT = 1000


@dataclass(frozen=True, eq=False)
class Episodes:
    """Undiscounted `returns` (E,) and `lengths` (E,), with every step if that was asked for."""

    returns: Array
    lengths: Array
    demonstrations: Demonstrations | None


@dataclass(frozen=True)
class RandomPolicy:
    """Uniform over the actions. An unbounded one is drawn from a range of width 2."""

    action_space: Space

    def act(self, observations: Any, rng: np.random.Generator | None = None) -> Array:
        space, count = self.action_space, len(as_batch(observations))
        assert isinstance(space, Box | Discrete)
        shape = (count, *(space.low if isinstance(space, Box) else space.counts).shape)
        # Every action is a mode; the middle one stands for them.
        fractions = np.full(shape, 0.5) if rng is None else rng.random(shape)
        if isinstance(space, Discrete):
            return space.start + (fractions * space.counts).astype(np.int64)
        low = np.where(np.isfinite(space.low), space.low, np.minimum(space.high, 1.0) - 2)
        high = np.where(np.isfinite(space.high), space.high, low + 2)
        return ((1 - fractions) * low + fractions * high).astype(space.low.dtype)


def run_episodes(
    env: Env,
    policy: Policy,
    count: int,
    rng: np.random.Generator,
    *,
    sample: bool = False,
    record: bool = False,
    endless_limit: int | None = None,
) -> Episodes:
    """Run `count` episodes of the policy's mode, or of its samples.

    Equal streams give equal starts, whatever the policy. The episodes that `env` is running are
    left alone, unless it has `most_copies`.

    If `env` declares no time limit and an episode proves endless, it is given `endless_limit`, or
    else 1,000 steps, from then on, with a warning.
    """
    count = checks.integer("episodes", count)
    if env.time_limit is None:
        unused = rng.bit_generator.state
        try:
            if env.most_copies is None and count > 1:
                # One copy finds an endless episode at a fraction of the cost of all.
                _run(env, policy, 1, copy.deepcopy(rng), sample, record=False)
            return _run(env, policy, count, rng, sample, record)
        except _Endless:
            rng.bit_generator.state = unused
            env.time_limit = endless_limit or _USUAL_TIME_LIMIT
            warnings.warn(
                f"The environment did not end an episode in {LONGEST_EPISODE:,} steps, so returns "
                f"are over the first {env.time_limit:,}. To choose, set env.time_limit.",
                stacklevel=2,
            )
    return _run(env, policy, count, rng, sample, record)


class _Endless(Exception):
    """An episode with no time limit reached `LONGEST_EPISODE`."""


def _run(
    env: Env, policy: Policy, count: int, rng: np.random.Generator, sample: bool, record: bool
) -> Episodes:
    returns, lengths = np.zeros(count), np.zeros(count, dtype=np.int64)
    final_steps, steps = [], []
    at_once = env.most_copies or MOST_COPIES
    for first in range(0, count, at_once):
        copies = min(at_once, count - first)
        for running, seen, actions, step in _first_episodes(env, policy, copies, rng, sample):
            episodes = first + running
            returns[episodes] += step.rewards[running]
            lengths[episodes] += 1
            if record:
                steps.append((episodes, seen[running], actions[running]))
                last = running[(step.terminated | step.truncated)[running]]
                final_steps.append(
                    (first + last, step.next_observations[last], step.terminated[last])
                )
    if not record:
        return Episodes(returns, lengths, None)
    observations, actions = _by_episode(steps)
    finals, terminated = _by_episode(final_steps)
    bounds, has_final = np.concatenate([[0], lengths.cumsum()]), np.ones(count, dtype=bool)
    demonstrations = Demonstrations(observations, actions, bounds, finals, has_final, terminated)
    return Episodes(returns, lengths, demonstrations)


def _first_episodes(
    env: Env, policy: Policy, copies: int, rng: np.random.Generator, sample: bool
) -> Iterator[tuple[Array, Array, Array, Step]]:
    """At each step: the copies still in their first episode, observations, actions and outcomes.

    Later episodes are left out, since counting them would favour short ones.
    """
    own = copy.copy(env)
    env_rng, policy_rng = map(np.random.default_rng, rng.integers(2**63, size=2))
    try:
        observations = own.reset(own.most_copies or copies, env_rng)
        finished = np.arange(len(observations)) >= copies
        own.retire(finished)
        running = np.arange(copies)
        for length in itertools.count(1):
            actions = policy.act(observations, policy_rng if sample else None)
            step = own.step(actions)
            if length == LONGEST_EPISODE and own.time_limit is None:
                raise _Endless
            yield running, observations, actions, step
            if (ended := step.terminated | step.truncated)[running].any():
                finished = finished | ended
                if finished.all():
                    return
                own.retire(finished)
                running = np.flatnonzero(~finished)
            observations = step.observations
    finally:
        if own is env:
            env.interrupted = True
        else:
            own.close()


def _by_episode(rows: list[tuple[Array, Array, Array]]) -> list[Array]:
    """Join batches of (episode, x, y) into x and y, ordered by episode and then by time."""
    episodes, *fields = map(np.concatenate, zip(*rows, strict=True))
    order = np.argsort(episodes, kind="stable")
    return [field[order] for field in fields]
