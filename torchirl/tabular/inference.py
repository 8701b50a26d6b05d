"""Which weights of a linear reward the data determine, and how closely."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from torchirl.core.arrays import Array
from torchirl.tabular.curvature import DenseCurvature
from torchirl.tabular.objectives import LikelihoodObjective
from torchirl.tabular.problem import Point
from torchirl.tabular.steps import Steps
from torchirl.tabular.visits import Visits

# Less information than this is a standard error above 100, for a feature of range 1.
_LEAST_INFORMATION = 1e-4


class Uncertainty(NamedTuple):
    identified: Array  # (K,)
    std_errors: Array | None  # (K,), meaningful where identified; None without a sample


def uncertainty(point: Point, visits: Visits, cluster: bool) -> Uncertainty:
    """BHHH errors for the likelihood. Clustered, or for occupancies, a sandwich by episode."""
    curvature, scales = DenseCurvature(point, tolerance=1e-10), point.problem.scales
    by_likelihood = isinstance(point.problem.objective, LikelihoodObjective)
    amounts, directions = np.linalg.eigh(curvature.information)
    known = amounts > max(_LEAST_INFORMATION, 1e-13 * amounts[-1])
    identified = np.square(directions[:, ~known]).sum(axis=1) < 1e-6
    basis, steps = directions[:, known], visits.steps

    if steps is None:
        return Uncertainty(identified, None)
    if by_likelihood and not cluster:
        outer_product = basis.T @ curvature.gram(visits.counts) @ basis
        if known.any() and np.linalg.matrix_rank(outer_product) < known.sum():
            return Uncertainty(identified, None)
        covariance = basis @ np.linalg.solve(outer_product, basis.T)
        return Uncertainty(identified, np.sqrt(np.abs(covariance.diagonal())) / scales)
    if visits.n_episodes <= known.sum() + 1:
        return Uncertainty(identified, None)
    scores = _choice_scores(curvature, steps) if by_likelihood else _visit_scores(curvature, steps)
    influence = (scores - scores.mean(axis=0)) @ (basis / amounts[known]) @ basis.T
    variances = np.square(influence).sum(axis=0) * len(scores) / (len(scores) - 1)
    return Uncertainty(identified, np.sqrt(variances) / scales)


def _choice_scores(curvature: DenseCurvature, steps: Steps) -> Array:
    """(E, K) the gradient of each episode's log-likelihood."""
    seen, ranks = np.unique(steps.states, return_inverse=True)
    rows = steps.pairs + (ranks - steps.states) * steps.mdp.n_actions
    return _episode_sums(steps, curvature.contrasts(seen), rows, np.ones(len(rows)))


def _visit_scores(curvature: DenseCurvature, steps: Steps) -> Array:
    """(E, K) the features that the model expects of each episode, less those that it shows."""
    rows = steps.pairs if steps.mdp.features.by_action else steps.states
    shown = _episode_sums(steps, curvature.features, rows, steps.discounts)
    return steps.starts @ curvature.value_gradient - shown


def _episode_sums(steps: Steps, table: Array, rows: Array, weights: Array) -> Array:
    """Σ weights · table[rows] over the steps of each episode."""
    shape = (steps.demos.n_episodes, len(table))
    return sparse.csr_array((weights, rows, steps.demos.bounds), shape=shape) @ table
