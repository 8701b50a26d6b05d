"""ROIL over pruned rewards (Doko et al. 2024), equations 13 and 14."""

from dataclasses import dataclass

import numpy as np

from torchirl.algorithms.base.pruned_roil import PrunedROIL
from torchirl.core.arrays import Array
from torchirl.tabular.lp.columns import Columns
from torchirl.tabular.lp.journal import Work
from torchirl.tabular.lp.oracle import Oracle
from torchirl.tabular.sampling import draw_from_l1_ball


@dataclass(eq=False, repr=False, kw_only=True)
class ROILP(PrunedROIL):
    """ROIL over those random rewards under which the demonstrations' occupancy does best.

    It needs on-policy demonstrations and few features. The arguments are those of `PrunedROIL`.
    """

    candidates: int = 500
    keep: float = 0.1

    def _is_on_policy(self) -> bool:
        return True

    def _prepare(self) -> Oracle:
        self._expert_features = self._model.features.expectation(self._evidence.occupancy)
        return super()._prepare()

    def _rate(self, free: Columns, rng: np.random.Generator) -> Work[tuple[Array, Array]]:
        rewards = draw_from_l1_ball(int(self.candidates), self.env.features.count, rng)
        optima = yield from free.optima(rewards)
        return rewards, optima - rewards @ self._expert_features
