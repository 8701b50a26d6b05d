"""Robust offline imitation learning (Doko et al. 2024), equations 12, 15 and 16."""

from dataclasses import dataclass

from torchirl.algorithms.base.lp import LPTrainer
from torchirl.core import checks
from torchirl.core.errors import InputError
from torchirl.tabular.lp.journal import Work
from torchirl.tabular.lp.minimax import Box, Minimax, unit_rewards
from torchirl.tabular.lp.oracle import Oracle


@dataclass(eq=False, repr=False, kw_only=True)
class ROIL(LPTrainer):
    """Robust offline imitation learning: the policy with the least worst-case regret.

    The worst case is over all experts who fit the demonstrations, and all rewards with ‖w‖₁ ≤ 1.

    Args:
        eta: For on-policy data. Keeps only the experts whose features are within `eta` times the
            least possible distance of the demonstrations' own. The authors use 1.5.
        slack: A stochastic expert may stray by slack/√n from the frequencies in a state with n
            visits. By default it is 0 if the demonstrations agree, and grows to 0.5 as they differ.

    The other arguments are those of `LPTrainer`.
    """

    eta: float | None = None
    slack: float | None = None

    def _is_on_policy(self) -> bool:
        return self.eta is not None

    def _prepare(self) -> Oracle:
        count = self.env.features.count
        checks.fits_in_memory(
            f"Two plans for each of {count:,} features",
            2 * count * (self.env.n_states + 8 * count),
            "Give fewer features.",
        )
        if self.eta is not None:
            if checks.number("eta", self.eta) < 1:
                raise InputError(
                    f"eta={self.eta} leaves the set of consistent experts empty: it asks for less "
                    "than their least distance from the demonstrations. Use 1 or more, such as 1.5."
                )
            self._expert_features = self._model.features.expectation(self._evidence.occupancy)
        return self._consistent_oracle(self.slack)

    def _formulate(self) -> Work[Minimax]:
        box = None
        if self.eta is not None:
            matching = Minimax.matching(self._expert_features)
            nearest = yield from self._solved(matching, 0.01 * self.tolerance)
            box = Box(self._expert_features, self.eta * nearest.objective)
            self._details["epsilon"] = box.radius
        return (yield from self._regret_program(unit_rewards(self.env.features.count), box))
