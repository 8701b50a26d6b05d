"""ROIL over a finite set of plausible rewards: equation 14 of Doko et al. (2024)."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from torchirl.algorithms.base.lp import LPTrainer
from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.seeds import random_stream
from torchirl.tabular.lp.columns import Columns
from torchirl.tabular.lp.journal import Work
from torchirl.tabular.lp.minimax import Minimax
from torchirl.tabular.lp.oracle import Oracle
from torchirl.tabular.lp.policy_set import PolicySet


@dataclass(eq=False, repr=False, kw_only=True)
class PrunedROIL(LPTrainer):
    """The result's `details["rewards"]` lists the weights over which its regret is bounded.

    Args:
        candidates: How many rewards to draw.
        keep: The share of them to keep: those under which the expert is nearest to optimal.
        slack: As in `ROIL`.

    The other arguments are those of `LPTrainer`.
    """

    candidates: int
    keep: float
    slack: float | None = None
    seed: int = 0

    @abstractmethod
    def _rate(self, free: Columns, rng: np.random.Generator) -> Work[tuple[Array, Array]]:
        """Candidate weights, and what the expert loses under each. `free` plans over all of U."""

    def _prepare(self) -> Oracle:
        count = checks.integer("candidates", self.candidates)
        checks.number("keep", self.keep, 0, 1, above=True)
        checks.integer("seed", self.seed, 0)
        checks.fits_in_memory(
            f"{count:,} candidates",
            count * (2 * self.env.n_states + 64 * self.env.features.count + 1000),
            "Ask for fewer.",
        )
        self._free = self._oracle_of(PolicySet.of(self.env))
        return self._consistent_oracle(self.slack)

    def _formulate(self) -> Work[Minimax]:
        free, rng = Columns(self._free, self._journal), random_stream(self.seed, "rewards")
        rewards, losses = yield from self._rate(free, rng)
        kept = losses.argsort(kind="stable")[: max(1, round(self.keep * len(losses)))]
        self._details |= {"tau": float(losses[kept].max()), "rewards": rewards[kept].tolist()}
        return (yield from self._regret_program(rewards[kept]))
