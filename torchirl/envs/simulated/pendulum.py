"""Swing a rod upright with a motor too weak to lift it."""

from dataclasses import dataclass

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, normalise_rows
from torchirl.core.policy import Policy
from torchirl.envs.simulated.base import Simulator, columns, symmetric_box, wrap_angle
from torchirl.envs.simulated.experts import ActionTable
from torchirl.envs.simulated.planning import Grid, action_values

SECONDS_A_STEP = 0.05
MAX_SPIN = 8.0
MAX_TORQUE = 2.0
BLEND_TEMPERATURE = 0.03


@dataclass
class Pendulum(Simulator):
    """Gymnasium's Pendulum-v1. A state is the angle from upright, and its rate."""

    mass: float = 1.0
    length: float = 1.0
    gravity: float = 10.0
    time_limit: int = 200

    observation_space = symmetric_box(1, 1, MAX_SPIN)
    action_space = symmetric_box(MAX_TORQUE)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("mass", self.mass)
        checks.positive("length", self.length)
        checks.number("gravity", self.gravity, 0)

    def draw_starts(self, count: int, rng: np.random.Generator) -> Array:
        return rng.uniform((-np.pi, -1), (np.pi, 1), (count, 2))

    def advance(
        self, states: Array, actions: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        angle, spin = states.T
        torque = actions[:, 0].clip(-MAX_TORQUE, MAX_TORQUE)
        rewards = -0.1 * spin**2 - angle**2 - 0.001 * torque**2
        inertia = self.mass * self.length**2 / 3
        turning = 1.5 * self.gravity / self.length * np.sin(angle) + torque / inertia
        spin = (spin + SECONDS_A_STEP * turning).clip(-MAX_SPIN, MAX_SPIN)
        angle = wrap_angle(angle + SECONDS_A_STEP * spin)
        return columns(angle, spin), rewards, np.zeros(len(states), dtype=bool)

    def observe(self, states: Array) -> Array:
        angle, spin = states.T
        return super().observe(columns(np.cos(angle), np.sin(angle), spin))

    def ends_at(self, observations: Array) -> Array:
        return np.zeros(len(observations), dtype=bool)

    def make_expert(self) -> Policy:
        grid = Grid(low=(-np.pi, -MAX_SPIN), high=(np.pi, MAX_SPIN), size=201)
        torques = np.linspace(-MAX_TORQUE, MAX_TORQUE, 5)[:, None]
        values = action_values([(1.0, self)], grid, torques, horizon=120)
        # Blending the torques that are nearly best gives a smooth law, where the best one chatters.
        weights = np.exp((values - values.max(axis=1, keepdims=True)) / BLEND_TEMPERATURE)
        return ActionTable(grid, normalise_rows(weights) @ torques, locate=self.states_behind)

    def states_behind(self, observations: Array) -> Array:
        cos, sin, spin = observations.T
        return columns(np.arctan2(sin, cos), spin)
