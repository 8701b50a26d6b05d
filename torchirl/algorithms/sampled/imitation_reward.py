"""What every reward model that learns from demonstrations shares."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from torch import Tensor

from torchirl.algorithms.sampled.expert import Expert
from torchirl.algorithms.sampled.stage import Stage
from torchirl.core.arrays import Tree
from torchirl.core.trainer import Metrics
from torchirl.models.reward import NeuralReward
from torchirl.models.weights import load_weights, weights_of
from torchirl.rl.batch import Batch, Rewards, model_rewards

# The game is represented by its latest steps: this many, or one batch if that is more.
_WINDOW = 2048
# Endings rarer than this, a step, count as none.
_RARE_ENDING = 1e-3
_SNAPSHOTS = 24


class ImitationReward(ABC):
    """Keeps the game's latest steps, and the reward of the absorbing state.

    That state is one more point to tell the expert from the game by, so its reward has a closed
    form: the log ratio of how often the two terminate, on top of the reward of a neutral step.
    """

    temperature: float | None = None

    def __init__(self, model: NeuralReward, expert: Expert) -> None:
        self.model, self._expert = model, expert
        #: The expert's steps that hold all that the model reads.
        self._usable = np.flatnonzero(expert.has_next | (model.inputs != "transition"))
        self._expert_mean = self._mean_observation(expert.steps)
        self._recent: Batch | None = None
        self._snapshots: list[Tree] = []
        self._memory: Tree = {"ending_rate": 0.0, "has_ended": False, "feature_gap": None}

    def update(self, batch: Batch, progress: float) -> Metrics:
        length = max(len(batch.own), _WINDOW // batch.own.shape[1])
        recent = batch if self._recent is None else Batch.join([self._recent, batch])
        self._recent = recent.take(slice(-length, None))
        metrics, neutral = self._fit(self._recent, progress)

        rate = self._memory["ending_rate"]
        rate += min(1.0, batch.own.size / _WINDOW / 2) * (float(batch.terminated.mean()) - rate)
        shown = rate if self._expert.ending_rate is None else self._expert.ending_rate
        self.model.absorbing.fill_(
            neutral + math.log((shown + _RARE_ENDING) / (rate + _RARE_ENDING))
        )
        gap = float((self._mean_observation(self._recent.flat()) - self._expert_mean).abs().max())
        self._memory = {
            "ending_rate": rate,
            "has_ended": self._memory["has_ended"] or rate > 0,
            "feature_gap": gap,
        }
        # The early rounds shape the player most, so they are sampled most.
        if len(self._snapshots) <= _SNAPSHOTS * (1 - (1 - progress) ** 4):
            self._snapshots = [*self._snapshots, self._snapshot()]
        return {"feature_gap": gap, **metrics, "absorbing_reward": float(self.model.absorbing)}

    @abstractmethod
    def _fit(self, recent: Batch, progress: float) -> tuple[Metrics, float]:
        """Improve the model. Returns metrics, and the reward of a step that favours no side."""

    def reward(self, steps: Batch) -> Rewards:
        return model_rewards(self.model, steps)

    def outcome(self, stage: Stage) -> dict[str, Any]:
        warnings = []
        if self._expert.guessed and self._memory["has_ended"]:
            taken = (
                "ending was neither sought nor shunned"
                if self._expert.ending_rate is None
                else "those that stop before the time limit were taken to have"
            )
            warnings.append(
                f"The demonstrations do not say which episodes terminated, so {taken}. "
                "Add a `terminated` column or array to say so."
            )
        return {
            "reward": stage.deliver_reward(self._delivered()),
            "feature_gap": self._memory["feature_gap"],
            "warnings": warnings,
        }

    def state_dict(self) -> Tree:
        recent = None if self._recent is None else self._recent._asdict()
        models = {"model": weights_of(self.model), "snapshots": self._snapshots}
        return {"recent": recent, "memory": self._memory, **models}

    def load_state_dict(self, state: Tree) -> None:
        self._recent = None if state["recent"] is None else Batch(**state["recent"])
        self._memory, self._snapshots = state["memory"], state["snapshots"]
        load_weights(self.model, state["model"])

    def _snapshot(self) -> Tree:
        return weights_of(self.model)

    def _delivered(self) -> NeuralReward:
        """The mean of the rewards that shaped the player.

        The latest one shows only what the player still lacks, and a new player would be misled.
        """
        return self.model.averaged(self._snapshots or [weights_of(self.model)])

    def _rows(self, steps: Batch) -> Tensor:
        return self.model.rows(steps.observations, steps.actions, steps.next_observations)

    def _mean_observation(self, steps: Batch) -> Tensor:
        return self.model.encoder.encode(steps.observations[:: len(steps.own) // 4096 + 1]).mean(
            dim=0
        )
