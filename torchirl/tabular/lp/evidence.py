"""What state-action labels say about the expert."""

from copy import copy
from functools import cached_property
from math import lgamma

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, Tree, normalise_rows, row_sum
from torchirl.core.demonstrations import Demonstrations, Occupancy
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.policy import TabularPolicy
from torchirl.tabular.lp.policy_set import PolicySet
from torchirl.tabular.steps import Steps
from torchirl.tabular.visits import count_visits

# Over the root of n, this is the largest standard error of a frequency from n visits.
_WIDEST_SLACK = 0.5
# Starts that are uniform give such odds against being so in at most one log in this many.
_DECISIVE_ODDS = 1e6


class Evidence:
    """Demonstrations with actions, in a tabular model. They need not form trajectories.

    With `on_policy`, `mdp` is the model in which to compare occupancies with the demonstrations'.
    """

    def __init__(
        self, mdp: TabularMDP, demos: Demonstrations | Occupancy, user: str, on_policy: bool = False
    ) -> None:
        if not isinstance(mdp, TabularMDP):
            raise InputError(
                f"{user} needs a tabular model, and this environment is not one. Use a "
                "TabularMDP, such as env=color_grid or env=tables; for a simulator, use gail or bc."
            )
        self.mdp, self._visits = mdp, count_visits(mdp, demos)
        if not self._visits.has_actions:
            raise InputError(
                f"{user} needs the expert's actions, and the demonstrations have only states. "
                "Record the actions, or use mce or robust_mce."
            )
        if on_policy and not mdp.is_start_given and isinstance(demos, Demonstrations):
            self.mdp = _starting_as(demos.sampled_from or demos, mdp)
        self.counts = self._visits.counts
        actions_seen = row_sum(self.counts > 0)
        self.states = np.flatnonzero(actions_seen)
        self.disagreements = int(np.count_nonzero(actions_seen > 1))

    @cached_property
    def cloned(self) -> Array:
        """(S, A) the demonstrated frequencies where there are any, and elsewhere uniform."""
        policy = self.mdp.uniform_policy.copy()
        policy[self.states] = normalise_rows(self.counts[self.states])
        return policy

    @cached_property
    def occupancy(self) -> Array:
        """(S, A) û, scaled so that as much flows out of the model as starts in it.

        Where nothing terminates, that makes its sum 1/(1−γ).
        """
        mdp, counts = self.mdp, self._visits.discounted
        ending = mdp.expected_next(mdp.terminal.astype(float))
        outflow = np.vdot(counts, 1 - mdp.discount + mdp.discount * ending)
        if outflow == 0:
            raise InputError(
                "At discount 1 the expert's occupancy cannot be estimated, since no demonstrated "
                "step can end an episode. Give whole episodes, or use a discount below 1."
            )
        return counts * (mdp.start @ ~mdp.terminal / outflow)

    @cached_property
    def disagreement_rate(self) -> float:
        """How often two labels of one state differ, as a mean over the states with several.

        It is 0 for an exact occupancy, whose frequencies need no bands.
        """
        if self._visits.steps is None or not self.disagreements:
            return 0.0
        visits = row_sum(self.counts[self.states])
        several = visits > 1
        return float(np.mean(self._impurities[several] * visits[several] / (visits[several] - 1)))

    def consistent(self, slack: float | None = None) -> PolicySet:
        """The policies of Υ, which stray from the frequencies of n visits by at most slack/√n.

        By default, demonstrations that never disagree are taken for a deterministic expert's.
        """
        states, available = self.states, self.mdp.available
        if slack is None and not self.disagreements:
            return PolicySet.taking(self.cloned > 0)
        slacks = self._default_slacks() if slack is None else checks.number("slack", slack, 0)
        width = (slacks / np.sqrt(row_sum(self.counts[states])))[:, None]
        least = np.maximum(self.cloned[states] - width, 0)
        most = np.minimum(self.cloned[states] + width, available[states])
        return PolicySet(available, states, least, most)

    def policy(self, occupancy: Array | None = None) -> TabularPolicy:
        """The policy with this occupancy. In states that it never visits, the cloned one."""
        probabilities = self.cloned.copy()
        if occupancy is not None:
            visits = row_sum(occupancy)
            visited = visits > 1e-15 * visits.max()
            probabilities[visited] = normalise_rows(occupancy[visited])
        return TabularPolicy(probabilities, self.mdp.states, self.mdp.actions)

    def details(self) -> Tree:
        counts = {"demonstrated_states": len(self.states), "disagreeing_states": self.disagreements}
        return counts | self.mdp.details()

    @cached_property
    def _impurities(self) -> Array:
        """For each demonstrated state, the sum of p(1 − p) over its actions' frequencies."""
        return 1 - row_sum(self.cloned[self.states] ** 2)

    def _default_slacks(self) -> Array:
        """A standard error where labels disagree, and at least the rate at which they do overall.

        That rate is the chance that the expert departs from the label of a state seen once.
        """
        if not self.disagreement_rate:
            return np.zeros(len(self.states))
        return np.sqrt(self._impurities / 2).clip(self.disagreement_rate).clip(max=_WIDEST_SLACK)


def _starting_as(demos: Demonstrations, mdp: TabularMDP) -> TabularMDP:
    """The model with the episodes' own starts, if those refute the uniform one that it assumed."""
    if (demos.lengths == 1).all():
        return mdp  # Scattered labels do not show where episodes start.
    firsts = Steps(mdp, demos).states[demos.bounds[:-1]]
    counts, size = np.bincount(firsts, minlength=mdp.n_states), np.count_nonzero(mdp.start)
    # The odds of an unknown distribution, with Jeffreys' prior, against the uniform one.
    log_odds = sum(lgamma(count + 0.5) - lgamma(0.5) for count in counts[counts > 0])
    log_odds += len(firsts) * np.log(size) - lgamma(size / 2 + len(firsts)) + lgamma(size / 2)
    if log_odds < np.log(_DECISIVE_ODDS):
        return mdp
    model = copy(mdp)
    model.start = counts / len(firsts)
    return model
