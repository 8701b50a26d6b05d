"""Maximum causal entropy IRL (Ziebart 2010), and its robust form (Viano et al. 2021).

The expert may have acted under other dynamics, and plain MCE-IRL reads its slips as intent. The
robust form lets an opponent choose the move with probability 1 − α.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from torchirl.algorithms.dispatch import hand_over
from torchirl.algorithms.mce_recipe import make_recipe
from torchirl.algorithms.mce_report import describe_fit
from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.demonstrations import Demonstrations, Occupancy
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.threads import one_blas_thread
from torchirl.core.trainer import Metrics, Status, Trainer
from torchirl.tabular.alpha_search import AlphaSearch, automatic_search
from torchirl.tabular.fit import Fit
from torchirl.tabular.objectives import OBJECTIVES, LikelihoodObjective
from torchirl.tabular.visits import count_visits


@dataclass(eq=False, repr=False)
class MCE(Trainer):
    """Fits a reward under which a soft-optimal policy behaves as the expert did.

    Args:
        env: The learner's model. Given a simulator, or `rl`, this becomes `SampledMCE`.
        demos: Episodes, with or without actions, or an exact occupancy.
        reward: "linear", "mlp", an `MLP`, or a torch module from (N, K) features to N rewards.
            By default it is linear with a model, and a network with a simulator.
        alpha: The chance that the player, not the opponent, moves; or "auto".
        objective: "likelihood" of the actions, "occupancy" matching, or "auto": the first where
            actions are recorded.
        opponent_temperature: Above 0, the opponent takes a soft minimum.
        prior: The standard deviation of a Gaussian prior on the parameters, for features of
            range 1. By default it is chosen by the reward's form.
        optimizer: "newton", "lbfgs", "adam", or "auto": Newton wherever it applies.
        learning_rate: Adam's. By default 0.5 for a linear reward and 0.01 for a network.
        max_iterations: For each α tried. By default 200 for Newton and Adam, else 5,000.
        cluster: Whether the likelihood's standard errors allow for dependence within episodes.
    """

    env: Any
    demos: Demonstrations | Occupancy
    _: KW_ONLY
    reward: Any = None
    alpha: float | str = 1.0
    objective: str = "auto"
    opponent_temperature: float = 0.0
    prior: float | None = None
    optimizer: str = "auto"
    learning_rate: float | None = None
    max_iterations: int | None = None
    cluster: bool = False
    rl: Any = None
    start: Any = None
    seed: int = 0
    device: str = "cpu"

    def __new__(cls, env: Any, demos: Any, **settings: Any) -> Any:
        if isinstance(env, TabularMDP) and settings.get("rl") is None:
            return super().__new__(cls)
        from torchirl.algorithms.sampled.loop import ROBUST_ALPHA
        from torchirl.algorithms.sampled_mce import SampledMCE

        # Sampling offers the occupancy objective alone, and has no model to estimate α against.
        implied = [("objective", "occupancy"), ("objective", "auto")]
        rest = {name: value for name, value in settings.items() if (name, value) not in implied}
        if rest.get("alpha", cls.alpha) == "auto":
            rest["alpha"] = ROBUST_ALPHA
        return hand_over(cls, SampledMCE, (env, demos), rest)

    def __post_init__(self) -> None:
        super().__init__()
        if self.start is not None:
            raise InputError("Exact planning has no use for start. Leave it out, or set rl=ppo.")
        self._visits = visits = count_visits(self.env, self.demos)
        objective = OBJECTIVES[self._objective_name()](self.env, visits)
        self._recipe = make_recipe(self, objective, visits)
        self._search = self._alpha_search()
        self._finished: list[Tree] = []
        self._fell_back = False
        with one_blas_thread():
            self._fit = Fit.begin(self._recipe, self._search.first)

    def _advance(self) -> Metrics:
        with one_blas_thread():
            self._fit.step()
            point = self._fit.point
            self._follow(self._search.revise(self._fit))
            if self._should_fall_back():
                self._fall_back()
                self._fit = Fit.begin(self._recipe, 1.0)
            gap = point.feature_gap
        self.status = self._fit.status
        return {
            "loss": point.loss / point.problem.mass,
            "feature_gap": gap,
            "alpha": point.problem.alpha,
        }

    def _follow(self, alpha: float | None) -> None:
        """Move on to another α, or back to one that has been fitted."""
        if alpha is None:
            return
        if self._fit.status is not Status.RUNNING:
            self._finished = [*self._finished, self._fit.to_tree()]
        for tree in self._finished:
            if np.isclose(tree["alpha"], alpha):
                self._fit, self._search = Fit.from_tree(self._recipe, tree), AlphaSearch(alpha)
                return
        self._fit = self._fit.moved_to(alpha)

    def _should_fall_back(self) -> bool:
        """With no mismatch in sight, an occupancy out of reach is the luck of the sample."""
        has_failed = self._fit.alpha == 1 and (
            self._fit.unreachable or self._fit.status is Status.STALLED
        )
        has_choices = self._visits.has_actions and self._visits.steps is not None
        is_free = self.alpha == "auto" and self.objective == "occupancy" and not self._fell_back
        return has_failed and has_choices and is_free

    def _fall_back(self) -> None:
        self._recipe = make_recipe(self, LikelihoodObjective(self.env, self._visits), self._visits)
        self._search, self._fell_back = AlphaSearch(1.0), True

    def _outcome(self) -> dict[str, Any]:
        with one_blas_thread():
            outcome = describe_fit(self._fit, self._visits, self.cluster)
        if self._fell_back:
            outcome["details"]["reachable"] = False
            outcome["warnings"].append(
                "The fit cannot match the occupancy of the demonstrations, although they show no "
                "slips. It maximises the likelihood of their actions instead."
            )
        return outcome

    def _state(self) -> Tree:
        return {
            "fit": self._fit.to_tree(),
            "search": self._search.memory,
            "finished": self._finished,
            "fell_back": self._fell_back,
        }

    def _restore(self, state: Tree) -> None:
        if state["fell_back"]:
            self._fall_back()
        with one_blas_thread():
            self._fit = Fit.from_tree(self._recipe, state["fit"])
        self._search.memory, self._finished = state["search"], state["finished"]

    def _objective_name(self) -> str:
        name = checks.choice("objective", self.objective, ["auto", *OBJECTIVES])
        has_actions = self._visits.has_actions
        if name == "auto":
            name = "likelihood" if has_actions else "occupancy"
        if not has_actions and name == "likelihood":
            raise InputError(
                "objective=likelihood needs actions, and the demonstrations have none. "
                "Record them, or use objective=occupancy."
            )
        if not has_actions and self.env.features.by_action:
            raise InputError(
                "The features depend on the action, but the demonstrations have no actions. "
                "Record them, or give features of the state alone."
            )
        if checks.flag("cluster", self.cluster) and name != "likelihood":
            raise InputError(
                "cluster applies to objective=likelihood; the occupancy objective always "
                "clusters by episode. Leave it out."
            )
        return name

    def _alpha_search(self) -> AlphaSearch:
        if self.alpha == "auto":
            return automatic_search(self._visits)
        alpha = checks.number("alpha (unless auto)", self.alpha, 0, 1, above=True)
        if alpha == 1 and self.opponent_temperature:
            raise InputError("opponent_temperature needs an opponent. Set alpha below 1, or auto.")
        return AlphaSearch(alpha)


@dataclass(eq=False, repr=False, kw_only=True)
class RobustMCE(MCE):
    """`MCE` as Viano et al. use it: a neural reward, occupancy matching and an opponent."""

    reward: Any = "mlp"
    alpha: float | str = "auto"
    objective: str = "occupancy"
