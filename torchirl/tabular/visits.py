"""How often the demonstrations visit each state and action."""

from dataclasses import dataclass

import numpy as np

from torchirl.core.arrays import Array, row_sum
from torchirl.core.demonstrations import Demonstrations, Occupancy
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.tabular.endings import check_endings
from torchirl.tabular.sampling import default_horizon
from torchirl.tabular.steps import Steps

# An exact occupancy has no sample size, but a prior needs one to be weighed against.
EXACT_EPISODES = 10_000
# Steps that the discount weighs less than this are lost on an occupancy.
_NEGLIGIBLE_WEIGHT = 1e-6


@dataclass(frozen=True, eq=False)
class Visits:
    """Sums over all episodes, which is all that an objective needs.

    Attributes:
        counts: (S, A) how often each pair was chosen. With no actions recorded, a state's visits
            are spread evenly over its actions, here and in `discounted`.
        discounted: (S, A) the same, with step t of an episode counted γ^t times.
        start: (S,) where episodes began, less γ^T times where they stopped, terminal states too.
            From this signed measure the model covers just the steps that were recorded.
        steps: The single steps, or None for an exact occupancy.
    """

    counts: Array
    discounted: Array
    start: Array
    n_episodes: int
    has_actions: bool
    steps: Steps | None


def count_visits(mdp: TabularMDP, demos: Demonstrations | Occupancy) -> Visits:
    if isinstance(demos, Occupancy):
        return _exact_visits(mdp, demos.values)
    if not isinstance(demos, Demonstrations):
        raise InputError(
            f"demos must be Demonstrations or an Occupancy; got {type(demos).__name__}. "
            "Read files, frames and arrays with torchirl.load_demos."
        )
    steps = Steps(mdp, demos)
    has_actions = steps.actions is not None
    check_endings(steps)

    def total(weights: Array | None) -> Array:
        table = np.bincount(steps.pairs, weights, mdp.available.size).reshape(mdp.shape)
        return table.astype(float) if has_actions else row_sum(table)[:, None] * mdp.uniform_policy

    start = steps.starts.sum(axis=0)
    return Visits(total(None), total(steps.discounts), start, demos.n_episodes, has_actions, steps)


def in_pieces(mdp: TabularMDP, demos: Demonstrations) -> Demonstrations:
    """Episodes so long that the discount would hide most of them, cut into pieces that count."""
    is_long = mdp.discount ** (demos.lengths - 1) < _NEGLIGIBLE_WEIGHT
    if not is_long.any():
        return demos
    return demos.split(is_long[demos.episode_of_step] & (demos.times % default_horizon(mdp) == 0))


def _exact_visits(mdp: TabularMDP, occupancy: Array) -> Visits:
    if occupancy.shape not in (mdp.shape, (mdp.n_states,)):
        raise InputError(
            f"The occupancy must have shape {mdp.shape} or ({mdp.n_states},), "
            f"as the model does; got {occupancy.shape}."
        )
    has_actions = occupancy.ndim == 2
    table = occupancy if has_actions else occupancy[:, None] * mdp.uniform_policy
    arrivals = _arrivals(mdp, occupancy)
    table = table * ~mdp.terminal[:, None]
    for pair in np.flatnonzero((table > 0) & ~mdp.available):
        raise InputError(f"The occupancy visits {mdp.describe_pair(pair)}, which is unavailable.")
    if mdp.terminal.any():
        # Other dynamics may end episodes at another rate, but the starts are visited regardless.
        is_scaled = (row_sum(table) >= 0.999 * mdp.start * ~mdp.terminal).all()
        is_scaled &= not np.isclose(occupancy.sum(), 1)
        is_scaled |= np.allclose(row_sum(table), mdp.start)
    else:
        is_scaled = abs(table.sum() * (1 - mdp.discount) - 1) < 1e-3
    if not is_scaled:
        raise InputError(
            f"The occupancy sums to {table.sum():.6g}. Give discounted visits an episode, not "
            "shares: where nothing terminates they sum to 1/(1 − discount)."
        )
    table, start = EXACT_EPISODES * table, EXACT_EPISODES * (mdp.start - arrivals)
    return Visits(table, table, start, EXACT_EPISODES, has_actions, None)


def _arrivals(mdp: TabularMDP, occupancy: Array) -> Array:
    """(S,) the visits to terminal states: as given, or else those that the actions lead to."""
    given = occupancy.reshape(mdp.n_states, -1).sum(axis=1) * mdp.terminal
    if given.any() or not mdp.features.endings.any():
        return given
    if occupancy.ndim == 1:
        raise InputError(
            "The occupancy has no visits to the terminal states, whose features count on arrival. "
            "Add those visits, or give the occupancy by state and action."
        )
    return row_sum(mdp.with_arrivals(occupancy)) * mdp.terminal
