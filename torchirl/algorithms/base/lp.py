"""What LPAL and every form of ROIL share: each states a minimax program, and this solves it."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.demonstrations import Demonstrations, Occupancy
from torchirl.core.mdp import TabularMDP
from torchirl.core.threads import one_blas_thread
from torchirl.core.trainer import Metrics, Status, Trainer
from torchirl.tabular.lp.centring import centred
from torchirl.tabular.lp.columns import Columns
from torchirl.tabular.lp.direct import Direct
from torchirl.tabular.lp.evidence import Evidence
from torchirl.tabular.lp.journal import Journal, Work
from torchirl.tabular.lp.minimax import Box, Minimax, Solution
from torchirl.tabular.lp.oracle import Oracle, single_use_systems
from torchirl.tabular.lp.policy_set import PolicySet

# Column generation needs several columns a feature, so from here on one sparse LP is faster.
_MANY_FEATURES = 64


@dataclass(eq=False, repr=False)
class LPTrainer(Trainer):
    """One iteration is one plan, or one direct LP.

    Args:
        env: The model.
        demos: Episodes or scattered labels, with actions; or an exact occupancy.
        solver: "columns" for column generation, "direct" for the paper's sparse LPs, or "auto":
            column generation, unless there are 64 features or more.
        tolerance: The gap, as a share of the objective, within which a result is optimal.
        max_iterations: By default there is no limit.
    """

    env: TabularMDP
    demos: Demonstrations | Occupancy
    _: KW_ONLY
    solver: str = "auto"
    tolerance: float = 1e-7
    max_iterations: int | None = None

    def __post_init__(self) -> None:
        super().__init__()
        self._evidence = Evidence(self.env, self.demos, type(self).__name__, self._is_on_policy())
        self._method = checks.choice("solver", self.solver, ["auto", "columns", "direct"])
        if self.solver == "auto":
            self._method = "columns" if self.env.features.count < _MANY_FEATURES else "direct"
        checks.number("tolerance", self.tolerance, 0, 1)
        if self.max_iterations is not None:
            checks.integer("max_iterations", self.max_iterations)
        self._setup_warnings: list[str] = []
        with one_blas_thread():
            self._model = centred(self._evidence.mdp)
            self._systems = single_use_systems(self.env)
            self._oracle = self._prepare()
        self.load_state({"journal": []})

    def _is_on_policy(self) -> bool:
        """Whether the program reads how often the demonstrations visit each state."""
        return False

    @abstractmethod
    def _prepare(self) -> Oracle:
        """Check the algorithm's own settings, and say which policies it chooses among."""

    @abstractmethod
    def _formulate(self) -> Work[Minimax]:
        """State the program. Given the same journal, this must do the same again."""

    def _oracle_of(self, policies: PolicySet) -> Oracle:
        return Oracle(self._model, policies, self._systems)

    def _consistent_oracle(self, slack: float | None) -> Oracle:
        evidence = self._evidence
        if slack is None and evidence.disagreement_rate:
            self._setup_warnings.append(
                f"The labels disagree in {evidence.disagreements:,} of {len(evidence.states):,} "
                "states, so the stochastic form was chosen, with bands for an expert whose actions "
                f"in one state differ {100 * evidence.disagreement_rate:.3g}% of the time. If the "
                "expert is deterministic, correct the labels; otherwise algo.slack sets the bands."
            )
        return self._oracle_of(evidence.consistent(slack))

    def _regret_program(self, rewards: Any, box: Box | None = None) -> Work[Minimax]:
        """ROIL's program: each reward's target is the most that a consistent expert earns."""
        rewards = sparse.csr_array(rewards)
        targets, errors = np.zeros((2, rewards.shape[0]))
        if box is None:
            # A target is then one plan, however many features there are.
            planner = self._solver if self.solver == "direct" else self._columns
            for row, support in enumerate(planner.supports(rewards)):
                targets[row], errors[row] = support
                yield
        else:
            for row in range(len(targets)):
                inner = Minimax(rewards[row : row + 1], np.zeros(1), box)
                found = yield from self._solved(inner, 0.0, 0.01 * self.tolerance * box.radius)
                targets[row], errors[row] = -found.objective, found.gap
        return Minimax(rewards, targets, box, float(errors.max()))

    def _solved(self, problem: Minimax, relative: float, absolute: float = 0.0) -> Work[Solution]:
        """Solve a program that the main one depends on."""
        for solution in self._solver.solve(problem, relative, absolute):  # noqa: B007
            yield
        return solution

    def _work(self) -> Iterator[None]:
        problem = yield from self._formulate()
        for solution in self._solver.solve(problem, self.tolerance):
            self._solution: Solution | None = solution
            yield

    def advance(self) -> Metrics:
        try:
            with one_blas_thread():
                next(self._steps)
        except BaseException:
            # An exception ends a generator, so go back to the last step that it finished.
            self.load_state(self.save_state())
            raise
        solution = self._solution
        if solution is not None and solution.is_final:
            allowed = self.tolerance * abs(solution.objective) + solution.noise
            self.status = Status.OPTIMAL if solution.gap <= allowed else Status.STALLED
        elif self.iterations + 1 == self.max_iterations:
            self.status = Status.BUDGET_SPENT
        return {} if solution is None else {"objective": solution.objective, "gap": solution.gap}

    def has_budget_left(self) -> bool:
        return self.max_iterations is None or self.iterations < self.max_iterations

    def outcome(self) -> dict[str, Any]:
        solution, evidence = self._solution, self._evidence
        details = {"solver": self._method, **evidence.details(), **self._details}
        about = {"discount": self.env.discount, "details": details}
        if solution is None:
            warning = "Training stopped before the program was stated, so the policy is nbc's."
            return {"policy": evidence.policy(), "warnings": [warning], **about}
        warnings = self._setup_warnings + self._warnings
        if self.status is Status.STALLED:
            warnings.append(
                f"Rounding keeps the certified gap at {solution.gap:.3g}, above the tolerance. "
                "Bring the features to similar scales, or try the other solver."
            )
        with one_blas_thread():
            policy = evidence.policy(solution.occupancy())
        figures = {"objective": solution.objective, "gap": solution.gap}
        return {"policy": policy, "warnings": warnings, **figures, **about}

    def save_state(self) -> Tree:
        return {"journal": list(self._journal.entries)}

    def load_state(self, state: Tree) -> None:
        self._journal = journal = Journal(state["journal"])
        self._columns = Columns(self._oracle, journal)
        self._solver = self._columns if self._method == "columns" else Direct(self._oracle, journal)
        self._solution = None
        self._details: dict[str, Any] = {}
        self._warnings: list[str] = []
        self._steps = self._work()
        with one_blas_thread():
            for _ in islice(self._steps, self.iterations):
                pass
