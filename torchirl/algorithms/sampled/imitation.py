"""The sampled trainers that learn from demonstrations."""

import copy
from abc import ABC
from dataclasses import dataclass
from typing import Any

from torchirl.algorithms.sampled.expert import Expert
from torchirl.algorithms.sampled.loop import SampledTrainer
from torchirl.core import checks
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.core.reward_forms import reward_form
from torchirl.core.seeds import random_stream
from torchirl.models.encoder import Encoder
from torchirl.models.linear_reward import UserLinear
from torchirl.models.policy import NeuralPolicy
from torchirl.models.reward import INPUTS, NeuralReward
from torchirl.rl.batch import Batch


@dataclass(eq=False, repr=False)
class SampledImitation(SampledTrainer, ABC):
    demos: Demonstrations

    def _demonstrations(self) -> Demonstrations:
        demos = self._stage.conform(self.demos)
        self._expert = Expert.of(demos, self._stage.env)
        self._notes = demos.notes
        return demos

    def _outcome(self) -> dict[str, Any]:
        outcome = super()._outcome()
        return outcome | {"warnings": [*self._notes, *outcome.get("warnings", ())]}

    def _reward_model(
        self, form: Any, inputs: str, policy: NeuralPolicy, probe: Batch
    ) -> NeuralReward:
        """Refuses `inputs` that the demonstrations cannot supply."""
        has_actions = self.demos.actions is not None
        if checks.choice("inputs", inputs, INPUTS) == "state_action" and not has_actions:
            raise InputError(
                "inputs=state_action needs actions, and the demonstrations have none. "
                "Use inputs=state."
            )
        if inputs == "transition" and not self.demos.has_next.any():
            raise InputError(
                "inputs=transition needs next observations, and the demonstrations have none."
            )
        actions = Encoder(self._stage.env.action_space)
        actions.standardise(None, probe.actions)
        rng = random_stream(self.seed, "reward")
        model = NeuralReward(reward_form(form), inputs, copy.deepcopy(policy.encoder), actions, rng)
        if isinstance(model.network, UserLinear):
            shown, random = (
                (x.observations, model.second_input(x.actions, x.next_observations))
                for x in (self._expert.steps, probe)
            )
            model.network.standardise(shown, random)
        return model.to(self._stage.device)
