"""Choosing α from the demonstrations alone.

A search names a first α. After each step of the fit it may name another, which starts a new fit
or, if that α has been fitted before, ends the search there.
"""

from bisect import bisect_left

import numpy as np

from torchirl.core.arrays import Tree, row_max, row_sum
from torchirl.core.trainer import Status
from torchirl.tabular.fit import Fit
from torchirl.tabular.problem import Point
from torchirl.tabular.rewards import LinearReward
from torchirl.tabular.steps import Steps
from torchirl.tabular.visits import Visits

# The gain in log-likelihood, in nats, that counts as evidence of a mismatch.
_EVIDENCE = 4.0


class AlphaSearch:
    """Stays at `first`."""

    def __init__(self, first: float) -> None:
        self.first = first
        self.memory: Tree = {}

    def revise(self, fit: Fit) -> float | None:
        return None


class FromSlips(AlphaSearch):
    """With actions: the opponent moves half as often as the expert slipped.

    A random slip does about half the harm of the worst move. Where the fitted values show that
    these slips did much more or much less, the harm itself sets α.
    """

    def __init__(self, visits: Visits) -> None:
        noise = 0.0 if visits.steps is None else excess_noise(visits.steps)
        super().__init__(1 - noise / 2)
        self._visits = visits
        # An exact occupancy shows no single moves, so there only the harm can tell.
        self.memory = {"retreated": noise == 0, "checked": noise == 0 and visits.steps is not None}

    def revise(self, fit: Fit) -> float | None:
        share = 1 - fit.alpha
        if fit.unreachable and not self.memory["retreated"] and _has_named_weights(fit):
            # Half is about the most that a reward can match. Just below it, weights mean more.
            self.memory = {**self.memory, "retreated": True}
            return round(1 - 0.8 * share, 4)
        if fit.status is Status.RUNNING or self.memory["checked"]:
            return None
        self.memory = {"retreated": True, "checked": True}
        if share > 0 and fit.point.problem.planner.mdp.features.one_per_state:
            # Values with a parameter for each state absorb the slips, and so hide their harm.
            return None
        harmful = round(harmful_share(fit.point, self._visits), 3)
        return None if share / 3 <= harmful <= 1.5 * share else 1 - harmful


class FromMoves(AlphaSearch):
    """With states alone: lower α for as long as the game explains the moves clearly better."""

    _SHARES = (0.0, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3)

    def __init__(self, steps: Steps) -> None:
        super().__init__(1.0)
        self._steps = steps
        self._possible = steps.chance_of_moves(steps.mdp.uniform_policy) > 0
        self.memory = {"scores": []}

    def revise(self, fit: Fit) -> float | None:
        scores = self.memory["scores"]
        if scores and fit.unreachable:
            return 1 - self._SHARES[len(scores) - 1]
        if fit.status is Status.RUNNING:
            return None
        chances = self._steps.chance_of_moves(fit.point.plan.mix)[self._possible]
        score = float(self._steps.moves.data[self._possible] @ np.log(chances + 1e-12))
        if scores and score < scores[-1] + _EVIDENCE:
            return 1 - self._SHARES[len(scores) - 1]
        self.memory = {"scores": [*scores, score]}
        if fit.unreachable or len(scores) + 1 == len(self._SHARES):
            return None
        return 1 - self._SHARES[len(scores) + 1]


def automatic_search(visits: Visits) -> AlphaSearch:
    if visits.has_actions:
        return FromSlips(visits)
    return AlphaSearch(1.0) if visits.steps is None else FromMoves(visits.steps)


def _has_named_weights(fit: Fit) -> bool:
    family = fit.point.problem.family
    return isinstance(family, LinearReward) and not family.features.one_per_state


def excess_noise(steps: Steps) -> float:
    """The likeliest ε, if the expert moved as by a uniformly random action with probability ε.

    It is 0 unless the evidence is clear. A move that no action explains counts as a slip.
    """
    counts, intended = steps.moves.data, steps.chance_of_moves()
    slipped = steps.chance_of_moves(steps.mdp.uniform_policy)
    excess = np.where(slipped > 0, slipped, 1.0) - intended

    def is_past_peak(thousandths: int) -> bool:
        return counts @ (excess / (intended + (thousandths + 0.5) / 1000 * excess)) <= 0

    noise = bisect_left(range(1000), True, key=is_past_peak) / 1000
    gain = counts @ (np.log(intended + noise * excess + 1e-300) - np.log(intended + 1e-300))
    return noise if gain > _EVIDENCE else 0.0


def harmful_share(point: Point, visits: Visits) -> float:
    """The 1 − α at which the opponent would cost as much value as the expert's slips did."""
    mdp, value = point.problem.planner.mdp, point.plan.value
    ahead = mdp.discount * mdp.expected_next(value)
    expected = np.vdot(visits.discounted, ahead)
    state_visits = row_sum(visits.discounted)
    reached = (state_visits - visits.start) @ value
    worst = -row_max(np.where(mdp.available | mdp.terminal[:, None], -ahead, -np.inf))
    most_harm = expected - state_visits @ worst
    return (
        float(np.clip((expected - reached) / most_harm, 0, 0.5)) if most_harm > point.noise else 0.0
    )
