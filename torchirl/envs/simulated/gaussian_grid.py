"""Cross a square around a costly peak."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.policy import Policy
from torchirl.envs.simulated.base import Simulator, symmetric_box
from torchirl.envs.simulated.experts import ActionTable
from torchirl.envs.simulated.planning import Grid, action_values

MAX_ACTION = 0.5
SLIP_LENGTH = 0.1
GOAL_EDGE = 0.95


@dataclass
class GaussianGrid(Simulator):
    """From (−1, 1) to the corner at (1, −1). A step is paid by where it lands.

    With probability `noise`, a step slips towards the peak in the middle, whatever the action.
    """

    noise: float = 0.0
    time_limit: int = 100

    observation_space = symmetric_box(1, 1)
    action_space = symmetric_box(MAX_ACTION, MAX_ACTION)

    # Its one setting is a chance, which no single step can be replayed under.
    can_replay = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("noise", self.noise, 0, 1)

    def draw_starts(self, count: int, rng: np.random.Generator) -> Array:
        return np.tile((-1.0, 1.0), (count, 1))

    def advance(
        self, states: Array, actions: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        moves = actions.clip(-MAX_ACTION, MAX_ACTION) / 10
        if self.noise:
            slipped = rng.random((len(states), 1)) < self.noise
            # The very middle has no direction to slip in.
            radius = np.maximum(np.hypot(states[:, :1], states[:, 1:]), 1e-12)
            moves = np.where(slipped, -SLIP_LENGTH / radius * states, moves)
        states = (states + moves).clip(-1, 1)
        x, y = states.T
        arrived = self.ends_at(states)
        peak = 80 * np.exp(-8 * (x**2 + y**2))
        return states, 10.0 * arrived - (x - 1) ** 2 - (y + 1) ** 2 - peak, arrived

    def ends_at(self, observations: Array) -> Array:
        return (observations[:, 0] >= GOAL_EDGE) & (observations[:, 1] <= -GOAL_EDGE)

    def make_expert(self) -> Policy:
        # Every move leads from a node to a node, so only the slips are interpolated.
        grid = Grid(low=(-1, -1), high=(1, 1), size=81)
        moves = np.array(list(product((MAX_ACTION, 0, -MAX_ACTION), repeat=2)))
        outcomes = [(1 - self.noise, GaussianGrid(noise=0)), (self.noise, GaussianGrid(noise=1))]
        values = action_values(outcomes, grid, moves, horizon=80)
        # Both ways round are equally good. Rounding makes them tie, so one is always taken.
        return ActionTable(grid, moves[values.round(3).argmax(axis=1)])
