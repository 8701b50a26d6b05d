"""Episodes drawn from a tabular model, all at once."""

import math

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, draw_rows
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.mdp import TabularMDP

_LONGEST_HORIZON = 1000


def default_horizon(mdp: TabularMDP) -> int:
    """The steps that hold 99% of the discounted weight."""
    if mdp.discount in (0, 1):
        return _LONGEST_HORIZON if mdp.discount else 1
    return min(math.ceil(math.log(0.01) / math.log(mdp.discount)), _LONGEST_HORIZON)


def draw_starts(mdp: TabularMDP, count: int, rng: np.random.Generator) -> Array:
    """An episode that starts in a terminal state has no steps, so those are left out."""
    start = mdp.start * ~mdp.terminal
    return rng.choice(mdp.n_states, size=count, p=start / start.sum())


def sample_episodes(
    mdp: TabularMDP, policy: Array, count: int, horizon: int, rng: np.random.Generator
) -> Demonstrations:
    """Follow `policy` (S, A) until a terminal state, or for `horizon` steps."""
    checks.fits_in_memory(
        f"{count:,} episodes of {horizon:,} steps", 80 * count * horizon, "Ask for fewer."
    )
    states, actions = np.full((2, horizon, count), -1)
    current, running = draw_starts(mdp, count, rng), np.arange(count)
    for time in range(horizon):
        here = states[time, running] = current[running]
        chosen = actions[time, running] = draw_rows(policy[here], rng)
        reached = current[running] = mdp.draw_next(here, chosen, rng)
        running = running[~mdp.terminal[reached]]
        if len(running) == 0:
            break
    taken = states.T >= 0
    return Demonstrations(
        observations=states.T[taken],
        actions=actions.T[taken],
        bounds=np.concatenate([[0], taken.sum(axis=1).cumsum()]),
        final_observations=current,
        has_final=np.ones(count, dtype=bool),
        terminated=mdp.terminal[current],
        state_labels=mdp.states.values,
        action_labels=mdp.actions.values,
    )
