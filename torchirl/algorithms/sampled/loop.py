"""The one loop of the sampled methods: collect, fit the reward, improve the players."""

import time
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Protocol

from torchirl.algorithms.sampled.stage import Stage
from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError, TrainingError
from torchirl.core.seeds import random_stream
from torchirl.core.trainer import Metrics, Status, Trainer
from torchirl.models.devices import threads_for, torch_threads
from torchirl.models.policy import NeuralPolicy
from torchirl.rl.batch import Batch, Rewards
from torchirl.rl.collector import Collector
from torchirl.rl.learner import LearnerSettings
from torchirl.rl.players import Players
from torchirl.rl.ppo import PPO
from torchirl.rl.sac import SAC

# The α of the robust forms, where no model tells how much the expert slipped.
ROBUST_ALPHA = 0.9
# A snapshot to go back to can cost as much as an update, so tiny batches share one.
_STEPS_A_SNAPSHOT = 32
_LEARNERS = {"ppo": PPO, "sac": SAC}


class RewardLearner(Protocol):
    """All that separates one sampled method from another."""

    #: The weight of the player's entropy bonus; None where the method asks for none.
    temperature: float | None

    def update(self, batch: Batch, progress: float) -> Metrics:
        """Learn from the game's newest steps, (time, copies)."""

    def reward(self, steps: Batch) -> Rewards: ...

    def outcome(self, stage: Stage) -> dict[str, Any]:
        """Its fields of the `Result`."""

    def state_dict(self) -> Tree: ...

    def load_state_dict(self, state: Tree) -> None: ...


@dataclass(eq=False, repr=False)
class SampledTrainer(Trainer):
    """Trains a policy in a simulator, on whatever reward its subclass supplies.

    Args:
        env: An `Env`, a tabular model, or a Gymnasium id, environment or factory.
        rl: "ppo", "sac", or a `PPO` or `SAC` with settings of your own.
        alpha: The chance that the player, not the opponent, moves.
        start: A trained policy to begin from.
    """

    env: Any
    _: KW_ONLY
    rl: Any = "ppo"
    alpha: float = 1.0
    start: Any = None
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        super().__init__()
        alpha = checks.number("alpha", self.alpha, 0, 1, above=True)
        settings = self.rl
        if not isinstance(settings, LearnerSettings):
            settings = _LEARNERS[checks.choice("rl", settings, _LEARNERS)]()
        self._stage = stage = Stage(self.env, self.device)
        if copies := stage.env.most_copies:
            rollout = max(1, settings.envs * settings.rollout // copies)
            settings = replace(settings, envs=copies, rollout=rollout)
        self._settings, self.planned_iterations = settings, settings.batches
        self._discount = settings.discount if stage.mdp is None else min(stage.mdp.discount, 0.999)
        if stage.mdp is not None and settings.discount != LearnerSettings.discount:
            raise InputError("A tabular model brings its own discount. Set env.discount instead.")
        shown = self._demonstrations()
        self._collector = Collector(stage.env, settings.envs, self.seed)
        with torch_threads(1):
            policy = stage.new_policy(
                settings.hidden, settings.network, random_stream(self.seed, "policy")
            )
            if self.start is None and shown is not None and shown.actions is not None:
                policy.head.fit_to(shown.actions)
            probe = self._collector.collect(settings.probe, policy).flat()
            policy.encoder.standardise(
                None if shown is None else shown.observations, probe.observations
            )
            if self.start is not None:
                policy = stage.adopt(self.start)
            self._rewards = self._reward_learner(policy, probe)
            temperature = self._rewards.temperature
            self._players = Players(settings, policy, alpha, self._discount, temperature, self.seed)
        self._threads = threads_for(policy, settings.minibatch)
        self._last_good = self._state()

    def _demonstrations(self) -> Demonstrations | None:
        """Check the demonstrations, if there are any, and return them in the simulator's terms."""
        return None

    @abstractmethod
    def _reward_learner(self, policy: NeuralPolicy, probe: Batch) -> RewardLearner:
        """`probe` holds flat steps of random play."""

    def _advance(self) -> Metrics:
        started, settings, players = time.perf_counter(), self._settings, self._players
        progress = self.iterations / settings.batches
        spacing = max(1, _STEPS_A_SNAPSHOT // (settings.envs * settings.rollout))
        before = self._last_good if self.iterations % spacing else self._state()
        try:
            with torch_threads(self._threads):
                batch = self._collector.collect(settings.rollout, players.policy, players.rival)
                metrics = self._collector.metrics() | self._learn(batch, progress)
        except TrainingError as error:
            self._restore(self._last_good)
            raise TrainingError(f"Iteration {self.iterations + 1}: {error}") from error
        # Only now is it known that the state before this iteration was sound.
        self._last_good = before
        if self.iterations + 1 >= settings.batches:
            self.status = Status.BUDGET_SPENT
        speed = batch.own.size / (time.perf_counter() - started)
        return {
            **metrics,
            "env_steps": self._env_steps(self.iterations + 1),
            "steps_per_second": speed,
        }

    def _learn(self, batch: Batch, progress: float) -> Metrics:
        metrics = self._rewards.update(batch, progress)
        return metrics | self._players.update(batch, self._rewards.reward, progress)

    def _env_steps(self, iterations: int) -> int:
        return self._settings.envs * (self._settings.probe + iterations * self._settings.rollout)

    def _outcome(self) -> dict[str, Any]:
        return {
            "policy": self._stage.deliver_policy(self._players.average),
            "alpha": float(self.alpha),
            "env_steps": self._env_steps(self.iterations),
            **self._rewards.outcome(self._stage),
        }

    def _state(self) -> Tree:
        return {name: part.state_dict() for name, part in self._parts.items()}

    def _restore(self, state: Tree) -> None:
        for name, part in self._parts.items():
            part.load_state_dict(state[name])
        self._last_good = state

    @property
    def _parts(self) -> dict[str, Any]:
        return {"collector": self._collector, "players": self._players, "rewards": self._rewards}
