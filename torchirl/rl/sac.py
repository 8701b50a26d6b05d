"""Soft actor-critic (Haarnoja et al. 2018), for continuous and discrete actions."""

import copy
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.trainer import Metrics
from torchirl.models.adam import FlatAdam
from torchirl.models.policy import NeuralPolicy
from torchirl.models.weights import flatten_parameters, to_array
from torchirl.rl.batch import Batch, RewardFunction
from torchirl.rl.learner import LearnerSettings, Role
from torchirl.rl.replay import Replay
from torchirl.rl.twin_critics import TwinCritics


@dataclass(frozen=True, kw_only=True)
class SAC(LearnerSettings):
    """The temperature is tuned to the usual entropy, unless the algorithm fixes it.

    Attributes:
        updates: Gradient steps after each batch.
        target_rate: How far the target critics move to the critics, each step.
    """

    steps: int = 20_000
    envs: int = 16
    rollout: int = 4
    minibatch: int = 128
    learning_rate: float = 3e-3
    updates: int = 32
    target_rate: float = 0.03

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "updates", checks.integer("rl.updates", self.updates))
        checks.number("rl.target_rate", self.target_rate, 0, 1, above=True)

    def learner(self, policy: NeuralPolicy, role: Role, rng: np.random.Generator) -> "SACLearner":
        return SACLearner(self, policy, role, rng)


class SACLearner:
    def __init__(
        self, settings: SAC, policy: NeuralPolicy, role: Role, rng: np.random.Generator
    ) -> None:
        self.policy, self._settings, self._role, self._rng = policy, settings, role, rng
        self._critics = TwinCritics(policy, settings, rng).to(policy.encoder.gain.device)
        self._targets = copy.deepcopy(self._critics)
        self._target_values = flatten_parameters(
            [p for p in self._targets.parameters() if p.requires_grad]
        )
        self._actor_optimiser, self._critic_optimiser = FlatAdam(policy), FlatAdam(self._critics)
        self._temperature = role.temperature or 0.1
        self._replay = Replay(settings.steps)

    @torch.no_grad()
    def update(self, batch: Batch, reward_fn: RewardFunction, progress: float) -> Metrics:
        settings, policy = self._settings, self.policy
        self._replay.add(batch.flat())
        # The reward model holds still during an update, so all its steps are prepared at once.
        steps = self._replay.sample(settings.updates * settings.minibatch, self._rng)
        inputs, next_inputs = map(
            policy.encoder.encode, (steps.observations, steps.next_observations)
        )
        codes = policy.head.code(torch.from_numpy(steps.moves).to(inputs.device))
        terminated = torch.from_numpy(steps.terminated).to(inputs.device)
        rewards, absorbing = reward_fn(steps)

        rate = settings.learning_rate * min(1.0, 2 * (1 - progress))
        columns = (
            x.split(settings.minibatch) for x in (inputs, codes, rewards, next_inputs, terminated)
        )
        for seen, code, reward, reached, ended in zip(*columns, strict=True):
            target = self.targets(reward, reached, ended, absorbing)
            errors = self._critics.add_error_gradient(seen, code, target)
            self._critic_optimiser.step(rate)
            self._target_values.lerp_(self._critic_optimiser.values, settings.target_rate)

            # The actor's loss is the mean of temperature · log π − Q.
            acting = policy.forward_pass(seen)
            choice, log_density, pull = policy.head.relaxed(acting.outputs, self._rng)
            value, slopes = self._critics.value_and_slopes(seen, choice)
            acting.add_gradient(pull(slopes / -len(seen), self._temperature / len(seen)))
            self._actor_optimiser.step(rate)
            entropy = -log_density.mean().item()
            if self._role.temperature is None:
                self._temperature *= math.exp(
                    rate * np.clip(policy.head.target_entropy - entropy, -1, 1)
                )
        return {
            "policy_loss": -self._temperature * entropy - value.mean().item(),
            "value_loss": errors.square().mean().item(),
            "entropy": entropy,
            "temperature": self._temperature,
        }

    @torch.no_grad()
    def targets(
        self, rewards: Tensor, next_inputs: Tensor, terminated: Tensor, absorbing: float
    ) -> Tensor:
        """r + γ V(s'). A time limit is no ending, so only terminations stop the bootstrap."""
        discount, _, rival = self._role
        choice, log_density, _ = self.policy.head.relaxed(
            self.policy.training_outputs(next_inputs), self._rng
        )
        value = self._targets(next_inputs, choice) - self._temperature * log_density
        if rival is not None:
            theirs, *_ = rival.policy.head.relaxed(
                rival.policy.training_outputs(next_inputs), self._rng
            )
            value = value.lerp(self._targets(next_inputs, theirs), rival.share)
        return rewards + discount * value.masked_fill(terminated, absorbing / (1 - discount))

    def state_dict(self) -> Tree:
        return {
            "actor": self._actor_optimiser.state_dict(),
            "critics": self._critic_optimiser.state_dict(),
            "targets": to_array(self._target_values),
            "temperature": self._temperature,
            "replay": self._replay.state_dict(),
            "rng": self._rng.bit_generator.state,
        }

    def load_state_dict(self, state: Tree) -> None:
        self._actor_optimiser.load_state_dict(state["actor"])
        self._critic_optimiser.load_state_dict(state["critics"])
        self._target_values.copy_(torch.from_numpy(state["targets"]))
        self._replay.load_state_dict(state["replay"])
        self._temperature, self._rng.bit_generator.state = state["temperature"], state["rng"]
