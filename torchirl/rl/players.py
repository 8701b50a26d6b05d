"""The player and its opponent, who moves with probability 1 − α and minimises the same reward."""

import copy

import torch

from torchirl.core.arrays import Tree
from torchirl.core.seeds import random_stream
from torchirl.core.trainer import Metrics
from torchirl.models.policy import NeuralPolicy
from torchirl.models.weights import flatten_parameters, to_array
from torchirl.rl.batch import Batch, RewardFunction, Rewards
from torchirl.rl.learner import LearnerSettings, Rival, Role

# The average spans about the last eighth of the updates so far.
_FORGETTING = 8


class Players:
    """At α = 1 there is no opponent at all: none is built, and no random number is spent on it."""

    def __init__(
        self,
        settings: LearnerSettings,
        policy: NeuralPolicy,
        alpha: float,
        discount: float,
        temperature: float | None,
        seed: int,
    ) -> None:
        self.policy, self.rival, self._opponent = policy, None, None
        if alpha < 1:
            rng = random_stream(seed, "opponent")
            self.rival = Rival(policy.untrained_twin(rng), 1 - alpha)
            role = Role(discount, None, Rival(policy, alpha))
            self._opponent = settings.learner(self.rival.policy, role, rng)
        role = Role(discount, temperature, self.rival)
        #: The player's recent weights, averaged. It holds steady where the player itself wobbles.
        self.average = copy.deepcopy(policy)
        # Plain RL goes on adjusting the statistics, and both must read the same.
        self.average.encoder = policy.encoder
        self._average_values = flatten_parameters(list(self.average.parameters()))
        self._updates = 0
        self._player = settings.learner(policy, role, random_stream(seed, "player"))

    def update(self, batch: Batch, reward_fn: RewardFunction, progress: float) -> Metrics:
        def opposite(steps: Batch) -> Rewards:
            rewards = reward_fn(steps)
            return Rewards(-rewards.steps, -rewards.absorbing)

        metrics = self._player.update(batch, reward_fn, progress)
        self._updates += 1
        with torch.no_grad():
            latest = torch.nn.utils.parameters_to_vector(self.policy.parameters())
        self._average_values.lerp_(latest, min(1.0, _FORGETTING / self._updates))
        if self._opponent is not None:
            theirs = self._opponent.update(batch._replace(own=~batch.own), opposite, progress)
            metrics |= {f"opponent_{name}": value for name, value in theirs.items()}
        return metrics

    def state_dict(self) -> Tree:
        opponent = None if self._opponent is None else self._opponent.state_dict()
        return {
            "player": self._player.state_dict(),
            "opponent": opponent,
            "average": to_array(self._average_values),
            "updates": self._updates,
        }

    def load_state_dict(self, state: Tree) -> None:
        self._player.load_state_dict(state["player"])
        self._average_values.copy_(torch.from_numpy(state["average"]))
        self._updates = state["updates"]
        if self._opponent is not None:
            self._opponent.load_state_dict(state["opponent"])
