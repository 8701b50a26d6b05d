"""A model with no geometry to exploit."""

import numpy as np
from scipy import sparse

from torchirl.core import checks
from torchirl.core.mdp import TabularMDP
from torchirl.core.seeds import random_stream
from torchirl.envs.tabular.task import TabularTask
from torchirl.envs.task import Overrides, three_dynamics


def random_mdp(
    size: int = 200,
    actions: int = 4,
    successors: int = 3,
    features: int = 8,
    noise: float = 0.0,
    discount: float = 0.95,
    expert_temperature: float = 1.0,
    expert: Overrides = None,
    test: Overrides = None,
    seed: int = 0,
) -> TabularTask:
    """Random successors and normal state features, with a linear reward of standard deviation 3.

    With probability `noise`, an action drawn uniformly is taken in place of the chosen one.
    """
    size, actions = checks.integer("size", size), checks.integer("actions", actions)
    successors = checks.integer("successors", successors)
    features = checks.integer("features", features)
    checks.fits_in_memory(
        f"A random model of {size:,} states",
        size * (100 * actions * successors + 32 * features),
        "Use a smaller size.",
    )
    rng, n_pairs = random_stream(seed, "random_mdp"), size * actions
    chances = rng.dirichlet(np.ones(successors), n_pairs).ravel()
    targets = rng.integers(size, size=len(chances), dtype=np.int32)
    starts = np.arange(0, len(chances) + 1, successors, dtype=np.int32)
    intended = sparse.csr_array((chances, targets, starts), (n_pairs, size))
    values, weights = rng.normal(size=(size, features)), rng.normal(size=features)

    def build(noise: float) -> TabularMDP:
        transitions = intended
        if checks.number("noise", noise, 0, 1) > 0:
            swap = (1 - noise) * np.eye(actions) + noise / actions
            transitions = sparse.kron(sparse.eye_array(size), swap, format="csr") @ intended
        return TabularMDP(transitions, discount, features=values)

    models = three_dynamics(build, {"noise": noise}, expert, test)
    reward = models[0].features.reward(3 * weights / np.linalg.norm(weights))
    return TabularTask(*models, reward, checks.number("expert_temperature", expert_temperature, 0))
