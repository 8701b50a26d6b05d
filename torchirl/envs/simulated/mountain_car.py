"""Rock an underpowered car out of a valley (Moore 1990)."""

from dataclasses import dataclass

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.policy import Policy
from torchirl.envs.simulated.base import Simulator, box, choices, columns
from torchirl.envs.simulated.experts import GreedyChoice
from torchirl.envs.simulated.planning import Grid, action_values

WALL, GOAL, END = -1.2, 0.5, 0.6
MAX_SPEED = 0.07


@dataclass
class MountainCar(Simulator):
    """Gymnasium's MountainCar-v0. A state is the position and the velocity."""

    force: float = 0.001
    gravity: float = 0.0025
    time_limit: int = 200

    observation_space = box((WALL, -MAX_SPEED), (END, MAX_SPEED))
    action_space = choices(3)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("force", self.force)
        checks.number("gravity", self.gravity, 0)

    def draw_starts(self, count: int, rng: np.random.Generator) -> Array:
        return columns(rng.uniform(-0.6, -0.4, count), np.zeros(count))

    def advance(
        self, states: Array, actions: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        position, velocity = states.T
        push = self.force * (actions - 1.0) - self.gravity * np.cos(3 * position)
        velocity = (velocity + push).clip(-MAX_SPEED, MAX_SPEED)
        position = (position + velocity).clip(WALL, END)
        velocity[(position == WALL) & (velocity < 0)] = 0
        states = columns(position, velocity)
        return states, np.full(len(states), -1.0), self.ends_at(states)

    def ends_at(self, observations: Array) -> Array:
        return (observations[:, 0] >= GOAL) & (observations[:, 1] >= 0)

    def make_expert(self) -> Policy:
        grid = Grid(low=(WALL, -MAX_SPEED), high=(END, MAX_SPEED), size=151)
        # The quickest way out never coasts.
        pushes = np.array([0, 2])
        return GreedyChoice(grid, action_values([(1.0, self)], grid, pushes, horizon=250), pushes)
