"""A search for the rewards under which the demonstrated actions are optimal.

While the policy stays fixed, Q(s,a) = w·ψ(s,a) is linear in the weights, with ψ the policy's
successor features. So the search fits w to the demonstrated choices, plans on it for a new ψ, and
repeats. The choices then cut a cone out of the weights, and the candidates are drawn from that.
"""

import numpy as np
from scipy.special import log_softmax

from torchirl.core import checks
from torchirl.core.arrays import Array, Tree
from torchirl.core.features import Features
from torchirl.tabular.lp.centring import magnitudes
from torchirl.tabular.lp.columns import Columns
from torchirl.tabular.lp.evidence import Evidence
from torchirl.tabular.lp.journal import Work

_ROUNDS = 12
_NEWTON_STEPS = 100
# Choices without mistakes would send the weights to infinity; this prior only just stops them.
_PRIOR_PRECISION = 1e-6
_WALK_STEPS = 200


class RewardSearch:
    """Weights are those of features scaled to range 1, until they are handed out."""

    def __init__(self, evidence: Evidence, features: Features) -> None:
        self._evidence, self._features, mdp = evidence, features, evidence.mdp
        self._counts = evidence.counts[evidence.states]
        self._available = mdp.available[evidence.states]
        count = features.count
        checks.fits_in_memory(
            f"The search among {count:,} features",
            32 * count * (count + mdp.available.size),
            "Give fewer features, or use roil.",
        )
        # Where episodes end, a feature's level matters as well as its range.
        spans = np.maximum(features.ranges(), magnitudes(features))
        # A feature that is 0 throughout gets no weight.
        self._spans = np.where(spans > 0, spans, np.inf)

    def candidates(self, columns: Columns, count: int, rng: np.random.Generator) -> Work[Array]:
        """(count, K) weights. `columns` plans among the policies that fit the demonstrations."""
        policy, journal = self._evidence.cloned, columns.journal
        fit = journal.recall(self._refit, columns, policy, np.zeros(len(self._spans)))
        best_policy, best = policy, {**fit, "loss": np.inf}
        for _ in range(_ROUNDS):
            yield
            previous, policy = policy, columns.policy(columns.plan(fit["weights"] / self._spans))
            if np.array_equal(previous, policy):
                break
            fit = journal.recall(self._refit, columns, policy, fit["weights"])
            if fit["loss"] < best["loss"]:
                best_policy, best = policy, fit
        drawn = journal.recall(self._draw, columns, best_policy, best["weights"], count, rng)
        return drawn["weights"] / self._spans

    def _refit(self, columns: Columns, policy: Array, weights: Array) -> Tree:
        """Multinomial logistic regression of the choices on ψ, by damped Newton steps."""
        successors = self._successors(columns, policy)
        loss, gradient, hessian = self._loss(successors, weights)
        for _ in range(_NEWTON_STEPS):
            step = np.linalg.solve(hessian, gradient)
            while step @ gradient > 1e-9:
                trial = self._loss(successors, weights - step)
                if trial[0] < loss:
                    break
                step /= 2
            else:
                break
            weights, (loss, gradient, hessian) = weights - step, trial
        return {"weights": weights, "loss": loss}

    def _loss(self, successors: Array, weights: Array) -> tuple[float, Array, Array]:
        """The negative log posterior, with its gradient and Hessian."""
        logs = log_softmax(np.where(self._available, successors @ weights, -np.inf), axis=1)
        chances, chosen = np.exp(logs), self._counts > 0
        centred = successors - np.einsum("na,nak->nk", chances, successors)[:, None]
        centred = centred.reshape(-1, len(weights))
        expected = (chances * self._counts.sum(axis=1, keepdims=True)).ravel()
        loss = _PRIOR_PRECISION / 2 * weights @ weights - self._counts[chosen] @ logs[chosen]
        gradient = _PRIOR_PRECISION * weights - self._counts.ravel() @ centred
        hessian = _PRIOR_PRECISION * np.eye(len(weights)) + (centred.T * expected) @ centred
        return float(loss), gradient, hessian

    def _successors(self, columns: Columns, policy: Array) -> Array:
        """(N, A, K) ψ in the demonstrated states, less that of the most frequent choice."""
        mdp, states = self._evidence.mdp, self._evidence.states
        features = self._features.to_pairs(self._features.dense() / self._spans)
        values = columns.oracle.systems(policy).solve(np.einsum("sa,sak->sk", policy, features))
        pairs = states[:, None] * mdp.n_actions + np.arange(mdp.n_actions)
        ahead = (mdp.transitions[pairs.ravel()] @ values).reshape(*pairs.shape, -1)
        successors = features[states] + mdp.discount * ahead
        usual = successors[np.arange(len(states)), self._counts.argmax(axis=1)]
        differences = (successors - usual[:, None]) * self._available[:, :, None]
        # A feature that no choice affects must not be fitted to its rounding errors.
        return np.where(np.abs(differences) > 1e-9 * np.abs(values).max(axis=0), differences, 0.0)

    def _draw(
        self, columns: Columns, policy: Array, weights: Array, count: int, rng: np.random.Generator
    ) -> Tree:
        successors = self._successors(columns, policy)
        walls = -successors.reshape(-1, len(weights))
        # Choices that the fit takes for mistakes do not bound the cone.
        walls = walls[walls @ weights > 0]
        curvatures, axes = np.linalg.eigh(self._loss(successors, weights)[2])
        shape = axes / np.sqrt(np.maximum(curvatures, _PRIOR_PRECISION))
        start = 0.5 * weights / (np.linalg.norm(weights) or 1.0)
        return {"weights": _hit_and_run(walls, np.tile(start, (count, 1)), shape, rng)}


def _hit_and_run(walls: Array, points: Array, shape: Array, rng: np.random.Generator) -> Array:
    """Spread `points` evenly over the part of the unit ball where `walls` @ point ≥ 0.

    Directions are drawn through `shape`, so that a narrow cone is crossed as fast as a wide one.
    """
    for _ in range(_WALK_STEPS):
        directions = rng.normal(size=points.shape) @ shape.T
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        middle = -np.einsum("nk,nk->n", points, directions)
        reach = np.sqrt(np.maximum(middle**2 + 1 - np.einsum("nk,nk->n", points, points), 0))
        # The reciprocal of the distance to each wall, signed by the side on which it lies.
        nearness = (directions @ walls.T) / np.maximum(points @ walls.T, 1e-100)
        low = np.maximum(middle - reach, -1 / nearness.max(axis=1, initial=1e-9))
        high = np.minimum(middle + reach, -1 / nearness.min(axis=1, initial=-1e-9))
        points = points + (low + rng.random(len(points)) * (high - low))[:, None] * directions
    return points
