"""Swing two links above a bar, with a motor only between them (Sutton 1996)."""

from dataclasses import dataclass

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.policy import Policy
from torchirl.envs.simulated.base import Simulator, choices, columns, symmetric_box, wrap_angle
from torchirl.envs.simulated.experts import SwitchingRule

SECONDS_A_STEP = 0.2
GRAVITY = 9.8
MAX_SPINS = np.array([[4 * np.pi], [9 * np.pi]])


@dataclass
class Acrobot(Simulator):
    """Gymnasium's Acrobot-v1. A state is the shoulder's angle, the elbow's, and their rates.

    Each link has length 1, and a moment of inertia of 1 about its middle, where its mass lies.
    """

    upper_mass: float = 1.0
    lower_mass: float = 1.0
    torque: float = 1.0
    time_limit: int = 500

    observation_space = symmetric_box(1, 1, 1, 1, *MAX_SPINS.flat)
    action_space = choices(3)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("upper_mass", "lower_mass", "torque"):
            checks.positive(name, getattr(self, name))

    def draw_starts(self, count: int, rng: np.random.Generator) -> Array:
        # Gymnasium rounds its starts to float32.
        return rng.uniform(-0.1, 0.1, (count, 4)).astype(np.float32).astype(float)

    def advance(
        self, states: Array, actions: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        start, torque = states.T, self.torque * (actions - 1.0)
        # One classical Runge-Kutta step.
        k1 = self._rates(start, torque)
        k2 = self._rates(start + SECONDS_A_STEP / 2 * k1, torque)
        k3 = self._rates(start + SECONDS_A_STEP / 2 * k2, torque)
        k4 = self._rates(start + SECONDS_A_STEP * k3, torque)
        end = start + SECONDS_A_STEP / 6 * (k1 + 2 * (k2 + k3) + k4)
        end[:2] = wrap_angle(end[:2])
        end[2:] = end[2:].clip(-MAX_SPINS, MAX_SPINS)
        above_bar = self.ends_at(self.observe(end.T))
        return end.T, above_bar - 1.0, above_bar

    def ends_at(self, observations: Array) -> Array:
        shoulder_cos, shoulder_sin, elbow_cos, elbow_sin, _, _ = observations.T
        return shoulder_cos * (1 + elbow_cos) - shoulder_sin * elbow_sin < -1

    def observe(self, states: Array) -> Array:
        shoulder, elbow, *spins = states.T
        directions = np.cos(shoulder), np.sin(shoulder), np.cos(elbow), np.sin(elbow)
        return super().observe(columns(*directions, *spins))

    def states_behind(self, observations: Array) -> Array:
        return np.c_[np.arctan2(observations[:, 1:4:2], observations[:, :4:2]), observations[:, 4:]]

    def make_expert(self) -> Policy:
        # Pump energy in: turn the elbow the way it is going, and against the shoulder.
        # The gains are from a cross-entropy search on the default physics.
        return SwitchingRule(gains=(-0.09, 0.27, 0, -0.67, -0.54, 0.39), below=0, above=2)

    def _rates(self, state: Array, torque: Array) -> Array:
        """(4, N) to its time derivative, from M · accelerations = torques."""
        shoulder, elbow, shoulder_spin, elbow_spin = state
        upper, lower = self.upper_mass, self.lower_mass
        coupling = lower / 2 * np.cos(elbow)
        m22 = 1 + lower / 4
        m12 = m22 + coupling
        m11 = (1 + upper / 4 + lower + m22) + 2 * coupling
        whirl = lower / 2 * np.sin(elbow)
        lower_weight = GRAVITY * lower / 2 * np.sin(shoulder + elbow)
        weight = GRAVITY * (upper / 2 + lower) * np.sin(shoulder) + lower_weight
        on_shoulder = whirl * elbow_spin * (elbow_spin + 2 * shoulder_spin) - weight
        on_elbow = torque - whirl * shoulder_spin**2 - lower_weight
        elbow_turning = (m11 * on_elbow - m12 * on_shoulder) / (m11 * m22 - m12**2)
        shoulder_turning = (on_shoulder - m12 * elbow_turning) / m11
        return np.array([shoulder_spin, elbow_spin, shoulder_turning, elbow_turning])
