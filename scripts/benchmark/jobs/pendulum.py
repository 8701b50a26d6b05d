"""Pendulum, and one judge of its policies for both sides, built on neither."""

import numpy as np

from benchmark.jobs.race import race

_EPISODES, STEPS = 200, 200
_GOAL, _STREAK = 0.95, 3


def draw_starts(count, rng):
    """Angles and spins, as in Gymnasium's Pendulum-v1."""
    return rng.uniform((-np.pi, -1), (np.pi, 1), (count, 2)).T


def observe(angle, spin):
    return np.stack([np.cos(angle), np.sin(angle), spin], axis=1, dtype=np.float32)


def advance(angle, spin, actions):
    """The next angles and spins, and the rewards."""
    torque, lean = actions[:, 0].clip(-2, 2), (angle + np.pi) % (2 * np.pi) - np.pi
    rewards = -(lean**2 + 0.1 * spin**2 + 0.001 * torque**2)
    spin = (spin + 0.05 * (15 * np.sin(angle) + 3 * torque)).clip(-8, 8)
    return angle + 0.05 * spin, spin, rewards


def mean_return(act):
    """Always from the same starts. `act` takes a batch."""
    (angle, spin), total = draw_starts(_EPISODES, np.random.default_rng(0)), 0.0
    for _ in range(STEPS):
        angle, spin, rewards = advance(angle, spin, act(observe(angle, spin)))
        total += rewards.mean()
    return float(total)


def race_to_expert(train, path, **rules):
    """`train`'s evaluations give a mean return; the quality is the score of the last one."""
    rng = np.random.default_rng(0)
    random = mean_return(lambda seen: rng.uniform(-2, 2, (len(seen), 1)))
    with np.load(path) as recorded:
        expert = float(recorded["rews"].sum()) / (len(recorded["indices"]) + 1)

    def score(value):
        return (value - random) / (expert - random)

    figures = race(train, lambda value: score(value) >= _GOAL, streak=_STREAK, **rules)
    return figures | {"quality": score(figures["quality"])}
