"""Balance a pole on a cart (Barto, Sutton and Anderson 1983)."""

from dataclasses import dataclass

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.policy import Policy
from torchirl.envs.simulated.base import Simulator, choices, columns, symmetric_box
from torchirl.envs.simulated.experts import SwitchingRule

SECONDS_A_STEP = 0.02
MAX_POSITION = 2.4
MAX_ANGLE = np.radians(12)


@dataclass
class CartPole(Simulator):
    """Gymnasium's CartPole-v1. A state is the position, its rate, the angle and its rate."""

    cart_mass: float = 1.0
    pole_mass: float = 0.1
    half_length: float = 0.5
    gravity: float = 9.8
    force: float = 10.0
    time_limit: int = 500

    observation_space = symmetric_box(2 * MAX_POSITION, np.inf, 2 * MAX_ANGLE, np.inf)
    action_space = choices(2)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("cart_mass", "pole_mass", "half_length", "force"):
            checks.positive(name, getattr(self, name))
        checks.number("gravity", self.gravity, 0)

    def draw_starts(self, count: int, rng: np.random.Generator) -> Array:
        return rng.uniform(-0.05, 0.05, (count, 4))

    def advance(
        self, states: Array, actions: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        _, speed, angle, spin = states.T
        sin, cos = np.sin(angle), np.cos(angle)
        mass = self.cart_mass + self.pole_mass
        # How far the pole, lying flat, would shift the centre of mass.
        offset = self.half_length * self.pole_mass / mass
        push = (actions - 0.5) * (2 * self.force / mass) + offset * spin * spin * sin
        turning = (self.gravity * sin - push * cos) / (4 / 3 * self.half_length - offset * cos**2)
        rates = columns(speed, push - offset * turning * cos, spin, turning)
        states = states + SECONDS_A_STEP * rates
        return states, np.ones(len(states)), self.ends_at(states)

    def ends_at(self, observations: Array) -> Array:
        return (abs(observations[:, 0]) > MAX_POSITION) | (abs(observations[:, 2]) > MAX_ANGLE)

    def make_expert(self) -> Policy:
        # Move under the pole, while leaning it a little towards the middle of the track.
        # A longer pole answers more slowly, so its spin counts for more.
        spin_gain = 0.17 + 0.16 * self.half_length
        return SwitchingRule(gains=(0.05, 0.12, 1.0, spin_gain), below=0, above=1)
