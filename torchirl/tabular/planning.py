"""Planning: hard or soft, alone or against an opponent who moves with probability 1 − α.

    V(s) = softmax_a [r(s,a) + γ α (PV)(s,a)] + γ (1−α) softmin_o (PV)(s,o)

A terminal state is worth its own reward. A temperature of 0 makes either player hard. Values come
from Newton steps on this equation, which are policy iteration.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, row_max, row_sum
from torchirl.core.errors import TrainingError
from torchirl.core.mdp import TabularMDP
from torchirl.tabular.policy_iteration import Backup, SystemOf, policy_iteration
from torchirl.tabular.solves import Systems
from torchirl.tabular.system import System

_MAX_STEPS = 2000
# Steps without a new best residual, after which the two players stop moving at once.
_PATIENCE = 10


class UnboundedValueError(TrainingError):
    """At discount 1, lingering for ever pays more than ending the episode."""


@dataclass(frozen=True, eq=False)
class Plan:
    """A solved model. Rows of terminal states are zero in every policy."""

    value: Array  # (S,)
    q: Array  # (S, A): the player's r + γ α PV, and −∞ where an action is unavailable
    best: Array  # (S,): the soft maximum of q
    policy: Array  # (S, A)
    opponent: Array | None  # (S, A), or None at α = 1
    mix: Array  # (S, A): α policy + (1−α) opponent, which is what moves the state
    _systems: SystemOf
    _exits: Array

    @cached_property
    def system(self) -> System:
        """I − γ P_mix. One factorisation serves values, occupancies and derivatives."""
        return self._systems(self.mix)

    @cached_property
    def payouts(self) -> Array:
        """(S, A) how much of each reward a visit to its state collects, terminal states too."""
        return self.policy + self._exits if self._exits.any() else self.policy

    def visits(self, start: Array) -> Array:
        """(S,) discounted visits to each state, from a start measure that may be signed."""
        return self.system.solve(start, transposed=True)


class Planner:
    """Finds optimal and soft-optimal policies in one model, for any number of rewards.

    Rewards are (S, A); `plan` takes (S,) too, and returns `policy` (S, A), `value` (S,) and `q`.
    """

    def __init__(self, mdp: TabularMDP) -> None:
        self.mdp = mdp
        self.systems = Systems(mdp)
        self._alive = (~mdp.terminal).astype(float)
        self._barrier = self._barrier_of(mdp.available)

    def value(self, policy: Array, reward: Array) -> Array:
        """(S,) the discounted return of a policy from each state."""
        earned = row_sum(policy * reward) + self.mdp.terminal_values(reward)
        return self.systems(policy).solve(earned)

    def occupancy(self, policy: Array) -> Array:
        """(S, A) discounted visits from the model's start; the sum is 1/(1−γ) if nothing ends."""
        visits = self.systems(policy).solve(self.mdp.start, transposed=True)
        return np.maximum(visits, 0)[:, None] * policy

    def plan(
        self,
        reward: Array,
        *,
        temperature: float = 1.0,
        alpha: float = 1.0,
        opponent_temperature: float = 0.0,
        allowed: Array | None = None,
        guess: Array | None = None,
        residual_allowed: float = 0.0,
    ) -> Plan:
        """Solve to a Bellman residual of `residual_allowed`, plus rounding. Ties are split evenly.

        `allowed` (S, A) narrows the available actions, leaving each non-terminal state at least
        one. `guess` (S,) is a warm start; if it already is the solution it is returned as it is.
        """
        mdp, discount = self.mdp, self.mdp.discount
        barrier = self._barrier if allowed is None else self._barrier_of(allowed & mdp.available)
        checks.number("temperature", temperature, 0)
        checks.number("alpha", alpha, 0, 1, above=True)
        reward = np.broadcast_to(reward[:, None] if np.ndim(reward) == 1 else reward, mdp.shape)
        reward = np.where(mdp.available, reward, mdp.terminal_values(reward)[:, None])
        scale = np.abs(reward).max() + temperature * np.log(mdp.n_actions + 1)
        value = self._first_value(reward, barrier) if guess is None else guess
        reward += barrier
        # Newton steps repair what a loose solve leaves, as long as it beats the horizon.
        solve_tolerance = max(0.3 * (1 - discount), 1e-8)
        held: tuple[Array, Array] | None = None
        least_residual, stalls = np.inf, 0

        def back_up(value: Array, rounding: float) -> Backup[Plan]:
            nonlocal held, least_residual, stalls
            ahead = discount * mdp.expected_next(value)
            q = reward + alpha * ahead
            # Only rounding makes a tie. Mixing in actions that are merely close can cycle.
            best, policy = self._choose(q, temperature, rounding)
            residual, mix, opponent = best - value, policy, None
            if alpha < 1:
                worst, opponent = self._oppose(ahead, barrier, opponent_temperature, rounding)
                residual -= (1 - alpha) * worst
                mix = alpha * policy + (1 - alpha) * opponent
            error = np.abs(residual).max()
            plan = Plan(value, q, best, policy, opponent, mix, self.systems, mdp.exits)

            least_residual, stalls = min(error, least_residual), stalls + (error >= least_residual)
            if opponent is not None and stalls >= _PATIENCE:
                # Simultaneous improvement can cycle. Holding the opponent until the player has
                # answered it lowers the value every round (Hoffman and Karp), so it cannot.
                if held is not None:
                    against_held = best - value + (1 - alpha) * (row_sum(held[0] * ahead) + held[1])
                answered = max(rounding + residual_allowed, 1e-2 * error)
                if held is None or np.abs(against_held).max() <= answered:
                    held = opponent, -worst - row_sum(opponent * ahead)
                else:
                    residual, mix = against_held, alpha * policy + (1 - alpha) * held[0]
            return Backup(plan, error, mix, residual, solve_tolerance)

        solved = policy_iteration(
            back_up,
            self.systems,
            value,
            reward_scale=scale,
            is_bounded=discount < 1,
            steps=_MAX_STEPS,
            residual_allowed=residual_allowed,
        )
        if solved is not None:
            return solved
        if discount == 1:
            raise UnboundedValueError(
                "At discount 1 the values are unbounded: lingering pays more than ending the "
                "episode. Lower the rewards, or use a discount below 1."
            )
        raise TrainingError("Planning did not converge. Check that the rewards are finite.")

    def _barrier_of(self, available: Array) -> Array:
        """0 for available actions and −∞ for the rest. A terminal state gets one idle action."""
        return np.where(available | self.mdp.exits, 0.0, -np.inf)

    def _first_value(self, reward: Array, barrier: Array) -> Array:
        if self.mdp.discount < 1:
            return np.zeros(self.mdp.n_states)
        # Without a discount, policy iteration must begin with a policy whose episodes end.
        _, uniform = self._choose(barrier, 1.0, 0.0)
        return self.value(uniform, reward)

    def _choose(self, q: Array, temperature: float, tolerance: float) -> tuple[Array, Array]:
        """The soft maximum of each row, and the policy that attains it."""
        top = row_max(q)
        shortfall = q - top[:, None]
        if temperature > 0:
            shortfall /= temperature
            weights = np.exp(shortfall, out=shortfall)
        else:
            weights = (shortfall >= -tolerance / 4).astype(float)
        totals = row_sum(weights)
        weights *= (self._alive / totals)[:, None]
        return (top + temperature * np.log(totals) if temperature > 0 else top), weights

    def _oppose(
        self, ahead: Array, barrier: Array, temperature: float, tolerance: float
    ) -> tuple[Array, Array]:
        """Minus the soft minimum. It lies between the minimum and the mean, at any temperature."""
        worst, opponent = self._choose(barrier - ahead, temperature, tolerance)
        if temperature > 0:
            worst -= temperature * np.log(row_sum(barrier == 0))
        return worst, opponent
