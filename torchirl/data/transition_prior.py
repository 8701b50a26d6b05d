"""The prior on the outcome of each state-action pair, fitted to the log one action at a time.

A pair gets a few pseudo-moves. They stay in the state as far as the action's real moves preserve
the features, and otherwise go where the action leads from any state. So wear stays, a repair
resets, and a move in a random model goes anywhere.
"""

import numpy as np
from scipy import sparse

from torchirl.core.arrays import Array, row_sum

# So many states stand for where an action leads, which keeps the model sparse.
_DESTINATIONS = 16
# An action was not on offer, if even at its lowest rate it would go untried this rarely.
_OVERSIGHT = 1e-3


def posterior(
    moves: sparse.csr_array, choices: Array, available: Array, features: Array | None, shun: bool
) -> sparse.csr_array:
    """(S·A, S) the counts `moves` with the prior's added. `features` is (S, K), or one a state.

    With `shun`, a pair gets no moves if it was never tried although, at its action's usual rate,
    it probably would have been. Only a guess could explain that, and the guess would bend the
    reward. An action that leads to the same states from anywhere needs no guess, and is left out
    only where it cannot have been on offer.
    """
    n_states, n_actions = choices.shape
    visits, rows, columns, weights = row_sum(choices), [], [], []
    off_the_menu = _off_the_menu(choices)
    for action in range(n_actions):
        counts = moves[action::n_actions]
        tries = counts.sum(axis=1)
        outcomes = sparse.diags_array(1 / np.maximum(tries, 1)) @ counts
        repeatability = _repeatability(counts, tries)
        # This is the Dirichlet weight at which two tries of a pair agree that often.
        strength = np.where(tries > 0, min(1 / repeatability - 1, 1.0), 1.0) * available[:, action]
        is_reset = _agreement_across_states(outcomes) >= repeatability / 2
        if shun and (is_reset or np.count_nonzero(tries) < 2):
            strength[off_the_menu[:, action]] = 0
        if shun and not is_reset:
            rate = choices[:, action].sum() / choices.sum()
            strength[(choices[:, action] == 0) & ((1 - rate) ** visits < 1 / 2)] = 0

        states = np.flatnonzero(strength)
        usual, shares = _usual_destinations(outcomes.sum(axis=0) if tries.any() else visits, visits)
        staying = _persistence(outcomes, tries > 0, features)
        rows.append((states * n_actions + action).repeat(1 + len(usual)))
        columns.append(np.c_[states, np.tile(usual, (len(states), 1))].ravel())
        weights.append(np.outer(strength[states], np.r_[staying, (1 - staying) * shares]).ravel())
    entries = np.concatenate(weights), (np.concatenate(rows), np.concatenate(columns))
    total = moves + sparse.csr_array(entries, shape=(n_states * n_actions, n_states))
    total.eliminate_zeros()
    return total


def _off_the_menu(choices: Array) -> Array:
    """(S, A) the untried pairs that show that states offer different actions, as junctions do.

    Where those outnumber the tried pairs, a state that is seldom seen offers few actions too.
    """
    visits, is_tried = row_sum(choices)[:, None], choices > 0
    if choices.shape[1] <= 2:
        return np.zeros_like(is_tried)  # A firm preference for one of two looks just the same.
    rates = np.min(choices / (visits + 1), axis=0, where=is_tried, initial=1) * is_tried.any(axis=0)
    is_absent = ~is_tried & ((1 - rates) ** visits < _OVERSIGHT)
    return ~is_tried & (visits > 0) if is_absent.sum() > is_tried.sum() else is_absent


def _repeatability(counts: sparse.csr_array, tries: Array) -> float:
    """How often two tries of one pair have the same outcome; a half if none was tried twice."""
    twice = tries > 1
    agreeing = counts.power(2).sum(axis=1) - tries
    rates = agreeing[twice] / (tries * (tries - 1))[twice]
    return max(float(rates.mean()), 1e-3) if twice.any() else 0.5


def _agreement_across_states(outcomes: sparse.csr_array) -> float:
    """How often two tries of one action, in different states, have the same outcome."""
    arrivals = outcomes.sum(axis=0)
    origins = round(arrivals.sum())
    agreeing = arrivals @ arrivals - outcomes.data @ outcomes.data
    return float(agreeing / max(origins * (origins - 1), 1))


def _usual_destinations(arrivals: Array, visits: Array) -> tuple[Array, Array]:
    """A few states and their shares: all, or else a sample spread from rare states to common."""
    states = np.flatnonzero(arrivals)
    if len(states) <= _DESTINATIONS:
        return states, arrivals[states] / arrivals.sum()
    states = states[np.argsort(visits[states], kind="stable")]
    quantiles = (np.arange(_DESTINATIONS) + 0.5) / _DESTINATIONS * arrivals.sum()
    sample = states[arrivals[states].cumsum().searchsorted(quantiles)]
    return sample, np.full(_DESTINATIONS, 1 / _DESTINATIONS)


def _persistence(outcomes: sparse.csr_array, is_tried: Array, features: Array | None) -> float:
    """From 0 to 1: the slope of the standardised features after a move on those before it."""
    if not is_tried.any():
        return 0.0
    if features is None:
        return float(outcomes.diagonal()[is_tried].mean())
    before, after = features[is_tried], (outcomes @ features)[is_tried]
    varies = np.ptp(before, axis=0) > 0
    if not varies.any():
        return 0.0
    before, after = (x[:, varies] - x[:, varies].mean(axis=0) for x in (before, after))
    return float(np.clip(np.mean((before * after).sum(axis=0) / (before**2).sum(axis=0)), 0, 1))
