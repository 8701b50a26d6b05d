"""The grid world of Doko et al. (2024)."""

import numpy as np

from torchirl.core import checks
from torchirl.core.mdp import TabularMDP
from torchirl.core.seeds import random_stream
from torchirl.envs.tabular.moves import compass_targets, slipping_moves
from torchirl.envs.tabular.task import TabularTask
from torchirl.envs.task import Overrides, three_dynamics
from torchirl.tabular.sampling import draw_from_l1_ball


def color_grid(
    size: int = 40,
    colors: int = 4,
    noise: float = 0.8,
    discount: float = 0.8,
    expert: Overrides = None,
    test: Overrides = None,
    seed: int = 0,
) -> TabularTask:
    """A grid of random colours, each with a random reward. The expert is optimal.

    At the default noise a move goes as meant with probability 0.4, and each other way with 0.2.
    """
    targets, rng = compass_targets(size), random_stream(seed, "color_grid")
    colors = checks.integer("colors", colors, 2, len(targets))
    checks.fits_in_memory(f"{colors:,} colours", 24 * colors * len(targets), "Use fewer.")
    features = np.eye(colors)[rng.integers(colors, size=len(targets))]
    names = [f"color_{color}" for color in range(colors)]

    def build(noise: float) -> TabularMDP:
        transitions = slipping_moves(targets, noise)
        return TabularMDP(transitions, discount, features=features, feature_names=names)

    models = three_dynamics(build, {"noise": noise}, expert, test)
    reward = models[0].features.reward(draw_from_l1_ball(1, colors, rng)[0])
    return TabularTask(*models, reward, expert_temperature=0.0, grid=(int(size), int(size)))
