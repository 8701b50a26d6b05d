"""What an MCE fit found, and what limits it."""

from typing import Any

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.policy import TabularPolicy, TabularReward
from torchirl.core.trainer import Status
from torchirl.tabular.curvature import has_few_features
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
    gap = point.feature_gap
    details: dict[str, Any] = {"reachable": not fit.unreachable, "prior": point.problem.ridge**-0.5}
    warnings: list[str] = []
    outcome = {
        "policy": TabularPolicy(point.plan.policy, mdp.states, mdp.actions),
        "reward": TabularReward(values, mdp.states, mdp.actions, parameters, named),
        "alpha": fit.alpha,
        "feature_gap": gap,
        "details": details,
        "warnings": warnings,
    }
    if fit.status is Status.BUDGET_SPENT:
        warnings.append(f"The fit did not converge. {_remedy(fit)}")
    if fit.unreachable:
        causes = "1 − α may be too large, " if fit.alpha < 1 else ""
        warnings.append(
            f"The fit cannot match the demonstrations: a feature gap of {gap:.2g} remains, and "
            "only regularisation keeps the reward finite. The expert does better than this model "
            f"allows: {causes}the model may be noisier than the expert's world, or the episodes "
            "may be too few. With actions recorded, objective=likelihood has no such limit."
        )
    if visits.steps is not None:
        details["impossible_moves"] = impossible = visits.steps.impossible_moves
        if visits.has_actions:
            outcome["log_likelihood"] = log_likelihood(point.plan, visits.counts)
        if impossible and fit.alpha == 1:
            warnings.append(
                f"Mismatch: the model gives probability 0 to {impossible:,} demonstrated moves."
            )
    if isinstance(point.problem.family, LinearReward):
        names = mdp.features.names
        outcome["weights"] = dict(zip(names, parameters["weights"].tolist(), strict=True))
        if has_few_features(mdp) and fit.status is Status.CONVERGED:
            identified, errors = uncertainty(point, visits, cluster)
            details["identified"] = bool(identified.all())
            if not identified.all():
                warnings.append(_not_identified(np.array(names)[~identified]))
            if errors is not None and not fit.unreachable:
                known = [float(x) if ok else None for x, ok in zip(errors, identified, strict=True)]
                outcome["std_errors"] = dict(zip(names, known, strict=True))
        elif mdp.features.one_per_state and not mdp.terminal.any():
            details["identified"] = False
            warnings.append(_not_identified(np.array(names)))
    return outcome


def _remedy(fit: Fit) -> str:
    if fit.point.problem.planner.mdp.discount == 1:
        return "Its episodes may cease to end. Use a discount below 1, or raise max_iterations."
    if not fit.stalled:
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
