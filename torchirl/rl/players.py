"""The player and its opponent, who moves with probability 1 − α and minimises the same reward."""

import copy
from dataclasses import replace
from typing import Any

from torchirl.core.seeds import random_stream
from torchirl.core.trainer import Metrics
from torchirl.models.policy import NeuralPolicy
from torchirl.models.state import Checkpointed, Weights
from torchirl.rl.batch import Batch, RewardFunction, Rewards, Rollout
from torchirl.rl.learner import LearnerSettings, Rival, Role

# The average spans about the last eighth of the updates so far.
_FORGETTING = 8


class Players(Checkpointed):
    """At α = 1 there is no opponent at all: none is built, and no random number is spent on it."""

    def __init__(
        self, settings: LearnerSettings, policy: NeuralPolicy, role: Role, alpha: float, seed: int
    ) -> None:
        self.rival, self.opponent = None, None
        if alpha < 1:
            rng = random_stream(seed, "opponent")
            self.rival = Rival(policy.untrained_twin(rng), 1 - alpha)
            theirs = Role(role.discount, rival=Rival(policy, alpha))
            self.opponent = settings.learner(self.rival.policy, theirs, rng)
        role = role._replace(rival=self.rival)
        self.player = settings.learner(policy, role, random_stream(seed, "player"))
        #: The player's recent weights, averaged. It holds steady where the player itself wobbles.
        #: The two share their buffers, so that any later change of scales reaches both.
        self.average = copy.deepcopy(policy, {id(buffer): buffer for buffer in policy.buffers()})
        self._average, self._count = Weights(self.average.parameters()), {"updates": 0}

    def update(self, rollout: Rollout, reward_fn: RewardFunction, progress: float) -> Metrics:
        def opposite(batch: Batch) -> Rewards:
            return Rewards(*(-part for part in reward_fn(batch)))

        metrics = self.player.update(rollout, reward_fn, progress)
        self._count["updates"] += 1
        rate = min(1.0, _FORGETTING / self._count["updates"])
        self._average.follow(self.player.policy.parameters(), rate)
        if self.opponent is not None:
            swapped = replace(rollout, is_own=~rollout.is_own)
            theirs = self.opponent.update(swapped, opposite, progress)
            metrics |= {f"opponent_{name}": value for name, value in theirs.items()}
        return metrics

    def parts(self) -> dict[str, Any]:
        learners = {"player": self.player, "opponent": self.opponent}
        return learners | {"average": self._average, "count": self._count}
