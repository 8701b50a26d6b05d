"""Soft actor-critic (Haarnoja et al. 2018, arXiv:1812.05905), for any kind of action."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from torchirl.core import checks
from torchirl.core.trainer import Metrics
from torchirl.models.adam import Adam
from torchirl.models.perceptron import Activation
from torchirl.models.policy import NeuralPolicy
from torchirl.models.state import Weights
from torchirl.rl.batch import Batch, RewardFunction, Rollout
from torchirl.rl.critics import TwinCritics
from torchirl.rl.inverse_dynamics import InverseDynamics
from torchirl.rl.learner import Learner, LearnerSettings, Role
from torchirl.rl.replay import Replay

_TEMPERATURE_RATE = 3e-3
# Cloning: its batch, its rate, and the noise on its inputs in standard deviations.
_CLONING_BATCH, _CLONING_RATE, _CLONING_NOISE = 128, 1e-3, 0.05


@dataclass(frozen=True, kw_only=True)
class SAC(LearnerSettings):
    """Soft actor-critic, which needs few steps. Its rates fall to 0 over the second half.

    Attributes:
        updates: Gradient steps of the critics after each rollout.
        actor_interval: The actor and the target critics move once in so many of those.
        actor_rate: The actor's learning rate, as a share of the critics'.
        target_rate: How far the target critics move to the critics, each time.
        temperature: The first weight of the entropy bonus. Unless the algorithm fixes it, it is
            then tuned until the entropy is `entropy_scale` times the distribution's usual aim.
        reward_scale: Multiplies the rewards, and the temperature with them.
        layer_norm: Whether the critics normalise their first layer.
        expert_share: The share of each minibatch that is the expert's own steps.
        cloning: The weight of a cloning loss on that share.
        cloning_steps: Gradient steps of cloning, before all else.
        warm_up: Gradient steps for which an anchored actor waits for its critics.
    """

    steps: int = 20_000
    envs: int = 16
    rollout: int = 4
    minibatch: int = 128
    learning_rate: float = 3e-3
    updates: int = 32
    actor_interval: int = 1
    actor_rate: float = 1.0
    target_rate: float = 0.03
    temperature: float = 0.1
    entropy_scale: float = 1.0
    reward_scale: float = 1.0
    layer_norm: bool = False
    expert_share: float = 0.0
    cloning: float = 0.0
    cloning_steps: int = 0
    warm_up: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts("updates", "actor_interval")
        self._check_counts("cloning_steps", "warm_up", low=0)
        checks.number("rl.target_rate", self.target_rate, 0, 1, above=True)
        checks.number("rl.expert_share", self.expert_share, 0, 0.9)
        checks.number("rl.cloning", self.cloning, 0)
        checks.number("rl.entropy_scale", self.entropy_scale)
        checks.flag("rl.layer_norm", self.layer_norm)
        for name in ("actor_rate", "temperature", "reward_scale"):
            checks.positive(f"rl.{name}", vars(self)[name])

    def learner(self, policy: NeuralPolicy, role: Role, rng: np.random.Generator) -> "SACLearner":
        return SACLearner(self, policy, role, rng)


@dataclass(frozen=True, kw_only=True)
class AnchoredSAC(SAC):
    """SAC, held close to the demonstrations. It is the default on simulators that are not ours.

    The actor begins as the expert's clone, and a quarter of each minibatch is the expert's steps,
    as in hybrid IRL (Ren et al. 2024). The reward is fitted against the whole replay.
    """

    steps: int = 100_000
    envs: int = 8
    rollout: int = 16
    minibatch: int = 256
    learning_rate: float = 1e-3
    hidden: Sequence[int] = (128, 128)
    activation: Activation = "relu"
    actor_interval: int = 2
    actor_rate: float = 0.3
    target_rate: float = 0.02
    temperature: float = 0.05
    entropy_scale: float = 0.5
    reward_scale: float = 0.3
    layer_norm: bool = True
    expert_share: float = 0.25
    cloning: float = 1.0
    cloning_steps: int = 2000
    warm_up: int = 1000

    def learner(self, policy: NeuralPolicy, role: Role, rng: np.random.Generator) -> "SACLearner":
        if role.anchor:
            policy.head.limit_spread(0.3, 0.3)  # It need explore only near the expert.
        return super().learner(policy, role, rng)


class Minibatch(NamedTuple):
    """Encoded steps. The expert's come first."""

    inputs: Tensor
    samples: Tensor
    rewards: Tensor
    next_inputs: Tensor
    terminated: Tensor
    absorbing: Tensor
    has_outcome: Tensor


