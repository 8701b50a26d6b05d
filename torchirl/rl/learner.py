"""What PPO and SAC have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.trainer import Metrics
from torchirl.models.policy import NeuralPolicy
from torchirl.rl.batch import Batch, RewardFunction


class Learner(Protocol):
    """Improves a policy from batches. It never steps an environment."""

    policy: NeuralPolicy

    def update(self, batch: Batch, reward_fn: RewardFunction, progress: float) -> Metrics:
        """`batch` is (time, copies), and `progress` the share of the budget that is spent."""

    def state_dict(self) -> Tree: ...

    def load_state_dict(self, state: Tree) -> None: ...


class Rival(NamedTuple):
    """The other player, and the chance that it moves."""

    policy: NeuralPolicy
    share: float


class Role(NamedTuple):
    """What the algorithm asks of a learner."""

    discount: float
    #: The weight of the entropy bonus, in the reward's units; None leaves it to the learner.
    temperature: float | None
    rival: Rival | None


@dataclass(frozen=True, kw_only=True)
class LearnerSettings(ABC):
    """Settings that both learners have.

    Attributes:
        steps: The budget of environment steps.
        envs, rollout: A batch is `rollout` steps of each of `envs` copies.
        discount: A tabular model brings its own.
        network: The user's `network(inputs, outputs)` in place of `hidden`, or its dotted name.
    """

    steps: int
    envs: int
    rollout: int
    minibatch: int
    learning_rate: float
    discount: float = 0.97
    hidden: Sequence[int] = (64, 64)
    network: Any = None

    def __post_init__(self) -> None:
        for name in ("steps", "envs", "rollout", "minibatch"):
            object.__setattr__(self, name, checks.integer(f"rl.{name}", getattr(self, name)))
        checks.integer("rl.envs", self.envs, 1, 100_000)
        checks.integer("rl.steps", self.steps, self.envs * (self.probe + self.rollout))
        checks.positive("rl.learning_rate", self.learning_rate)
        checks.number("rl.discount", self.discount, 0, 0.9999)
        object.__setattr__(self, "hidden", checks.widths("rl.hidden", self.hidden))

    @property
    def probe(self) -> int:
        """Each copy's steps of random play, which show how widely observations range."""
        return -(-1024 // self.envs)

    @property
    def batches(self) -> int:
        return (self.steps // self.envs - self.probe) // self.rollout

    @abstractmethod
    def learner(self, policy: NeuralPolicy, role: Role, rng: np.random.Generator) -> Learner: ...
