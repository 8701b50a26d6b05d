"""GAIL (Ho and Ermon 2016) with a perfect discriminator: equation 18 of Doko et al. (2024)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, Tree, normalise_rows
from torchirl.core.demonstrations import Demonstrations, Occupancy
from torchirl.core.errors import InputError, TrainingError
from torchirl.core.mdp import TabularMDP
from torchirl.core.threads import one_blas_thread
from torchirl.core.trainer import Metrics, Status, Trainer
from torchirl.tabular.lp.divergence import Divergence, Iterate
from torchirl.tabular.lp.evidence import Evidence
from torchirl.tabular.lp.oracle import Oracle, single_use_systems
from torchirl.tabular.lp.policy_set import PolicySet


@dataclass(eq=False, repr=False)
class TabularGAIL(Trainer):
    """GAIL, solved exactly in a tabular model.

    It minimises JS(u, û) − λ H(π) over all occupancies. It makes no use of the features.

    Args:
        env: The model.
        demos: On-policy episodes or labels, with actions; or an exact occupancy.
        entropy: λ, the weight of the causal entropy.
        tolerance: The certified gap at which to stop. The objective is in nats a step.
        max_iterations: Each one factorises a sparse matrix with a row a state.
        max_work: A model is refused if an iteration may take more operations than this.
    """

    env: TabularMDP
    demos: Demonstrations | Occupancy
    _: KW_ONLY
    entropy: float = 0.0
    tolerance: float = 1e-6
    max_iterations: int = 200
    max_work: float = 1e11

    def __post_init__(self) -> None:
        super().__init__()
        self._evidence = Evidence(self.env, self.demos, "TabularGAIL", on_policy=True)
        model = self._evidence.mdp
        checks.positive("tolerance", self.tolerance)
        checks.integer("max_iterations", self.max_iterations)
        entropy = checks.number("entropy", self.entropy, 0)
        self._divergence = Divergence(model, self._evidence.occupancy, entropy)
        if self._divergence.exceeds(checks.positive("max_work", self.max_work)):
            raise InputError(
                f"This {self.env} is too large or too well connected for TabularGAIL: each "
                f"iteration may take over {self.max_work:.3g} operations. Use lpal or roil_c, or "
                "raise algo.max_work and wait."
            )
        self._oracle = Oracle(model, PolicySet.of(model), single_use_systems(model))
        self._iterate = self._divergence.first_iterate()

    def advance(self) -> Metrics:
        with one_blas_thread():
            iterate = self._divergence.step(self._iterate)
        if not np.isfinite(iterate.occupancy).all():
            raise TrainingError("Rounding has made the Newton system singular. Raise tolerance.")
        self._iterate = iterate
        _, figures = self._certify()
        if figures["gap"] <= self.tolerance:
            self.status = Status.OPTIMAL
        elif self.iterations + 1 >= self.max_iterations:
            self.status = Status.BUDGET_SPENT
        return figures

    def has_budget_left(self) -> bool:
        return self.iterations < self.max_iterations

    def _certify(self) -> tuple[Array, Metrics]:
        """The iterate's policy is feasible, and its tangent plane bounds the optimum from below."""
        divergence, point, available = self._divergence, self._iterate.occupancy, self.env.available
        gradient = divergence.gradient(point)
        table, reward = np.zeros((2, *available.shape))
        table[available], reward[available] = point, -gradient / divergence.mass
        policy = normalise_rows(table)
        with one_blas_thread():
            occupancy = self._oracle.occupancy(policy)
            best = self._oracle.maximise(reward, policy).bound
        objective = divergence.value(occupancy[available] / divergence.mass)
        lower = divergence.value(point) - float(gradient @ point) - best
        return occupancy, {"objective": objective, "gap": max(objective - lower, 0.0)}

    def outcome(self) -> dict[str, Any]:
        occupancy, figures = self._certify()
        policy = self._evidence.policy(occupancy)
        about = {"discount": self.env.discount, "details": self._evidence.details()}
        return {"policy": policy, **figures, **about}

    def save_state(self) -> Tree:
        return self._iterate._asdict()

    def load_state(self, state: Tree) -> None:
        self._iterate = Iterate(**state)
