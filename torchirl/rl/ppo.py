"""Proximal policy optimisation (Schulman et al. 2017)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.trainer import Metrics
from torchirl.models.adam import Adam
from torchirl.models.networks import make_network
from torchirl.models.policy import NeuralPolicy
from torchirl.rl.batch import RewardFunction, Rewards, Rollout
from torchirl.rl.learner import Learner, LearnerSettings, Role
from torchirl.rl.reward_scale import RewardScale


@dataclass(frozen=True, kw_only=True)
class PPO(LearnerSettings):
    """Proximal policy optimisation: the quickest in seconds. Its rate falls linearly to 0.

    Attributes:
        epochs: Passes over each rollout.
        clip: How far the ratio of new to old probabilities may stray from 1.
        trace_decay: The λ of generalised advantage estimation.
        entropy: A bonus for exploration, against advantages of standard deviation 1.
    """

    steps: int = 300_000
    envs: int = 64
    rollout: int = 32
    minibatch: int = 512
    learning_rate: float = 4e-3
    max_grad_norm: float | None = 1.0
    epochs: int = 4
    trace_decay: float = 0.9
    clip: float = 0.2
    entropy: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts("epochs")
        checks.number("rl.trace_decay", self.trace_decay, 0, 1)
        checks.positive("rl.clip", self.clip)
        checks.number("rl.entropy", self.entropy, 0)

    def learner(self, policy: NeuralPolicy, role: Role, rng: np.random.Generator) -> "PPOLearner":
        return PPOLearner(self, policy, role, rng)


def surrogate_loss(log_ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """−mean(min(ρ A, clip(ρ) A)), for the ratio ρ of new to old probabilities: equation 7."""
    ratios = log_ratios.exp()
    return -torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages).mean()


class PPOLearner(Learner):
    def __init__(
        self, settings: PPO, policy: NeuralPolicy, role: Role, rng: np.random.Generator
    ) -> None:
        super().__init__(policy, role, rng)
        self._settings, self._scale = settings, RewardScale(role.discount)
        self.critic = make_network(
            [policy.encoder.width, *settings.hidden, 1],
            policy.encoder.images,
            rng,
            custom=settings.network,
            activation=settings.activation,
            output_gain=0.1,
        ).to(policy.encoder.device)
        parameters = [*policy.parameters(), *self.critic.parameters()]
        self._optimiser = Adam(parameters, settings.max_grad_norm or math.inf)

    def update(self, rollout: Rollout, reward_fn: RewardFunction, progress: float) -> Metrics:
        settings, policy = self._settings, self.policy
        fields, entropy = self._prepared(rollout, reward_fn)
        if not self._scale.has_varied:
            # Until then advantages are the critic's noise, which would end exploration.
            return {}
        for _ in range(settings.epochs):
            order = policy.encoder.tensors(self.rng.permutation(len(fields[0])))
            shuffled = (field.index_select(0, order).split(settings.minibatch) for field in fields)
            for inputs, samples, old_log_probs, advantages, returns in zip(*shuffled, strict=True):
                log_ratios = policy.head.log_prob(policy.outputs(inputs), samples) - old_log_probs
                policy_loss = surrogate_loss(log_ratios, advantages, settings.clip)
                value_loss = functional.mse_loss(self.critic(inputs).reshape(-1), returns)
                self._optimiser.zero_grad()
                (policy_loss + value_loss).backward()
                self._optimiser.step(settings.learning_rate * (1 - progress))
        changes = log_ratios.detach().expm1()
        return {
            "policy_loss": policy_loss.item(),
            "value_loss": value_loss.item(),
            "entropy": entropy,
            "approx_kl": (changes - log_ratios).mean().item(),
            "clip_fraction": (changes.abs() > settings.clip).float().mean().item(),
        }

    def parts(self) -> dict[str, Any]:
        return {"optimiser": self._optimiser, "scale": self._scale.memory, "rng": self.rng}

    @torch.no_grad()
    def _prepared(self, rollout: Rollout, reward_fn: RewardFunction) -> tuple[list[Tensor], float]:
        """Inputs, samples, log-probabilities, advantages and returns, flat; and the entropy."""
        encoder, head, steps = self.policy.encoder, self.policy.head, rollout.flat()
        inputs = encoder(steps.observations)
        samples, own, ended = map(encoder.tensors, (steps.samples, steps.is_own, steps.terminated))
        outputs = self.policy.outputs(inputs)
        if not steps.is_own.all():
            # The rival's moves play no part in this policy's loss, and may be far out for it.
            samples = samples.where(own[:, None], head.mode(outputs))
        surprise = -head.log_density(outputs, samples) * own
        entropy = float(surprise.sum()) / max(1, int(steps.is_own.sum()))
        paid, absorbing = reward_fn(steps)
        scaled = self._scale.update(Rewards(paid + self.temperature * surprise, absorbing), ended)
        rewards, end_values, values = (
            part.cpu().numpy().reshape(rollout.terminated.shape)
            for part in (*scaled, self.critic(inputs))
        )
        targets = advantages_and_returns(
            rollout,
            rewards,
            values,
            lambda observations: self.critic(encoder(observations)).reshape(-1).cpu().numpy(),
            end_values,
            self.role.discount,
            self._settings.trace_decay,
        )
        advantages, returns = (inputs.new_tensor(part.ravel()) for part in targets)
        advantages = _standardised(advantages, own)
        advantages += self._settings.entropy * (surprise - entropy) * own
        return [inputs, samples, head.log_prob(outputs, samples), advantages, returns], entropy


def advantages_and_returns(
    batch: Rollout,
    rewards: Array,
    values: Array,
    value_of: Callable[[Array], Array],
    end_values: Array,
    discount: float,
    decay: float,
) -> tuple[Array, Array]:
    """Generalised advantage estimation on (time, copies) arrays.

    A time limit bootstraps from the true last observation, and a termination from `end_values`.
    """
    next_values, is_last = np.roll(values, -1, axis=0), batch.truncated.copy()
    is_last[-1] = True
    next_values[is_last] = value_of(batch.next_observations[is_last])
    next_values[batch.terminated] = end_values[batch.terminated]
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
