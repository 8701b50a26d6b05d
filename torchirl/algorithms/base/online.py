"""The one loop of the methods that play: collect, fit the reward, improve the players."""

import math
import time
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import torch

from torchirl.algorithms.base.deep import DeepTrainer
from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.env import ArrayEnv
from torchirl.core.errors import InputError, TrainingError
from torchirl.core.seeds import random_stream
from torchirl.core.trainer import Metrics, Status
from torchirl.models.devices import threads_for, torch_threads
from torchirl.models.perceptron import using_kernel
from torchirl.rl.batch import Batch, Rewards, Rollout
from torchirl.rl.choice import choose_learner
from torchirl.rl.collector import Collector
from torchirl.rl.learner import LearnerSettings, Role
from torchirl.rl.players import Players

# The α of the robust forms, where no model tells how much the expert slipped.
ROBUST_ALPHA = 0.9
# A snapshot to go back to costs a twentieth of a small iteration, so several share one.
_ITERATIONS_A_SNAPSHOT = 8
_DISCOUNT = 0.97
#: Training cuts episodes here at the earliest, where the simulator declares no limit.
USUAL_HORIZON = 1000


@dataclass(eq=False, repr=False, kw_only=True)
class OnlineTrainer(DeepTrainer):
    """Trains a policy in a simulator. A subclass writes `rewards`, and may use the other hooks.

    Args:
        rl: The learner: "ppo", "sac", "anchored", or a `PPO`, `SAC` or `AnchoredSAC`. By default
            it is PPO on our batched simulators, and `AnchoredSAC` on any other. A dictionary such
            as `{"steps": 50_000}` changes the default's settings.
        alpha: The chance that the player, not the opponent, moves.
        start: A trained policy to begin from.

    Attributes:
        policy: The `NeuralPolicy` in training.
        learner_settings: What `rl` stands for.
        collector, players: They play, and learn from the play.
    """

    rl: Any = None
    alpha: float = 1.0
    start: Any = None

    def setup(self) -> None:
        alpha = checks.number("alpha", self.alpha, 0, 1, above=True)
        self.learner_settings = settings = self._learner_settings()
        self.planned_iterations, self.discount = settings.batches, self._discount()
        self.collector = Collector(self.adapter.env, settings.envs, self.seed)
        if self.adapter.env.time_limit is None:
            self.collector.horizon = USUAL_HORIZON
        with torch_threads(1):
            self.policy = self.adapter.new_policy(
                settings.hidden,
                random_stream(self.seed, "policy"),
                network=settings.network,
                distribution=settings.distribution,
                activation=settings.activation,
            )
            probe = self.calibrate()
            if self.start is not None:
                self.policy = self.adapter.adopt(self.start)
            self.setup_reward(probe)
            self.players = Players(settings, self.policy, self.role(), alpha, self.seed)
        self._threads = threads_for(self.policy, settings.minibatch)
        self._last_good = self.save_state()

    def budget(self) -> int:
        """The default learner's steps on a simulator that is not ours."""
        return 300_000

    def calibrate(self) -> Batch:
        """Give the new policy its scales. Returns steps of random play."""
        probe = self.collector.collect(self.learner_settings.probe, self.policy).flat()
        self.policy.encoder.standardise(None, probe.observations)
        return probe

    def setup_reward(self, probe: Batch) -> None:
        """Build whatever `rewards` needs, given steps of random play."""

    def role(self) -> Role:
        """What is asked of the player."""
        return Role(self.discount)

    def update_reward(self, rollout: Rollout, progress: float) -> Metrics:
        """Learn from the newest steps. `progress` is the share of the budget that is spent."""
        return {}

    @abstractmethod
    def rewards(self, batch: Batch) -> Rewards:
        """What the player earns for a flat batch."""

    def learn(self, rollout: Rollout, progress: float) -> Metrics:
        """Update the reward, and then the players."""
        metrics = self.update_reward(rollout, progress)
        return metrics | self.players.update(rollout, self.rewards, progress)

    def advance(self) -> Metrics:
        started, settings = time.perf_counter(), self.learner_settings
        before = self._last_good if self.iterations % _ITERATIONS_A_SNAPSHOT else self.save_state()
        try:
            with torch_threads(self._threads), using_kernel(), torch.enable_grad():
                rollout = self.collector.collect(settings.rollout, self.policy, self.players.rival)
                learned = self.learn(rollout, self.iterations / settings.batches)
            if not all(map(math.isfinite, learned.values())):
                raise TrainingError(
                    "Training diverged: a loss is not finite. Lower the learning rates."
                )
        except TrainingError as error:
            self.load_state(self._last_good)
            raise TrainingError(f"Iteration {self.iterations + 1}: {error}") from error
        # Only now is it known that the state before this iteration was sound.
        self._last_good = before
        if self.iterations + 1 >= settings.batches:
            self.status = Status.BUDGET_SPENT
        return {
            **self.collector.metrics(),
            **learned,
            "env_steps": self.env_steps(self.iterations + 1),
            "steps_per_second": rollout.terminated.size / (time.perf_counter() - started),
        }

    def env_steps(self, iterations: int) -> int:
        """The steps played once so many iterations are done."""
        settings = self.learner_settings
        return settings.envs * (settings.probe + iterations * settings.rollout)

    def outcome(self) -> dict[str, Any]:
        return {
            "policy": self.adapter.deliver_policy(self.players.average),
            "alpha": float(self.alpha),
            "discount": self.discount,
            "details": {"learner": type(self.learner_settings).__name__},
            "env_steps": self.env_steps(self.iterations),
        }

    def parts(self) -> dict[str, Any]:
        scales = {"encoder": self.policy.encoder, "head": self.policy.head}
        return {"collector": self.collector, "players": self.players, **scales}

    def load_state(self, state: Tree) -> None:
        super().load_state(state)
        self._last_good = state

    def _learner_settings(self) -> LearnerSettings:
        env = self.adapter.env
        settings = choose_learner(self.rl, isinstance(env, ArrayEnv), {"steps": self.budget()})
        if copies := env.most_copies:
            rollout = max(1, settings.envs * settings.rollout // copies)
            return replace(settings, envs=copies, rollout=rollout)
        return settings

    def _discount(self) -> float:
        chosen, mdp = self.learner_settings.discount, self.adapter.mdp
        if mdp is None:
            return _DISCOUNT if chosen is None else chosen
        if chosen not in (None, mdp.discount):
            raise InputError(
                f"rl.discount is {chosen}, but a tabular model brings its own, {mdp.discount}. "
                "Set env.discount instead."
            )
        return min(mdp.discount, 0.999)
