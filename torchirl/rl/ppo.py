"""Proximal policy optimisation (Schulman et al. 2017)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from torchirl.core import checks
from torchirl.core.arrays import Array, Tree
from torchirl.core.trainer import Metrics
from torchirl.models.adam import FlatAdam
from torchirl.models.networks import make_network
from torchirl.models.passes import forward_pass, outputs_of
from torchirl.models.policy import NeuralPolicy
from torchirl.rl.batch import Batch, RewardFunction
from torchirl.rl.learner import LearnerSettings, Role
from torchirl.rl.reward_scale import RewardScale


@dataclass(frozen=True, kw_only=True)
class PPO(LearnerSettings):
    """The learning rate falls linearly to 0, so that the last policy is a settled one.

    Attributes:
        trace_decay: The λ of generalised advantage estimation.
        entropy: A bonus for exploration, against advantages of standard deviation 1.
    """

    steps: int = 300_000
    envs: int = 64
    rollout: int = 32
    minibatch: int = 512
    learning_rate: float = 4e-3
    epochs: int = 4
    trace_decay: float = 0.9
    clip: float = 0.2
    entropy: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "epochs", checks.integer("rl.epochs", self.epochs))
        checks.number("rl.trace_decay", self.trace_decay, 0, 1)
        checks.positive("rl.clip", self.clip)
        checks.number("rl.entropy", self.entropy, 0)

    def learner(self, policy: NeuralPolicy, role: Role, rng: np.random.Generator) -> "PPOLearner":
        return PPOLearner(self, policy, role, rng)


class PPOLearner:
    def __init__(
        self, settings: PPO, policy: NeuralPolicy, role: Role, rng: np.random.Generator
    ) -> None:
        self.policy, self._settings, self._role, self._rng = policy, settings, role, rng
        widths = [policy.encoder.width, *settings.hidden, 1]
        critic = make_network(
            widths, policy.encoder.images, rng, custom=settings.network, output_gain=0.1
        )
        self._critic = critic.to(policy.encoder.gain.device)
        self._optimiser = FlatAdam(policy, self._critic, max_norm=1.0)
        self._scale = RewardScale(role.discount)

    @torch.no_grad()
    def update(self, batch: Batch, reward_fn: RewardFunction, progress: float) -> Metrics:
        settings, head, steps = self._settings, self.policy.head, batch.flat()
        inputs = self.policy.encoder.encode(steps.observations)
        moves, own = (
            torch.from_numpy(field).to(inputs.device) for field in (steps.moves, steps.own)
        )
        outputs = self.policy.training_outputs(inputs)
        if not steps.own.all():
            # The rival's moves play no part in this policy's loss, and may be far out for it.
            moves = moves.where(own[:, None], head.mode(outputs))
        old_log_probs, _ = head.log_prob(outputs, moves)
        surprise = -head.log_density(outputs, moves) * own
        entropy = float(surprise.sum()) / max(1, steps.own.sum())
        rewards, absorbing = reward_fn(steps)
        rewards = rewards + (self._role.temperature or 0.0) * surprise
        advantages, returns = self._targets(batch, inputs, rewards, absorbing)
        if not self._scale.has_varied:
            # Until then advantages are the critic's noise, which would end exploration.
            return {}
        advantages = _standardised(advantages, own)
        advantages += settings.entropy * (surprise - entropy) * own

        rate = settings.learning_rate * (1 - progress)
        for _ in range(settings.epochs):
            order = torch.from_numpy(self._rng.permutation(len(inputs))).to(inputs.device)
            columns = (
                x.index_select(0, order).split(settings.minibatch)
                for x in (inputs, moves, old_log_probs, advantages, returns[:, None])
            )
            for seen, moved, old_log_prob, advantage, target in zip(*columns, strict=True):
                acting = self.policy.forward_pass(seen)
                log_prob, pull = head.log_prob(acting.outputs, moved)
                slopes = surrogate_slopes(log_prob - old_log_prob, advantage, settings.clip)
                acting.add_gradient(pull(slopes))

                valuing = forward_pass(self._critic, seen)
                errors = valuing.outputs - target
                valuing.add_gradient(errors * (2 / len(errors)))
                self._optimiser.step(rate)
        return {
            "policy_loss": float(log_prob @ slopes),
            "value_loss": float(errors.square().mean()),
            "entropy": float(entropy),
        }

    def _targets(
        self, batch: Batch, inputs: Tensor, rewards: Tensor, absorbing: float
    ) -> tuple[Tensor, Tensor]:
        """Advantages and value targets, flat."""
        shape, ending_rate = batch.own.shape, float(batch.terminated.mean())
        rewards, end_value = self._scale.update(rewards, absorbing, ending_rate)

        def value_of(encoded: Tensor) -> Array:
            return outputs_of(self._critic, encoded).reshape(-1).cpu().numpy()

        advantages, returns = advantages_and_returns(
            batch,
            rewards.reshape(shape).cpu().numpy(),
            value_of(inputs).reshape(shape),
            lambda observations: value_of(self.policy.encoder.encode(observations)),
            end_value,
            self._role.discount,
            self._settings.trace_decay,
        )
        return inputs.new_tensor(advantages.ravel()), inputs.new_tensor(returns.ravel())

    def state_dict(self) -> Tree:
        return {
            "optimiser": self._optimiser.state_dict(),
            "scale": self._scale.memory,
            "rng": self._rng.bit_generator.state,
        }

    def load_state_dict(self, state: Tree) -> None:
        self._optimiser.load_state_dict(state["optimiser"])
        self._scale.memory, self._rng.bit_generator.state = state["scale"], state["rng"]


def surrogate_slopes(log_ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """Of the loss −mean(min(ρ A, clip(ρ) A)), by log π: −ρ A / N until ρ has gone too far."""
    gains = log_ratios.exp().mul_(advantages)
    is_clipped = gains >= torch.add(advantages, advantages.abs(), alpha=clip)
    return gains.masked_fill_(is_clipped, 0).div_(-len(gains))


def advantages_and_returns(
    batch: Batch,
    rewards: Array,
    values: Array,
    value_of: Callable[[Array], Array],
    end_value: float,
    discount: float,
    decay: float,
) -> tuple[Array, Array]:
    """Generalised advantage estimation on (time, copies) arrays.

    A time limit bootstraps from the true last observation, and a termination from `end_value`.
    """
    next_values, is_last = np.roll(values, -1, axis=0), batch.truncated.copy()
    is_last[-1] = True
    next_values[is_last] = value_of(batch.next_observations[is_last])
    next_values[batch.terminated] = end_value
    advantages = rewards + discount * next_values - values
    carried = discount * decay * ~(batch.terminated | batch.truncated)
    for time in reversed(range(len(values) - 1)):
        advantages[time] += carried[time] * advantages[time + 1]
    return advantages, advantages + values


def _standardised(advantages: Tensor, own: Tensor) -> Tensor:
    """Over the player's own steps, and 0 elsewhere. They weigh as much as a whole batch would."""
    share = own.float().mean().clamp(min=1 / len(own))
    centred = (advantages - (advantages * own).mean() / share) * own
    return centred / ((centred.square().mean() / share).sqrt() + 1e-8) / share
