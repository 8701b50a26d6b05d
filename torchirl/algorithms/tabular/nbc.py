"""Naive behavioural cloning, the simplest baseline of Doko et al. (2024)."""

from dataclasses import dataclass
from typing import Any

from torchirl.core.arrays import Tree
from torchirl.core.demonstrations import Demonstrations, Occupancy
from torchirl.core.mdp import TabularMDP
from torchirl.core.trainer import Metrics, Status, Trainer
from torchirl.tabular.lp.evidence import Evidence


@dataclass(eq=False, repr=False)
class NBC(Trainer):
    """Naive cloning: acts as demonstrated in the states that were visited, elsewhere at random."""

    env: TabularMDP
    demos: Demonstrations | Occupancy

    def __post_init__(self) -> None:
        super().__init__()
        self._evidence = Evidence(self.env, self.demos, "NBC")

    def advance(self) -> Metrics:
        self.status = Status.CONVERGED
        return {}

    def outcome(self) -> dict[str, Any]:
        about = {"discount": self.env.discount, "details": self._evidence.details()}
        return {"policy": self._evidence.policy(), **about}

    def save_state(self) -> Tree:
        return {}

    def load_state(self, state: Tree) -> None:
        """Counting leaves nothing to take up again."""