class SACLearner(Learner):
    replay: Replay[Rollout]

    def __init__(
        self, settings: SAC, policy: NeuralPolicy, role: Role, rng: np.random.Generator
    ) -> None:
        super().__init__(policy, role, rng)
        self._settings, self.replay, device = settings, Replay(), policy.encoder.device
        self.critics = TwinCritics(policy, settings, settings.layer_norm, rng).to(device)
        self._target_critics = copy.deepcopy(self.critics)
        self._targets = Weights(p for p in self._target_critics.parameters() if p.requires_grad)
        self._target_critics.requires_grad_(False)
        self._actor_optimiser, self._critic_optimiser = (
            Adam(part.parameters(), settings.max_grad_norm or math.inf)
            for part in (policy, self.critics)
        )
        first = settings.temperature if role.temperature is None else role.temperature
        self._temperature = torch.tensor(settings.reward_scale * first, device=device)
        self._target_entropy = settings.entropy_scale * policy.head.target_entropy
        anchor, self._inverse_dynamics = role.anchor, None
        self._n_shown = round(settings.expert_share * settings.minibatch) if anchor else 0
        if anchor and self._n_shown and not anchor.has_actions:
            self._inverse_dynamics = InverseDynamics(policy, anchor.steps, rng)
        self._count = {"updates": 0}

    @property
    def temperature(self) -> float:
        return float(self._temperature) / self._settings.reward_scale

    def update(self, rollout: Rollout, reward_fn: RewardFunction, progress: float) -> Metrics:
        settings, anchor = self._settings, self.role.anchor
        self.replay.add(rollout.flat())
        if anchor and anchor.has_actions and anchor.clone_first and self._count["updates"] == 0:
            self._clone(anchor.steps)
        rate = settings.learning_rate * min(1.0, 2 * (1 - progress))
        logged: dict[str, Tensor] = {}
        if self._inverse_dynamics:
            updates = math.ceil(settings.updates / 2)
            logged["inverse_dynamics_loss"] = self._inverse_dynamics.update(
                self.replay.steps, updates
            )
        for batch in self._minibatches(reward_fn):
            logged["value_loss"] = loss = self.critic_loss(batch)
            self._critic_optimiser.zero_grad()
            loss.backward()
            self._critic_optimiser.step(rate)
            self._count["updates"] += 1
            if self._count["updates"] % settings.actor_interval:
                continue
            self._targets.follow(self._critic_optimiser.parameters, settings.target_rate)
            if anchor and self._count["updates"] <= settings.warm_up:
                continue

            loss, entropy = self.actor_loss(batch)
            self._actor_optimiser.zero_grad()
            loss.backward(inputs=self._actor_optimiser.trainable)
            self._actor_optimiser.step(rate * settings.actor_rate)
            if self.role.temperature is None:
                shortfall = (self._target_entropy - entropy).clamp(-1, 1)
                self._temperature *= (_TEMPERATURE_RATE * shortfall).exp()
            logged |= {"policy_loss": loss, "entropy": entropy}
        return {name: x.item() for name, x in logged.items()} | {"temperature": self.temperature}

    def critic_loss(self, batch: Minibatch) -> Tensor:
        """The soft Bellman error, (Q(s, a) − r − γ V(s'))²: equation 5."""
        values = self.critics(batch.inputs, self.policy.head.code(batch.samples))
        return ((values - self.targets(batch)).square() * batch.has_outcome).mean()

    def actor_loss(self, batch: Minibatch) -> tuple[Tensor, Tensor]:
        """α log π(a|s) − Q(s, a), as in section 4.2, with any cloning loss; and the entropy."""
        head, outputs = self.policy.head, self.policy.outputs(batch.inputs)
        codes, log_densities = head.relaxed(outputs, self.rng)
        values = self.critics(batch.inputs, codes).amin(dim=0)
        loss = (self._temperature * log_densities - values).mean()
        if shown := self._n_shown:
            cloning = head.cloning_loss(outputs[:shown], batch.samples[:shown])
            loss = loss + self._settings.cloning * cloning
        return loss, -log_densities.detach().mean()

    @torch.no_grad()
    def targets(self, batch: Minibatch) -> Tensor:
        """r + γ V(s'). A time limit is no ending, so only terminations stop the bootstrap."""
        discount, fixed_temperature, rival, _ = self.role
        reached = batch.next_inputs
        codes, log_densities = self.policy.head.relaxed(self.policy.outputs(reached), self.rng)
        # A bonus that only serves to explore is centred, so that it never pays for staying alive.
        bonus = -log_densities - (self._target_entropy if fixed_temperature is None else 0.0)
        values = self._target_critics(reached, codes).amin(dim=0) + self._temperature * bonus
        if rival is not None:
            theirs, _ = rival.policy.head.relaxed(rival.policy.outputs(reached), self.rng)
            values = values.lerp(self._target_critics(reached, theirs).amin(dim=0), rival.share)
        ended = batch.absorbing / (1 - discount)
        return batch.rewards + discount * ended.where(batch.terminated, values)

    def parts(self) -> dict[str, Any]:
        return {
            "actor": self._actor_optimiser,
            "critics": self._critic_optimiser,
            "targets": self._targets,
            "temperature": self._temperature,
            "count": self._count,
            "inverse_dynamics": self._inverse_dynamics,
            "replay": self.replay,
            "rng": self.rng,
        }

    @torch.no_grad()
    def _minibatches(self, reward_fn: RewardFunction) -> list[Minibatch]:
        """The reward model holds still during an update, so all its steps are prepared at once."""
        count, size, anchor = self._settings.updates, self._settings.minibatch, self.role.anchor
        played = self.replay.sample(count * (size - self._n_shown), self.rng)
        sources = [self._encoded(played, played.samples, np.ones(len(played), bool), reward_fn)]
        if anchor and self._n_shown:
            rows = self.rng.integers(len(anchor.steps), size=count * self._n_shown)
            shown = anchor.steps[rows]
            samples = self._samples_of(shown)
            sources.insert(0, self._encoded(shown, samples, anchor.has_outcome[rows], reward_fn))
        fields = (
            torch.cat([part.unflatten(0, (count, -1)) for part in parts], dim=1)
            for parts in zip(*sources, strict=True)
        )
        return [Minibatch(*each) for each in zip(*fields, strict=True)]

    def _encoded(
        self, steps: Batch, samples: Any, has_outcome: Any, reward_fn: RewardFunction
    ) -> Minibatch:
        encoder = self.policy.encoder
        rewards, absorbing = (self._settings.reward_scale * part for part in reward_fn(steps))
        return Minibatch(
            encoder(steps.observations),
            encoder.tensors(samples),
            rewards,
            encoder(steps.next_observations),
            encoder.tensors(steps.terminated),
            absorbing,
            encoder.tensors(has_outcome),
        )

    def _clone(self, shown: Batch) -> None:
        policy, optimiser = self.policy, Adam(self.policy.parameters())
        for _ in range(self._settings.cloning_steps):
            steps = shown[self.rng.integers(len(shown), size=_CLONING_BATCH)]
            inputs = policy.encoder.blurred(steps.observations, _CLONING_NOISE, self.rng)
            loss = policy.head.cloning_loss(policy.outputs(inputs), self._samples_of(steps))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step(_CLONING_RATE)

    def _samples_of(self, steps: Batch) -> Tensor:
        """The expert's actions: as recorded, or else inferred."""
        if self._inverse_dynamics:
            return self._inverse_dynamics.samples(steps)
        return self.policy.head.to_samples(self.policy.encoder.tensors(steps.actions))
