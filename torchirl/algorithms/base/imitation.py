"""The trainers that play, and learn their reward from demonstrations."""

import copy
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from torchirl.algorithms.base.endings import Endings
from torchirl.algorithms.base.expert import ExpertBatches
from torchirl.algorithms.base.online import USUAL_HORIZON, OnlineTrainer
from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.core.reward_forms import reward_form
from torchirl.core.seeds import random_stream
from torchirl.core.trainer import Metrics
from torchirl.envs.mismatch import measure_mismatch, mismatch_obstacle
from torchirl.models.encoder import Encoder
from torchirl.models.linear_reward import UserLinear
from torchirl.models.reward import INPUTS, NeuralReward
from torchirl.models.state import state_of
from torchirl.rl.batch import Batch, Rewards, Rollout, model_rewards
from torchirl.rl.learner import Anchor, Role
from torchirl.rl.sac import AnchoredSAC

# The latest play is this many steps, or one rollout if that is more.
_WINDOW = 2048
_SNAPSHOTS = 24


@dataclass(eq=False, repr=False)
class ImitationTrainer(OnlineTrainer):
    """A subclass writes `make_reward` and `fit_reward`.

    Args:
        demos: Episodes or single steps, with or without actions.

    Attributes:
        expert: The demonstrations as `ExpertBatches`.
        reward_model: The `NeuralReward` in training.
        is_anchored: Whether the learner is `AnchoredSAC`.
    """

    demos: Demonstrations

    @abstractmethod
    def make_reward(self, probe: Batch) -> NeuralReward:
        """Usually by `new_reward`."""

    @abstractmethod
    def fit_reward(self, progress: float) -> Metrics:
        """Improve `reward_model`, on `expert` and `played()`."""

    def neutral_reward(self) -> float:
        """The reward of a step that favours neither side."""
        return 0.0

    def delivered_reward(self) -> NeuralReward:
        """The mean of the rewards that shaped the player.

        The latest one shows only what the player still lacks, and a new player would be misled.
        """
        return self.reward_model.averaged(self._memory["snapshots"] or [self.snapshot()])

    def snapshot(self) -> Tree:
        """The weights that join that mean."""
        return state_of(self.reward_model.weights())

    def played(self) -> Batch:
        """The steps that stand for the policy: all so far if it is anchored, else the latest."""
        replay = self.players.player.replay
        return replay.steps if self.is_anchored and replay else self.recent().flat()

    def recent(self) -> Batch:
        """(time, copies) the latest steps."""
        return Batch(**self._memory["recent"])

    def new_reward(self, form: Any, inputs: str, probe: Batch) -> NeuralReward:
        """Refuses `inputs` that the demonstrations cannot supply."""
        if checks.choice("inputs", inputs, INPUTS) == "state_action" and self.demos.actions is None:
            raise InputError(
                "inputs=state_action needs actions, and the demonstrations have none. "
                "Use inputs=state."
            )
        if inputs == "transition" and not self.demos.has_next.any():
            raise InputError(
                "inputs=transition needs next observations, and the demonstrations have none."
            )
        encoder, actions = copy.deepcopy(self.policy.encoder), Encoder(self.policy.action_space)
        actions.standardise(None, probe.actions)
        rng = random_stream(self.seed, "reward")
        model = NeuralReward(reward_form(form), inputs, encoder, actions, rng)
        if isinstance(model.network, UserLinear):
            shown, random = (
                (x.observations, model.second_input(x.actions, x.next_observations))
                for x in (self.expert.steps, probe)
            )
            model.network.standardise(shown, random)
        return model.to(self.adapter.device)

    def setup(self) -> None:
        self.expert = ExpertBatches(self.demos, self.adapter.env)
        self._warnings = list(self.expert.demos.notes)
        super().setup()
        if mismatch_obstacle(self.adapter.env, self.demos) is None:
            mismatch = measure_mismatch(self.adapter.env, self.demos, self.seed)
            if mismatch.matters:
                self._warnings.append(
                    f"The simulator cannot reproduce the demonstrations. {mismatch} The policy is "
                    "for your simulator; for the expert's world, train with its physics."
                )

    def budget(self) -> int:
        return super().budget() if self.demos.actions is None else AnchoredSAC.steps

    def calibrate(self) -> Batch:
        shown, policy, collector = self.expert.demos, self.policy, self.collector
        if self.start is None and shown.actions is not None:
            policy.head.fit_to(shown.actions)
        probe = collector.collect(self.learner_settings.probe, policy).flat()
        policy.encoder.standardise(shown.observations, probe.observations)
        whole = shown.sampled_from or shown
        if self.adapter.env.time_limit is None:
            collector.horizon = max(USUAL_HORIZON, int(whole.lengths.max()))
        if self.expert.cut_at and self._begin_as_episodes_do(whole):
            # Any later step would look unlike the expert's, and the policy would learn to avoid it.
            collector.horizon = self.expert.cut_at
            self._warnings.append(
                f"Every demonstration was cut off within {collector.horizon:,} steps, so training "
                "was too. Beyond that, the policy only generalises. Longer episodes would teach it."
            )
        return probe

    def setup_reward(self, probe: Batch) -> None:
        self.is_anchored = isinstance(self.learner_settings, AnchoredSAC)
        self.reward_model = self.make_reward(probe)
        self._endings = Endings(self.reward_model, self.expert, random_stream(self.seed, "endings"))
        self._expert_mean = self._mean_input(self.expert.steps)
        self._memory: Tree = {"recent": None, "snapshots": [], "feature_gap": None}

    def role(self) -> Role:
        expert, has_actions = self.expert, self.demos.actions is not None
        usable = slice(None) if has_actions else expert.demos.has_next
        anchor = Anchor(
            expert.steps[usable], expert.has_outcome[usable], has_actions, self.start is None
        )
        temperature = None if self.is_anchored else self.reward_model.temperature
        return Role(self.discount, temperature, anchor=anchor if len(anchor.steps) else None)

    def update_reward(self, rollout: Rollout, progress: float) -> Metrics:
        memory, length = self._memory, max(len(rollout), _WINDOW // rollout.terminated.shape[1])
        earlier = [] if memory["recent"] is None else [self.recent()]
        memory["recent"] = vars(Batch.join([*earlier, rollout])[-length:])
        metrics = self.fit_reward(progress)
        self._endings.update(rollout, self.played(), self.neutral_reward())
        gaps = self._mean_input(self.recent().flat()) - self._expert_mean
        memory["feature_gap"] = gap = float(gaps.abs().max())
        # The early rounds shape the player most, so they are sampled most.
        if len(memory["snapshots"]) <= _SNAPSHOTS * (1 - (1 - progress) ** 4):
            memory["snapshots"] = [*memory["snapshots"], self.snapshot()]
        absorbing = float(self.reward_model.absorbing)
        return {"feature_gap": gap, **metrics, "absorbing_reward": absorbing}

    def rewards(self, batch: Batch) -> Rewards:
        return model_rewards(self.reward_model, batch)

    def outcome(self) -> dict[str, Any]:
        reward = copy.deepcopy(self.delivered_reward())
        reward.temperature = self.players.player.role.temperature
        warnings = list(self._warnings)
        has_ended = self._memory["recent"] and self.played().terminated.any()
        if has_ended and self.expert.ending_rate is None:
            warnings.append(
                "The demonstrations are single steps, so ending an episode was neither sought nor "
                "shunned. Give whole episodes, or a `terminated` column or array."
            )
        return super().outcome() | {
            "reward": self.adapter.deliver_reward(reward),
            "feature_gap": self._memory["feature_gap"],
            "warnings": warnings,
        }

    def parts(self) -> dict[str, Any]:
        own = {"endings": self._endings, "memory": self._memory}
        return super().parts() | {"model": self.reward_model.weights()} | own

    @torch.no_grad()
    def _begin_as_episodes_do(self, demos: Demonstrations) -> bool:
        """Clips from anywhere in an episode may show all its phases."""
        starts = self.policy.encoder(self.collector.starts)
        firsts = self.policy.encoder(demos.observations[demos.bounds[:-1]])
        own, theirs = ((x - starts.mean(dim=0)).square().mean(dim=0) for x in (starts, firsts))
        return bool((theirs <= 16 * own + 0.01).all())

    def _mean_input(self, steps: Batch) -> Tensor:
        return self.policy.encoder(steps.observations[:: len(steps) // 4096 + 1]).mean(dim=0)
