"""Plain RL on a simulator."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from torchirl.algorithms.sampled.loop import SampledTrainer
from torchirl.algorithms.sampled.stage import Stage
from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError, TrainingError
from torchirl.core.trainer import Metrics
from torchirl.models.policy import NeuralPolicy
from torchirl.models.reward import NeuralReward
from torchirl.models.weights import load_weights, weights_of
from torchirl.rl.batch import Batch, Rewards, model_rewards


@dataclass(eq=False, repr=False, kw_only=True)
class SampledRL(SampledTrainer):
    """`RL` becomes this on a simulator, or when it is given a learner."""

    reward: Any = None
    temperature: float | None = None

    def _reward_learner(self, policy: NeuralPolicy, probe: Batch) -> "FixedReward":
        temperature = (
            None if self.temperature is None else checks.number("temperature", self.temperature, 0)
        )
        if self.reward is None:
            return FixedReward(None, temperature, self._stage.device)
        if not isinstance(self.reward, NeuralReward):
            raise InputError("A tabular reward cannot be used on a simulator. Name another run.")
        self._stage.check_spaces(
            "reward", self.reward.encoder.space, self.reward.action_encoder.space
        )
        return FixedReward(
            copy.deepcopy(self.reward).to(self._stage.device), temperature, self._stage.device
        )

    def _learn(self, batch: Batch, progress: float) -> Metrics:
        """With no expert to show it, the range of good play is found along the way."""
        metrics = super()._learn(batch, progress)
        if self.start is None:
            share = batch.own.size / self._env_steps(self.iterations + 1)
            self._players.policy.encoder.widen(batch.flat().observations, share)
        return metrics

    def _state(self) -> Tree:
        return super()._state() | {"encoder": weights_of(self._players.policy.encoder)}

    def _restore(self, state: Tree) -> None:
        super()._restore(state)
        # A checkpoint without statistics is of a run in which they never moved.
        if "encoder" in state:
            load_weights(self._players.policy.encoder, state["encoder"])


class FixedReward:
    """A saved model, or else the environment's own reward. It learns nothing."""

    def __init__(
        self, model: NeuralReward | None, temperature: float | None, device: torch.device
    ) -> None:
        self._model, self.temperature, self._device = model, temperature, device

    def reward(self, steps: Batch) -> Rewards:
        if self._model is None:
            if not np.isfinite(steps.env_rewards).all():
                raise TrainingError("The environment returned a reward that is not finite.")
            return Rewards(torch.from_numpy(steps.env_rewards).to(self._device, torch.float32), 0.0)
        return model_rewards(self._model, steps)

    def update(self, batch: Batch, progress: float) -> Metrics:
        return {}

    def outcome(self, stage: Stage) -> dict[str, Any]:
        return {}

    def state_dict(self) -> Tree:
        return {}

    def load_state_dict(self, state: Tree) -> None:
        pass
