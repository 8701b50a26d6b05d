"""A tabular model as a simulator."""

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.env import ArrayEnv
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.spaces import Discrete
from torchirl.tabular.sampling import default_horizon, draw_starts

# Networks read states one-hot, so their cost grows with the model.
MOST_STATES = 5000


class SteppedModel(ArrayEnv):
    """Observations and actions are positions, not labels. `reward` (S, A) defaults to unknown."""

    def __init__(self, mdp: TabularMDP, reward: Array | None = None) -> None:
        if mdp.n_states > MOST_STATES:
            raise InputError(
                f"Sampled methods take tabular models of up to {MOST_STATES:,} states; this one "
                f"has {mdp.n_states:,}. Use algo=mce or algo=roil, which plan exactly."
            )
        self.mdp = mdp
        self._reward = np.full(mdp.shape, np.nan) if reward is None else reward
        self._on_arrival = mdp.discount * mdp.terminal_values(self._reward)
        self.observation_space = Discrete(np.array(mdp.n_states), np.array(0))
        self.action_space = Discrete(np.array(mdp.n_actions), np.array(0))
        self.time_limit = default_horizon(mdp)

    def draw_starts(self, count: int, rng: np.random.Generator) -> Array:
        return draw_starts(self.mdp, count, rng)

    def advance(
        self, states: Array, actions: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        if not self.mdp.available[states, actions].all():
            raise InputError("An action is unavailable in its state. See the model's `available`.")
        reached = self.mdp.draw_next(states, actions, rng)
        return (
            reached,
            self._reward[states, actions] + self._on_arrival[reached],
            self.ends_at(reached),
        )

    def ends_at(self, observations: Array) -> Array:
        return self.mdp.terminal[observations]
