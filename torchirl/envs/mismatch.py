"""How the physics behind demonstrations differ from a simulator's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.core.seeds import random_stream
from torchirl.envs.conform import conform
from torchirl.envs.simulated import as_env

_STEPS = 150
# All in logarithms of a setting: the prior's spread, a finite difference, the error beyond which
# the data do not tell, and the least change that matters.
_PRIOR, _NUDGE, _VAGUE, _MATERIAL = 1.0, 0.02, 0.25, 0.05
# Misses, as shares of a typical step: one that is only rounding, and one that is no match at all.
_EXACT, _UNLIKE = 0.01, 0.5


@dataclass(frozen=True)
class Mismatch:
    """What `measure_mismatch` found. Printed, it says so in words.

    Attributes:
        physics: The expert's value of each setting.
        ratios: The same, over the simulator's.
        errors: The standard error of the logarithm of each, so 0.02 is about 2%.
        miss, remaining_miss: How far the simulator's next observations typically lie from the
            recorded ones, as a share of the step itself: as it is, and with these physics.
    """

    physics: dict[str, float]
    ratios: dict[str, float]
    errors: dict[str, float]
    miss: float
    remaining_miss: float

    @property
    def changed(self) -> list[str]:
        """The settings that clearly differ."""
        return [
            name
            for name, error in self.errors.items()
            if error < _VAGUE and abs(np.log(self.ratios[name])) > max(_MATERIAL, 4 * error)
        ]

    @property
    def matters(self) -> bool:
        return bool(self.changed) or self.miss > min(_UNLIKE, _EXACT / 10 + 2 * self.remaining_miss)

    def __str__(self) -> str:
        found = [
            f"{name} is {self.ratios[name]:.3g} of yours (± {self.errors[name]:.0%})"
            for name in self.changed
        ]
        lines = [
            f"The expert's {checks.listing(found)}." if found else "No setting clearly differs."
        ]
        if vague := [name for name, error in self.errors.items() if error >= _VAGUE]:
            lines.append(f"The demonstrations cannot tell its {checks.listing(vague)}.")
        lines.append(
            f"The simulator misses a typical step by {self.miss:.0%} of its size, and no setting "
            f"explains {self.remaining_miss:.0%}."
        )
        return " ".join(lines)


def measure_mismatch(env: Any, demos: Demonstrations, seed: int = 0) -> Mismatch:
    """Fit a simulator's physics to demonstrated steps, by robust least squares.

    The simulator is put in each of 150 recorded states, and takes the recorded action there. So
    it must be built in, one of Gymnasium's MuJoCo tasks that observe their state, or have the
    methods of `HasPhysics` and `HasState`.
    """
    env = as_env(env)
    demos = conform(demos, env)
    if obstacle := mismatch_obstacle(env, demos):
        raise InputError(f"The mismatch cannot be measured: {obstacle}.")
    assert demos.actions is not None
    rows = random_stream(seed, "mismatch").permutation(np.flatnonzero(demos.has_next))[: 4 * _STEPS]
    rows = rows[np.argsort(_saturation(demos.observations[rows]), kind="stable")[:_STEPS]]
    seen, actions, reached = (
        demos.observations[rows],
        demos.actions[rows],
        demos.next_observations[rows],
    )
    changes = (reached.astype(float) - seen).reshape(len(rows), -1)
    sizes = np.sqrt(np.square(changes).mean(axis=0))
    sizes[sizes == 0] = np.inf
    names, stock = list(env.physics), np.array(list(env.physics.values()))

    with env.replaying(seen, actions) as replay:

        def misses(log_ratios: Array) -> Array:
            predicted = replay(dict(zip(names, stock * np.exp(log_ratios), strict=True)))
            return np.nan_to_num((predicted - reached).reshape(changes.shape) / sizes, nan=1e3)

        def typical(log_ratios: Array) -> float:
            # A median would hide a setting that shows in few steps, as friction does in a gallop.
            by_step = np.sqrt(np.square(misses(log_ratios)).mean(axis=1))
            return float(by_step.clip(max=max(1.0, np.median(by_step))).mean())

        fitted = errors = np.zeros(len(names))
        miss = typical(fitted)
        if names:
            fitted = _fit(misses, fitted) if miss > _EXACT / 10 else fitted
            errors = _errors(misses, fitted)
        remaining_miss = typical(fitted)
    tables = (
        dict(zip(names, x.tolist(), strict=True))
        for x in (stock * np.exp(fitted), np.exp(fitted), errors)
    )
    physics, ratios, log_errors = tables
    return Mismatch(physics, ratios, log_errors, miss, remaining_miss)


def mismatch_obstacle(env: Any, demos: Demonstrations) -> str | None:
    """Why the mismatch cannot be measured, with the remedy; None if it can."""
    if demos.actions is None or not demos.has_next.any() or demos.observations.dtype.names:
        return "that needs arrays of observations, with their actions and what followed"
    if not env.can_replay:
        return "the simulator's state cannot be set. Give it a method set_observation"
    return None


def _saturation(observations: Array) -> Array:
    """(N,) the readings at their largest. If clipped, as Hopper's are, they hide the state."""
    sizes = np.abs(observations.astype(float)).reshape(len(observations), -1)
    is_continuous = (sizes % 1).any(axis=0)
    return ((sizes == sizes.max(axis=0)) & is_continuous).sum(axis=1)


def _fit(misses: Callable[[Array], Array], start: Array) -> Array:
    """Contacts make a few steps miss by far, so the loss is robust. It narrows as the fit does."""
    fitted = start
    for _ in range(2):
        scale = _scale(misses(fitted))
        fitted = least_squares(
            lambda x, scale=scale: np.r_[misses(x).ravel() / scale, x / _PRIOR],
            fitted,
            lambda x, scale=scale: np.r_[
                _slopes(misses, x).reshape(-1, len(x)) / scale, np.eye(len(x)) / _PRIOR
            ],
            bounds=(-3, 3),
            loss="soft_l1",
            xtol=1e-3,
            ftol=1e-3,
            max_nfev=12,
        ).x
    return fitted


def _errors(misses: Callable[[Array], Array], fitted: Array) -> Array:
    """A sandwich by step, which the prior bounds."""
    left = misses(fitted)
    scale = _scale(left)
    slopes, weights = _slopes(misses, fitted) / scale, (1 + (left / scale) ** 2) ** -0.5
    scores = np.einsum("nd,ndk->nk", weights * left / scale, slopes)
    prior = np.eye(len(fitted)) / _PRIOR**2
    inverse = np.linalg.inv(np.einsum("nd,ndk,ndl->kl", weights**3, slopes, slopes) + prior)
    return np.sqrt((inverse @ (scores.T @ scores + prior) @ inverse).diagonal())


def _scale(misses: Array) -> float:
    return max(float(np.median(np.abs(misses))), _EXACT)


def _slopes(misses: Callable[[Array], Array], point: Array) -> Array:
    """(steps, columns, settings)"""
    nudges = _NUDGE * np.eye(len(point))
    return np.stack([misses(point + x) - misses(point - x) for x in nudges], axis=2) / (2 * _NUDGE)
