"""The progress and outcome that every algorithm shares."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, SupportsFloat

from torchirl.core.arrays import Tree
from torchirl.core.policy import Policy, Reward

Metrics = dict[str, float]


class Status(StrEnum):
    """Where training stands.

    It is "running", "optimal", "converged", "budget_spent", "stalled" (no more progress, though
    not at a minimum) or "interrupted".
    """

    RUNNING = "running"
    OPTIMAL = "optimal"
    CONVERGED = "converged"
    BUDGET_SPENT = "budget_spent"
    #: The optimiser can make no more progress, and is not at a minimum.
    STALLED = "stalled"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True, kw_only=True)
class Result:
    """The outcome of training. A diagnostic is None where it does not apply.

    Attributes:
        policy, reward: What was learned. Not every method recovers a reward.
        status, iterations, seconds, env_steps: How training ended, and what it took.
        discount, alpha: Those that were used.
        feature_gap: The largest difference between the policy's mean features and the expert's.
        log_likelihood: Of the demonstrated actions.
        weights, std_errors: Of a linear reward, by the name of the feature.
        objective, gap: An optimisation's value, and the certified distance to its optimum.
        details: The figures that are particular to one algorithm.
        warnings: What limits the result, in words.
    """

    policy: Policy = field(repr=False)
    reward: Reward | None = field(default=None, repr=False)
    status: Status
    iterations: int
    seconds: float
    env_steps: int | None = None
    discount: float | None = None
    alpha: float | None = None
    feature_gap: float | None = None
    log_likelihood: float | None = None
    weights: dict[str, float] | None = None
    std_errors: dict[str, float | None] | None = None
    objective: float | None = None
    gap: float | None = None
    details: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


class Trainer(ABC):
    """The base of every algorithm.

    Subclasses write the four abstract methods, and set `status` when they are done.

    Attributes:
        status: "running", until it is done.
        iterations, seconds: Spent so far.
    """

    #: The number of steps that training will take, where that is known beforehand.
    planned_iterations: int | None = None

    def __init__(self) -> None:
        self.status = Status.RUNNING
        self.iterations = 0
        self.seconds = 0.0
        self._logged: Metrics = {}

    def train(self, on_step: Callable[[Metrics], bool | None] | None = None) -> Result:
        """Step until done. `on_step` sees each step's metrics, and may return True to stop."""
        while self.status is Status.RUNNING:
            metrics = self.step()
            if on_step is not None and on_step(metrics):
                break
        return self.result()

    def log(self, **metrics: SupportsFloat) -> None:
        """Add to this iteration's metrics, from any hook. They reach `on_step` and TensorBoard."""
        self._logged |= {name: float(value) for name, value in metrics.items()}

    def step(self) -> Metrics:
        """Do one iteration, and return its metrics."""
        started, self._logged = time.perf_counter(), {}
        metrics = self.advance() | self._logged
        self.iterations += 1
        self.seconds += time.perf_counter() - started
        return metrics

    def result(self) -> Result:
        """The outcome so far. Asking for it does not disturb training."""
        status = Status.INTERRUPTED if self.status is Status.RUNNING else self.status
        outcome = self.outcome()
        return Result(status=status, iterations=self.iterations, seconds=self.seconds, **outcome)

    def state_dict(self) -> Tree:
        """A snapshot from which an equally built trainer goes on exactly as this one would."""
        progress = {"status": str(self.status), "iterations": self.iterations}
        return {**progress, "seconds": self.seconds, "trainer": self.save_state()}

    def load_state_dict(self, state: Tree) -> None:
        """Go on from a snapshot that `state_dict` took."""
        self.status = Status(state["status"])
        self.iterations = state["iterations"]
        self.seconds = state["seconds"]
        self.load_state(state["trainer"])
        if self.status is Status.BUDGET_SPENT and self.has_budget_left():
            self.status = Status.RUNNING

    def has_budget_left(self) -> bool:
        """Asked when a state that had spent its budget is loaded: has the budget grown since?

        If so, training goes on. Override this where `planned_iterations` is not the budget.
        """
        return self.iterations < (self.planned_iterations or 0)

    @abstractmethod
    def advance(self) -> Metrics:
        """Do one iteration's work, and return its metrics."""

    @abstractmethod
    def outcome(self) -> dict[str, Any]:
        """The fields of `Result`, but for status, iterations and seconds."""

    @abstractmethod
    def save_state(self) -> Tree:
        """All that changes in training, sharing no array that a later step alters."""

    @abstractmethod
    def load_state(self, state: Tree) -> None:
        """Undo `save_state`."""
