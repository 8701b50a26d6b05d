"""The driving simulator of Doko et al. (2024)."""

import numpy as np

from torchirl.core import checks
from torchirl.core.mdp import TabularMDP
from torchirl.core.seeds import random_stream
from torchirl.envs.tabular.moves import grid_cells, slipping_moves
from torchirl.envs.tabular.task import TabularTask
from torchirl.envs.task import Overrides, three_dynamics

_STEERING = {"straight": 0, "left": -1, "right": 1}
_WEIGHTS = {"row": 0.1, "column": 0.1, "obstacle": 0.5, "off_road": 0.3}


def driving(
    size: int = 40,
    noise: float = 0.3,
    discount: float = 0.99,
    expert: Overrides = None,
    test: Overrides = None,
    seed: int = 0,
) -> TabularTask:
    """The car goes up a row each step, round and round, past obstacles. The expert is optimal.

    At the default noise, steering succeeds with probability 0.8, and each other outcome has 0.1.
    """
    size = checks.integer("size", size, 4)
    rows, columns = grid_cells(size)
    next_columns = np.clip(columns[:, None] + list(_STEERING.values()), 0, size - 1)
    targets = (rows[:, None] - 1) % size * size + next_columns
    on_road, at_bottom = (columns > 0) & (columns < size - 1), rows == size - 1
    start = (on_road & at_bottom) / (size - 2)
    obstacles, rng = np.zeros(len(rows)), random_stream(seed, "driving")
    obstacles[rng.choice(np.flatnonzero(on_road & ~at_bottom), size, replace=False)] = -1000
    features = np.stack([rows, columns, obstacles, np.where(on_road, 0, -100)], axis=1)

    def build(noise: float) -> TabularMDP:
        return TabularMDP(
            slipping_moves(targets, noise),
            discount,
            features=features,
            start=start,
            actions=list(_STEERING),
            feature_names=list(_WEIGHTS),
        )

    models = three_dynamics(build, {"noise": noise}, expert, test)
    reward = models[0].features.reward(np.array(list(_WEIGHTS.values())))
    return TabularTask(*models, reward, expert_temperature=0.0, grid=(size, size))
