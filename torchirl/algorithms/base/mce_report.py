"""What an MCE fit found, and what limits it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.policy import TabularPolicy, TabularReward
from torchirl.core.trainer import Status
from torchirl.tabular.curvature import has_few_features
from torchirl.tabular.endings import unreached_terminals
from torchirl.tabular.fit import Fit
from torchirl.tabular.inference import uncertainty
from torchirl.tabular.objectives import log_likelihood
from torchirl.tabular.rewards import LinearReward
from torchirl.tabular.visits import Visits


def describe_fit(fit: Fit, visits: Visits, cluster: bool) -> dict[str, Any]:
    """The fields of the `Result`."""
    point, mdp = fit.point, fit.point.problem.planner.mdp
    parameters = point.problem.family.named(point.parameters)
    values = point.values.reshape(mdp.shape) if mdp.features.by_action else point.values
    named = None if mdp.features.one_per_state else mdp.features.names
    labels = mdp.states, mdp.actions
    details = {"reachable": not fit.unreachable, "prior": point.problem.ridge**-0.5}
    outcome: dict[str, Any] = {
        "policy": TabularPolicy(point.plan.policy, *labels),
        "reward": TabularReward(values, *labels, parameters, named, mdp.discount, mdp.terminal),
        "discount": mdp.discount,
        "alpha": fit.alpha,
        "feature_gap": point.feature_gap,
        "details": details | mdp.details(),
        "warnings": list(_limits(fit, visits)),
    }
    if visits.steps is not None:
        outcome["details"]["impossible_moves"] = visits.steps.impossible_moves
        if visits.has_actions:
            outcome["log_likelihood"] = log_likelihood(point.plan, visits.counts)
    if isinstance(point.problem.family, LinearReward):
        weights = parameters["weights"].tolist()
        outcome["weights"] = dict(zip(mdp.features.names, weights, strict=True))
        _add_uncertainty(outcome, fit, visits, cluster)
    return outcome


def _limits(fit: Fit, visits: Visits) -> Iterator[str]:
    mdp = fit.point.problem.planner.mdp
    if fit.status in (Status.BUDGET_SPENT, Status.STALLED):
        yield f"The fit did not converge. {_remedy(fit)}"
    if fit.unreachable:
        causes = "1 − α may be too large, " if fit.alpha < 1 else ""
        yield (
            "The fit cannot match the demonstrations: a feature gap of "
            f"{fit.point.feature_gap:.2g} remains, and only regularisation keeps the reward "
            f"finite. The expert does better than this model allows: {causes}the model may be "
            "noisier than the expert's world, or the episodes may be too few. With actions "
            "recorded, objective=likelihood has no such limit."
        )
    if visits.steps is None:
        return
    if (impossible := visits.steps.impossible_moves) and fit.alpha == 1:
        yield f"Mismatch: the model gives probability 0 to {impossible:,} demonstrated moves."
    if (unproven := unreached_terminals(visits.steps) & ~mdp.features.endings).any():
        yield (
            "The fit takes these terminal states to be worth 0, although no episode ends there: "
            f"{checks.listing(mdp.states.values[unproven])}. If one is a mistyped next state, "
            "correct it; if it is better or worse than 0, give it features."
        )


def _add_uncertainty(outcome: dict[str, Any], fit: Fit, visits: Visits, cluster: bool) -> None:
    mdp = fit.point.problem.planner.mdp
    names = np.array(mdp.features.names)
    if mdp.features.one_per_state:
        outcome["details"]["identified"] = False
        outcome["warnings"].append(
            "With a weight for each state, only differences between the weights mean anything, "
            "and they get no standard errors. Give features for weights that can be interpreted."
        )
    elif has_few_features(mdp) and fit.status is Status.CONVERGED:
        identified, errors, obstacle = uncertainty(fit.point, visits, cluster)
        outcome["details"]["identified"] = bool(identified.all())
        if not identified.all():
            outcome["warnings"].append(_not_identified(names[~identified]))
        if obstacle is not None:
            lacking = checks.listing(names[identified & np.isnan(errors)])
            outcome["warnings"].append(f"There are no standard errors for {lacking}: {obstacle}.")
        if np.isfinite(errors).any() and not fit.unreachable:
            known = [None if np.isnan(error) else error for error in errors.tolist()]
            outcome["std_errors"] = dict(zip(names.tolist(), known, strict=True))


def _remedy(fit: Fit) -> str:
    if fit.point.problem.planner.mdp.discount == 1:
        return "Its episodes may cease to end. Use a discount below 1, or raise max_iterations."
    if fit.status is Status.BUDGET_SPENT:
        return "Raise max_iterations."
    if fit.alpha < 1:
        return "It stalled at a kink of the opponent's choice. Set opponent_temperature=0.1."
    return "It stalled, as rounding hides any further gain. Centre the features, or set a prior."


def _not_identified(names: Array) -> str:
    return (
        f"These weights are not identified, so the prior sets them: {checks.listing(names)}. "
        "Their features repeat each other, never affect a choice, add up to a constant, or "
        "predict the choices perfectly. Drop features, or add demonstrations."
    )
