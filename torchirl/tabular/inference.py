"""Which weights of a linear reward the data determine, and how closely."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from torchirl.core.arrays import Array
from torchirl.tabular.curvature import DenseCurvature
from torchirl.tabular.objectives import LikelihoodObjective
from torchirl.tabular.problem import Point
from torchirl.tabular.steps import Steps
from torchirl.tabular.transition_noise import TransitionNoise
from torchirl.tabular.visits import Visits

# Less information than this is a standard error above 100, for a feature of range 1.
_LEAST_INFORMATION = 1e-4
# Past these, intervals in simulated logs cover too rarely: the share of a weight's information
# that is the noise of estimated transitions, and a bias in standard errors.
_MOST_NOISE, _MOST_BIAS = 1 / 4, 1 / 3

_TOO_FEW = "the demonstrations hold too few {} for this many weights. Add more, or drop features"
_NEEDS_LIKELIHOOD = (
    "the noise of estimated transitions is known only for objective=likelihood at alpha=1. "
    "Use algo=mce, or give env.transitions"
)
_TOO_THIN = (
    "the log tries its actions too rarely to tell what they do, so those weights may be far off. "
    "Give env.transitions, a longer log, or fewer states"
)


class Uncertainty(NamedTuple):
    identified: Array  # (K,)
    #: (K,) NaN where a weight has none.
    std_errors: Array
    #: Why identified weights of a sample have no standard errors, with the remedy.
    obstacle: str | None = None


def uncertainty(point: Point, visits: Visits, cluster: bool) -> Uncertainty:
    """BHHH errors for the likelihood. Clustered, or for occupancies, a sandwich by episode.

    Where the transitions are estimated, their noise is added.
    """
    curvature, problem = DenseCurvature(point, tolerance=1e-10), point.problem
    by_likelihood = isinstance(problem.objective, LikelihoodObjective)
    is_estimated = problem.planner.mdp.sample_sizes is not None
    amounts, directions = np.linalg.eigh(curvature.information)
    known = amounts > max(_LEAST_INFORMATION, 1e-13 * amounts[-1])
    identified = np.square(directions[:, ~known]).sum(axis=1) < 1e-6
    basis, steps, none = directions[:, known], visits.steps, np.full(len(known), np.nan)
    if steps is None or not identified.any():
        return Uncertainty(identified, none)
    if is_estimated and (not by_likelihood or problem.alpha < 1):
        return Uncertainty(identified, none, _NEEDS_LIKELIHOOD)

    inverse = (basis / amounts[known]) @ basis.T
    if by_likelihood and not cluster:
        outer_product = basis.T @ curvature.gram(visits.counts) @ basis
        if np.linalg.matrix_rank(outer_product) < known.sum():
            return Uncertainty(identified, none, _TOO_FEW.format("choices"))
        covariance = basis @ np.linalg.solve(outer_product, basis.T)
    else:
        by_episode = (_choice_scores if by_likelihood else _visit_scores)(curvature, steps)
        scores = _cluster_sums(by_episode, steps.demos.clusters)
        if len(scores) <= known.sum() + 1:
            return Uncertainty(identified, none, _TOO_FEW.format("episodes"))
        covariance = inverse @ np.atleast_2d(len(scores) * np.cov(scores.T)) @ inverse

    errors, is_sound = np.sqrt(np.abs(covariance.diagonal())), identified
    if is_estimated:
        noise = TransitionNoise(point, curvature)
        errors = np.sqrt(errors**2 + (inverse @ noise.score_covariance() @ inverse).diagonal())
        false_part = (inverse @ noise.false_information() @ inverse).diagonal()
        is_sound = is_sound & (false_part <= _MOST_NOISE * inverse.diagonal())
        is_sound &= np.abs(inverse @ noise.selection_bias()) <= _MOST_BIAS * errors
    obstacle = _TOO_THIN if (identified & ~is_sound).any() else None
    return Uncertainty(identified, np.where(is_sound, errors / problem.scales, np.nan), obstacle)


def _cluster_sums(by_episode: Array, clusters: Array | None) -> Array:
    if clusters is None:
        return by_episode
    _, codes = np.unique(clusters, return_inverse=True)
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ by_episode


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
