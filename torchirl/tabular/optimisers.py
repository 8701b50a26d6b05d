"""Minimisers that take one step at a time, and whose memory can be saved between steps."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from torchirl.core.arrays import Array, Tree
from torchirl.core.trainer import Status
from torchirl.tabular.curvature import Curvature
from torchirl.tabular.planning import UnboundedValueError
from torchirl.tabular.problem import Point

# A hard opponent puts kinks in the loss, where no gradient vanishes. A fit that ends at one has
# converged if even its one-sided model promises no more than this many nats.
_NEGLIGIBLE_GAIN = 0.05


class Optimiser(Protocol):
    #: All that carries over between steps. Entries are replaced, never altered.
    memory: Tree

    def step(self, point: Point) -> Point | Status:
        """A better point, or else whether this one is a minimum."""


@dataclass
class Newton:
    """Newton steps, damped by ‖gradient‖ / radius so that none is longer than the radius.

    It stops when a step promises less than `tolerance` nats.
    """

    curvature: Callable[[Point], Curvature]
    tolerance: float = 1e-9
    memory: Tree = field(default_factory=dict)

    def step(self, point: Point) -> Point | Status:
        curvature, steepness = self.curvature(point), float(np.linalg.norm(point.gradient))

        def propose(radius: float) -> tuple[Array, Array, float]:
            damping = steepness / radius
            direction, value_change = curvature.step(damping)
            promised = float((damping * direction - point.gradient) @ direction) / 2
            return direction, value_change, promised

        radius = self.memory.get("radius", 2 + 4 * float(np.linalg.norm(point.parameters)))
        while True:
            direction, value_change, promised = propose(radius)
            if not promised > self.tolerance:
                # Next to unbounded values, a vast curvature promises nothing even on a steep slope.
                is_level = steepness <= 0.02 * point.problem.mass + 1
                return _verdict(is_level and (radius >= 1 or propose(1.0)[2] <= _NEGLIGIBLE_GAIN))
            trial = _move(point, direction, value_change)
            gained = -np.inf if trial is None else point.loss - trial.loss
            if trial is not None and max(promised, -gained) <= point.noise:
                # The loss can no longer tell the points apart, but the gradient can.
                gained = promised if np.linalg.norm(trial.gradient) < steepness else 0.0
            if trial is not None and gained > 0.1 * promised:
                self.memory = {
                    "radius": min(4 * radius, 1e6) if gained > 0.7 * promised else radius
                }
                return trial
            radius = min(radius / 4, float(np.linalg.norm(direction)))


@dataclass
class LBFGS:
    """Limited-memory BFGS with a backtracking line search.

    It stops when ten steps gain less than `tolerance` nats and the gradient is small.
    """

    tolerance: float
    history: int = 30
    memory: Tree = field(default_factory=lambda: {"moves": [], "changes": [], "losses": []})

    def step(self, point: Point) -> Point | Status:
        losses = [*self.memory["losses"], point.loss][-11:]
        is_flat = np.abs(point.gradient).max() <= 1e-3 * point.problem.mass + _NEGLIGIBLE_GAIN
        if is_flat and len(losses) == 11 and losses[0] - losses[-1] < self.tolerance:
            return Status.CONVERGED
        moves, changes = self.memory["moves"], self.memory["changes"]
        direction = -self._inverse_hessian_times(point.gradient)
        for _ in range(25):
            trial = _move(point, direction)
            if trial is not None and trial.loss < point.loss + 1e-4 * (point.gradient @ direction):
                break
            direction = direction / 3
        else:
            self.memory = {"moves": [], "changes": [], "losses": losses}
            return point if moves and not is_flat else _verdict(is_flat)
        change = trial.gradient - point.gradient
        if change @ direction > 1e-10 * np.linalg.norm(change) * np.linalg.norm(direction):
            moves, changes = [*moves, direction], [*changes, change]
        recent = slice(-self.history, None)
        self.memory = {"moves": moves[recent], "changes": changes[recent], "losses": losses}
        return trial

    def _inverse_hessian_times(self, gradient: Array) -> Array:
        pairs = list(zip(self.memory["moves"], self.memory["changes"], strict=True))
        if not pairs:
            return 0.3 * gradient / (np.linalg.norm(gradient) + 1e-12)
        vector, shares = gradient.copy(), []
        for move, change in reversed(pairs):
            shares.append(move @ vector / (move @ change))
            vector -= shares[-1] * change
        move, change = pairs[-1]
        vector *= move @ change / (change @ change)
        for (move, change), share in zip(pairs, reversed(shares), strict=True):
            vector += (share - change @ vector / (move @ change)) * move
        return vector


@dataclass
class Adam:
    """Kingma and Ba's method, with the decay rates of Viano et al., on the loss of one step."""

    learning_rate: float
    memory: Tree = field(default_factory=lambda: {"mean": 0.0, "square": 0.0, "steps": 0})

    def step(self, point: Point) -> Point | Status:
        gradient, steps = point.gradient / point.problem.mass, self.memory["steps"] + 1
        if np.abs(gradient).max() < 1e-9:
            return Status.CONVERGED
        mean = 0.9 * self.memory["mean"] + 0.1 * gradient
        square = 0.99 * self.memory["square"] + 0.01 * gradient**2
        self.memory = {"mean": mean, "square": square, "steps": steps}
        size = np.sqrt(square / (1 - 0.99**steps)) + 1e-8
        direction = -self.learning_rate * mean / (1 - 0.9**steps) / size
        while (trial := _move(point, direction)) is None:
            direction = direction / 2
        return trial


def _verdict(converged: bool) -> Status:
    return Status.CONVERGED if converged else Status.STALLED


def _move(point: Point, direction: Array, value_change: Array | float = 0.0) -> Point | None:
    """The point further along, or None where, at discount 1, its values are unbounded."""
    try:
        return Point(point.problem, point.parameters + direction, point.plan.value + value_change)
    except UnboundedValueError:
        return None
