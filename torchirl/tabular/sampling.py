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
    return _episodes(mdp, states.T[taken], actions.T[taken], taken.sum(axis=1).cumsum(), current)


def sample_steps(
    mdp: TabularMDP, policy: Array, steps: int, walkers: int, rng: np.random.Generator
) -> Demonstrations:
    """Exactly `steps` steps, shared evenly among walkers. One that terminates starts again."""
    checks.fits_in_memory(f"{steps:,} samples", 120 * steps, "Ask for fewer.")
    lengths = steps // walkers + (np.arange(walkers) < steps % walkers)
    starts = draw_starts(mdp, lengths[0] * walkers, rng).reshape(-1, walkers)
    states, actions, reached = np.empty((3, *starts.shape), dtype=int)
    for time, fresh in enumerate(starts):
        last = reached[time - 1] if time else fresh
        states[time] = np.where(mdp.terminal[last], fresh, last)
        actions[time] = draw_rows(policy[states[time]], rng)
        reached[time] = mdp.draw_next(states[time], actions[time], rng)
    taken = np.arange(lengths[0]) < lengths[:, None]
    reached = reached.T[taken]
    ends = np.union1d(np.flatnonzero(mdp.terminal[reached]) + 1, lengths.cumsum())
    return _episodes(mdp, states.T[taken], actions.T[taken], ends, reached[ends - 1])


def draw_from_l1_ball(count: int, dimension: int, rng: np.random.Generator) -> Array:
    """(count, dimension) points, uniform in the ball."""
    sizes = rng.dirichlet(np.ones(dimension + 1), count)[:, :dimension]
    return sizes * rng.choice([-1, 1], sizes.shape)


def _episodes(
    mdp: TabularMDP, states: Array, actions: Array, ends: Array, finals: Array
) -> Demonstrations:
    return Demonstrations(
        observations=states,
        actions=actions,
        bounds=np.concatenate([[0], ends]),
        final_observations=finals,
        has_final=np.ones(len(finals), dtype=bool),
        terminated=mdp.terminal[finals],
        state_labels=mdp.states.values,
        action_labels=mdp.actions.values,
    )
