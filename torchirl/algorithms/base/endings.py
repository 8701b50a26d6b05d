"""The reward of having terminated."""

import math
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional

from torchirl.algorithms.base.expert import ExpertBatches
from torchirl.core.arrays import Array, Tree
from torchirl.models.adam import Adam
from torchirl.models.reward import NeuralReward
from torchirl.models.state import Checkpointed
from torchirl.rl.batch import Batch

# Endings rarer than this, a step, count as none.
_RARE = 1e-3
_KEPT, _MINIBATCH, _UPDATES, _RATE = 1024, 64, 2, 1e-2
# The few endings that an expert shows each stand for a region so many standard deviations wide.
_BLUR = 1.0


def logistic_loss(expert_logits: Tensor, policy_logits: Tensor) -> Tensor:
    """−log D(expert) − log(1 − D(policy)), halved. At its least, a logit is a log density ratio."""
    return (
        functional.softplus(-expert_logits).mean() + functional.softplus(policy_logits).mean()
    ) / 2


class Endings(Checkpointed):
    """A termination leads to an absorbing state, which is one more thing to tell the sides by.

    Its reward is therefore a log ratio: of how often the expert and the policy terminate, which
    has a closed form, and of where they do, which a small discriminator learns. So a crash differs
    from a success, and a clip that merely stops teaches no fall.
    """

    def __init__(self, model: NeuralReward, expert: ExpertBatches, rng: np.random.Generator):
        self._model, self._expert, self._rng = model, expert, rng
        self._played: Tree = {"endings": expert.endings[:0]}
        self._optimiser = None
        if len(expert.endings):
            model.place = model.new_place(rng)
            self._optimiser = Adam(model.place.parameters())

    def update(self, newest: Batch, played: Batch, neutral: float) -> None:
        """`played` stands for the policy. A step that favours no side earns `neutral`."""
        rate, shown = float(played.terminated.mean()), self._expert.ending_rate
        ratio = 0.0 if shown is None else math.log((shown + _RARE) / (rate + _RARE))
        # Wherever the policy ends, an expert who never does has not ended there.
        self._model.absorbing.fill_(neutral + ratio - (shown == 0 and rate > 0))
        if self._optimiser is None:
            return
        endings = [self._played["endings"], newest.next_observations[newest.terminated]]
        self._played["endings"] = own = np.concatenate(endings)[-_KEPT:]
        for _ in range(_UPDATES if len(own) else 0):
            loss = logistic_loss(self._logits(self._expert.endings), self._logits(own))
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step(_RATE)

    def parts(self) -> dict[str, Any]:
        return {"played": self._played, "optimiser": self._optimiser, "rng": self._rng}

    def _logits(self, endings: Array) -> Tensor:
        assert self._model.place is not None
        drawn = endings[self._rng.integers(len(endings), size=_MINIBATCH)]
        return self._model.place(self._model.encoder.blurred(drawn, _BLUR, self._rng))
