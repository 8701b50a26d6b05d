"""What the learners have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.trainer import Metrics
from torchirl.models.perceptron import Activation
from torchirl.models.policy import NeuralPolicy
from torchirl.models.state import Checkpointed
from torchirl.rl.batch import Batch, RewardFunction, Rollout
from torchirl.rl.replay import Replay


class Rival(NamedTuple):
    """The other player, and the chance that it moves."""

    policy: NeuralPolicy
    share: float


class Anchor(NamedTuple):
    """Good steps to stay close to, and for which of them the outcome is known."""

    steps: Batch
    has_outcome: Array
    has_actions: bool
    #: Whether the policy is new, and so should begin as their clone.
    clone_first: bool


class Role(NamedTuple):
    """What the algorithm asks of a learner.

    Attributes:
        temperature: The weight of the entropy bonus, in the reward's units; None leaves it open.
        rival: The other player, if there is one.
        anchor: The expert's steps, for a learner that can stay close to them.
    """

    discount: float
    temperature: float | None = None
    rival: Rival | None = None
    anchor: Anchor | None = None


class Learner(Checkpointed, ABC):
    """Improves a policy from rollouts. It never steps an environment."""

    #: All the steps so far, if it keeps them.
    replay: Replay[Rollout] | None = None

    def __init__(self, policy: NeuralPolicy, role: Role, rng: np.random.Generator) -> None:
        self.policy, self.role, self.rng = policy, role, rng

    @property
    def temperature(self) -> float:
        """The present weight of the entropy bonus, in the reward's units."""
        return self.role.temperature or 0.0

    @abstractmethod
    def update(self, rollout: Rollout, reward_fn: RewardFunction, progress: float) -> Metrics:
        """`rollout` is (time, copies), and `progress` the share of the budget that is spent."""


@dataclass(frozen=True, kw_only=True)
class LearnerSettings(ABC):
    """Settings that every learner has.

    Attributes:
        steps: The budget of environment steps.
        envs, rollout: An iteration collects `rollout` steps from each of `envs` copies.
        minibatch: The steps in one gradient step.
        discount: Default: a tabular model's own, and otherwise 0.97.
        hidden, activation: The hidden layers of the policy and the critics.
        network: The user's `network(inputs, outputs)` in place of `hidden`, or its dotted name.
        distribution: The user's `ActionDistribution` class, or its dotted name.
        max_grad_norm: Gradients are clipped to this norm; None leaves them.
    """

    steps: int
    envs: int
    rollout: int
    minibatch: int
    learning_rate: float
    discount: float | None = None
    hidden: Sequence[int] = (64, 64)
    activation: Activation = "tanh"
    network: Any = None
    distribution: Any = None
    max_grad_norm: float | None = None

    def __post_init__(self) -> None:
        self._check_counts("steps", "envs", "rollout", "minibatch")
        checks.integer("rl.envs", self.envs, 1, 100_000)
        checks.integer("rl.steps", self.steps, self.envs * (self.probe + self.rollout))
        checks.positive("rl.learning_rate", self.learning_rate)
        checks.number("rl.discount", self.discount or 0, 0, 0.9999)
        checks.choice("rl.activation", self.activation, ["tanh", "relu"])
        object.__setattr__(self, "hidden", checks.widths("rl.hidden", self.hidden))
        if self.max_grad_norm is not None:
            checks.positive("rl.max_grad_norm", self.max_grad_norm)

    @property
    def probe(self) -> int:
        """Each copy's steps of random play, which show how widely observations range."""
        return math.ceil(1024 / self.envs)

    @property
    def batches(self) -> int:
        return (self.steps // self.envs - self.probe) // self.rollout

    @abstractmethod
    def learner(self, policy: NeuralPolicy, role: Role, rng: np.random.Generator) -> Learner: ...

    def _check_counts(self, *names: str, low: int = 1) -> None:
        for name in names:
            object.__setattr__(self, name, checks.integer(f"rl.{name}", vars(self)[name], low))
