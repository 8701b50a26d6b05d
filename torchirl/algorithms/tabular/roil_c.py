"""ROIL over the rewards that explain the demonstrated choices. It is not in the paper."""

from dataclasses import dataclass

import numpy as np

from torchirl.algorithms.base.pruned_roil import PrunedROIL
from torchirl.core.arrays import Array
from torchirl.tabular.lp.columns import Columns
from torchirl.tabular.lp.journal import Work
from torchirl.tabular.lp.oracle import Oracle
from torchirl.tabular.lp.reward_search import RewardSearch

# Where even the best kept reward loses this share of its margin, the expert is far from optimal.
_POOR_FIT = 0.1


@dataclass(eq=False, repr=False, kw_only=True)
class ROILC(PrunedROIL):
    """ROIL over the rewards under which following the demonstrated actions costs least.

    It assumes an expert who is nearly optimal for a linear reward, and nothing about how the
    states were chosen. Each reward is scaled so that its optimal policy earns 1 more than the
    uniform one, so regrets are in units of the score. The arguments are those of `PrunedROIL`.
    """

    candidates: int = 64
    keep: float = 0.5

    def _prepare(self) -> Oracle:
        self._search = RewardSearch(self._evidence, self._model.features)
        return super()._prepare()

    def _rate(self, free: Columns, rng: np.random.Generator) -> Work[tuple[Array, Array]]:
        rewards = yield from self._search.candidates(self._columns, int(self.candidates), rng)
        optima = yield from free.optima(rewards)
        consistent_optima = yield from self._columns.optima(rewards)
        margins = optima - rewards @ free.oracle.features(self.env.uniform_policy)
        # Where no choice matters there is no margin, and no regret on any scale.
        margins = np.maximum(margins, 1e-6 * np.abs(rewards) @ free.oracle.feature_sizes)
        margins[margins == 0] = 1.0
        losses = np.maximum(optima - consistent_optima, 0) / margins
        if losses.min() > _POOR_FIT:
            self._warnings.append(
                f"Under every reward found, the demonstrated actions lose {losses.min():.0%} or "
                "more of what optimal play gains over random play. roil_c assumes a nearly "
                "optimal expert: add features, or use roil or mce."
            )
        # Rounding must not rank the rewards that explain the choices perfectly.
        return rewards / margins[:, None], losses.round(9)
