"""Linear programming apprenticeship learning (Syed et al. 2008), as Doko et al. (2024) state it."""

from dataclasses import dataclass

from torchirl.algorithms.base.lp import LPTrainer
from torchirl.tabular.lp.journal import Work
from torchirl.tabular.lp.minimax import Minimax
from torchirl.tabular.lp.oracle import Oracle
from torchirl.tabular.lp.policy_set import PolicySet


@dataclass(eq=False, repr=False)
class LPAL(LPTrainer):
    """Apprenticeship learning by a linear program: a policy that matches the expert's features.

    It minimises ‖Φᵀ(û − u)‖∞ over all occupancies u, and needs on-policy demonstrations.
    """

    def _is_on_policy(self) -> bool:
        return True

    def _prepare(self) -> Oracle:
        self._expert_features = self._model.features.expectation(self._evidence.occupancy)
        return self._oracle_of(PolicySet.of(self.env))

    def _formulate(self) -> Work[Minimax]:
        yield from ()  # The targets are known already.
        return Minimax.matching(self._expert_features)
