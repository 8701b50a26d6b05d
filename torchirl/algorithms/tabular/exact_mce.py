"""MCE-IRL in a model: a fit at each α that the search names."""

from typing import Any

import numpy as np

from torchirl.algorithms.base.mce_report import describe_fit
from torchirl.algorithms.base.mce_settings import MCESettings, make_recipe
from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.threads import one_blas_thread
from torchirl.core.trainer import Metrics, Status, Trainer
from torchirl.tabular.alpha_search import AlphaSearch, automatic_search
from torchirl.tabular.fit import Fit
from torchirl.tabular.objectives import OBJECTIVES, LikelihoodObjective
from torchirl.tabular.visits import count_visits, in_pieces


class ExactMCE(Trainer):
    """What `MCE` and `RobustMCE` use in a tabular model."""

    def __init__(self, settings: MCESettings) -> None:
        super().__init__()
        self._settings = settings
        self._visits = visits = count_visits(self._settings.env, self._settings.demos)
        name = self._objective_name()
        if name == "occupancy" and visits.steps is not None:
            pieces = in_pieces(settings.env, visits.steps.demos)
            if pieces is not visits.steps.demos:
                self._visits = visits = count_visits(settings.env, pieces)
        objective = OBJECTIVES[name](self._settings.env, visits)
        self._recipe = make_recipe(self._settings, objective, visits)
        self._search = self._alpha_search()
        self._finished: list[Tree] = []
        self._fell_back = False
        with one_blas_thread():
            self._fit = Fit.begin(self._recipe, self._search.first)

    def advance(self) -> Metrics:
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
        is_free = (
            self._settings.alpha == "auto"
            and self._settings.objective == "occupancy"
            and not self._fell_back
        )
        return has_failed and has_choices and is_free

    def _fall_back(self) -> None:
        self._recipe = make_recipe(
            self._settings, LikelihoodObjective(self._settings.env, self._visits), self._visits
        )
        self._search, self._fell_back = AlphaSearch(1.0), True

    def outcome(self) -> dict[str, Any]:
        with one_blas_thread():
            outcome = describe_fit(self._fit, self._visits, self._settings.cluster)
        if self._fell_back:
            outcome["details"]["reachable"] = False
            outcome["warnings"].append(
                "The fit cannot match the occupancy of the demonstrations, although they show no "
                "slips. It maximises the likelihood of their actions instead."
            )
        return outcome

    def save_state(self) -> Tree:
        return {
            "fit": self._fit.to_tree(),
            "search": self._search.memory,
            "finished": self._finished,
            "fell_back": self._fell_back,
        }

    def load_state(self, state: Tree) -> None:
        if state["fell_back"]:
            self._fall_back()
        with one_blas_thread():
            self._fit = Fit.from_tree(self._recipe, state["fit"])
        self._search.memory, self._finished = state["search"], state["finished"]

    def has_budget_left(self) -> bool:
        return self._fit.status is Status.RUNNING

    def _objective_name(self) -> str:
        name = checks.choice("objective", self._settings.objective, ["auto", *OBJECTIVES])
        has_actions = self._visits.has_actions
        if name == "auto":
            name = "likelihood" if has_actions else "occupancy"
        if not has_actions and name == "likelihood":
            raise InputError(
                "objective=likelihood needs actions, and the demonstrations have none. "
                "Record them, or use objective=occupancy."
            )
        if not has_actions and self._settings.env.features.by_action:
            raise InputError(
                "The features depend on the action, but the demonstrations have no actions. "
                "Record them, or give features of the state alone."
            )
        if checks.flag("cluster", self._settings.cluster) and name != "likelihood":
            raise InputError(
                "cluster applies to objective=likelihood; the occupancy objective always "
                "clusters by episode. Leave it out."
            )
        return name

    def _alpha_search(self) -> AlphaSearch:
        if self._settings.alpha == "auto":
            return automatic_search(self._visits)
        alpha = checks.number("alpha (unless auto)", self._settings.alpha, 0, 1, above=True)
        if alpha == 1 and self._settings.opponent_temperature:
            raise InputError("opponent_temperature needs an opponent. Set alpha below 1, or auto.")
        return AlphaSearch(alpha)
