"""Rewards, visits and the policy, on tasks whose states are the cells of a grid."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from torchirl.core.arrays import Array, row_sum
from torchirl.core.mdp import TabularMDP
from torchirl.core.policy import TabularPolicy, TabularReward
from torchirl.core.trainer import Result
from torchirl.envs.tabular.task import TabularTask
from torchirl.experiment.pictures.sheet import Panel, colour_map
from torchirl.tabular.sampling import default_horizon, sample_episodes
from torchirl.tabular.visits import Visits, count_visits

_MOST_PIXELS = 100
_MOST_ARROWS = 20
_SAMPLED_STEPS = 200_000
_LONGEST_EPISODE = 500

Shape = tuple[int, int]


def grid_panels(task: TabularTask, result: Result, shown: Visits | None) -> Iterator[Panel]:
    assert task.grid is not None and isinstance(result.policy, TabularPolicy)
    mdp, policy = task.env, result.policy.probabilities
    recovered = result.reward.table if isinstance(result.reward, TabularReward) else None
    for title, table in {"True reward": task.reward, "Recovered reward": recovered}.items():
        if table is not None:
            by_state = block_means(row_sum(table * mdp.uniform_policy), task.grid)
            yield partial(colour_map, values=by_state, title=title)
    if shown is not None:
        yield partial(_visits, visits=shown, shape=task.grid, title="Demonstrated visits")
    yield partial(_policy, mdp=task.test_env, policy=policy, shape=task.grid)


def block_means(values: Array, shape: Shape) -> Array:
    """(S,) to an image, in which each pixel of a large grid is the mean of a block of cells."""
    image = values.reshape(shape)
    for axis, length in enumerate(shape):
        starts = np.arange(0, length, math.ceil(length / _MOST_PIXELS))
        sizes = np.expand_dims(np.diff(starts, append=length), 1 - axis)
        image = np.add.reduceat(image, starts, axis) / sizes
    return image


def mean_moves(mdp: TabularMDP, policy: Array, states: Array, shape: Shape) -> Array:
    """(2, N) the rows and columns by which the policy moves from each state, on average."""
    pairs = (states[:, None] * mdp.n_actions + np.arange(mdp.n_actions)).ravel()
    moves = mdp.transitions[pairs].tocoo()
    origins = moves.row // mdp.n_actions
    changes = np.subtract(np.divmod(moves.col, shape[1]), np.divmod(states[origins], shape[1]))
    # A move off one edge and on at the other is a short one.
    lengths = np.array(shape)[:, None]
    changes = changes - np.round(changes / lengths) * lengths
    chances = moves.data * policy.ravel()[pairs[moves.row]]
    return np.stack([np.bincount(origins, chances * change, len(states)) for change in changes])


def _visits(axes: Axes, visits: Visits, shape: Shape, title: str) -> None:
    image = block_means(row_sum(visits.discounted) / visits.n_episodes, shape)
    # A goal that holds the agent for good would leave every other cell white.
    most = np.quantile(image[image > 0], 0.98) if image.any() else 1.0
    extent = (-0.5, shape[1] - 0.5, shape[0] - 0.5, -0.5)
    colour_map(axes, image, title, "Blues", extent=extent, vmin=0, vmax=most)


def _policy(axes: Axes, mdp: TabularMDP, policy: Array, shape: Shape) -> None:
    # Sampling costs the same on any grid, where an exact occupancy would not.
    horizon = min(default_horizon(mdp), _LONGEST_EPISODE)
    rng = np.random.default_rng(0)
    episodes = sample_episodes(mdp, policy, _SAMPLED_STEPS // horizon, horizon, rng)
    _visits(axes, count_visits(mdp, episodes), shape, "Policy and its visits")

    stride = math.ceil(max(shape) / _MOST_ARROWS)
    rows, columns = np.mgrid[: shape[0] : stride, : shape[1] : stride].reshape(2, -1)
    down, right = mean_moves(mdp, policy, rows * shape[1] + columns, shape)
    scale = (np.hypot(down, right).max() or 1.0) / (0.8 * stride)
    arrows: Any = {"angles": "xy", "scale_units": "xy", "pivot": "middle", "color": "#e66100"}
    axes.quiver(columns, rows, right, down, scale=scale, width=0.008, **arrows)
