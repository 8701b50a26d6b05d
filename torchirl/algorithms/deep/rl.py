"""Plain RL on a simulator."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from torchirl.algorithms.base.online import OnlineTrainer
from torchirl.core import checks
from torchirl.core.errors import InputError, TrainingError
from torchirl.core.trainer import Metrics
from torchirl.models.reward import NeuralReward
from torchirl.rl.batch import Batch, Rewards, Rollout, model_rewards
from torchirl.rl.learner import Role


@dataclass(eq=False, repr=False, kw_only=True)
class SampledRL(OnlineTrainer):
    """What `RL` uses on a simulator, or when it is given a learner."""

    reward: Any = None
    temperature: float | None = None

    def setup_reward(self, probe: Batch) -> None:
        if self.temperature is not None:
            checks.number("temperature", self.temperature, 0)
        if self.reward is None:
            return
        if not isinstance(self.reward, NeuralReward):
            raise InputError("A tabular reward cannot be used on a simulator. Name another run.")
        spaces = self.reward.encoder.space, self.reward.action_encoder.space
        self.adapter.check_spaces("reward", *spaces)
        self.reward = copy.deepcopy(self.reward).to(self.adapter.device)
        if self.temperature is None:
            self.temperature = self.reward.temperature

    def role(self) -> Role:
        return Role(self.discount, self.temperature)

    def rewards(self, batch: Batch) -> Rewards:
        if self.reward is not None:
            return model_rewards(self.reward, batch)
        assert isinstance(batch, Rollout)
        if not np.isfinite(batch.env_rewards).all():
            raise TrainingError("The environment returned a reward that is not finite.")
        paid = self.policy.encoder.tensors(batch.env_rewards).float()
        return Rewards(paid, torch.zeros_like(paid))

    def learn(self, rollout: Rollout, progress: float) -> Metrics:
        """With no expert to show it, the range of good play is found along the way."""
        metrics = super().learn(rollout, progress)
        if self.start is None:
            share = rollout.terminated.size / self.env_steps(self.iterations + 1)
            self.policy.encoder.widen(rollout.flat().observations, share)
        return metrics
