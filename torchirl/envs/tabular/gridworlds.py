"""The grids of Viano et al. (2021): walk to cell 0, on slippery ground."""

from collections.abc import Sequence

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.mdp import TabularMDP
from torchirl.core.seeds import random_stream
from torchirl.envs.tabular.moves import compass_targets, grid_cells, slipping_moves
from torchirl.envs.tabular.task import TabularTask
from torchirl.envs.task import Overrides, three_dynamics

_OBJECT_RANGE = 10


def gridworld(
    layout: str = "lake",
    size: int = 10,
    goal: int = 0,
    noise: float = 0.0,
    discount: float = 0.99,
    expert: Overrides = None,
    test: Overrides = None,
) -> TabularTask:
    """A walk to `goal` past hazards, laid out as "lake", "cross", "corridor" or "plain".

    Steps cost 1 and hazards 100. Each state is its own feature.
    """
    rows, columns = grid_cells(size)
    interior = _interior(rows, columns, size)
    middle = [size // 2 - 1, size // 2]
    hazards = {
        "lake": interior,
        "cross": interior & (np.isin(rows, middle) | np.isin(columns, middle)),
        "corridor": np.isin(rows, [0, 2, size - 3, size - 1])
        & (columns >= 2)
        & (columns <= size - 3),
        "plain": np.zeros(len(rows), dtype=bool),
    }
    reward = np.where(hazards[checks.choice("layout", layout, hazards)], -100.0, -1.0)
    goal = checks.integer("goal", goal, 0, len(rows) - 1)
    reward[goal] = 0.0
    return _walk_to_goal(reward, goal, noise, discount, expert, test)


def two_danger(
    size: int = 10,
    noise: float = 0.0,
    discount: float = 0.99,
    expert: Overrides = None,
    test: Overrides = None,
) -> TabularTask:
    """A walk to the corner of a grid, whose interior has a mild danger and a grave one.

    Three features, with weights (−1, −5, −1), mark the interior's halves, and all but the goal.
    """
    rows, columns = grid_cells(size)
    interior = _interior(rows, columns, size)
    flags = [interior & (rows > columns), interior & (rows <= columns), rows + columns > 0]
    features = np.stack(flags, axis=1).astype(float)
    names = ["lower_interior", "upper_interior", "not_goal"]
    reward = features @ [-1.0, -5.0, -1.0]
    return _walk_to_goal(reward, 0, noise, discount, expert, test, features, names)


def objectworld(
    size: int = 10,
    noise: float = 0.0,
    discount: float = 0.9,
    expert: Overrides = None,
    test: Overrides = None,
    seed: int = 0,
) -> TabularTask:
    """A grid whose reward is not linear in the features: nearness to objects of two colours.

    The expert's noise is 0.2 unless `expert` is given.
    """
    from scipy.ndimage import distance_transform_edt

    n_cells, rng = len(grid_cells(size)[0]), random_stream(seed, "objectworld")
    objects = rng.choice(n_cells, max(2, round(0.06 * n_cells)), replace=False)
    distances = {}
    for part in ("inner", "outer"):
        colours = rng.permutation(np.r_[0, 1, rng.integers(2, size=len(objects) - 2)])
        for colour in (0, 1):
            empty = ~np.isin(np.arange(n_cells), objects[colours == colour])
            distances[f"{part}_{colour}"] = distance_transform_edt(
                empty.reshape(int(size), -1)
            ).ravel()

    flags = {
        f"{kind}_within_{reach}": distance <= reach
        for kind, distance in distances.items()
        for reach in range(_OBJECT_RANGE)
    }
    flags["goal"] = np.arange(n_cells) == 0
    reward = np.where(flags["outer_0_within_2"], np.where(flags["outer_1_within_1"], 0, -2), -1.0)
    reward[0] = 0.0
    features = np.stack(list(flags.values()), axis=1).astype(float)
    expert = {"noise": 0.2} if expert is None else expert
    task = _walk_to_goal(reward, 0, noise, discount, expert, test, features, list(flags))
    task.expert_temperature = 1 / 3
    return task


def _interior(rows: Array, columns: Array, size: int) -> Array:
    return (np.minimum(rows, columns) > 0) & (np.maximum(rows, columns) < size - 1)


def _walk_to_goal(
    reward: Array,
    goal: int,
    noise: float,
    discount: float,
    expert: Overrides,
    test: Overrides,
    features: Array | None = None,
    names: Sequence[str] | None = None,
) -> TabularTask:
    size = round(len(reward) ** 0.5)
    targets = compass_targets(size)
    available = targets != np.arange(len(targets))[:, None]
    targets[goal] = goal

    def build(noise: float) -> TabularMDP:
        transitions = slipping_moves(targets, noise, available)
        return TabularMDP(transitions, discount, features=features, feature_names=names)

    models = three_dynamics(build, {"noise": noise}, expert, test)
    return TabularTask(*models, np.broadcast_to(reward[:, None], targets.shape), grid=(size, size))
