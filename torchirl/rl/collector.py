"""Stepping an environment with the player and, now and then, its rival."""

import copy

import numpy as np
import torch

from torchirl.core.arrays import Array, Tree
from torchirl.core.env import Env
from torchirl.core.errors import TrainingError
from torchirl.core.seeds import random_stream
from torchirl.core.trainer import Metrics
from torchirl.models.policy import NeuralPolicy
from torchirl.rl.batch import Rollout
from torchirl.rl.learner import Rival

_LOGGED_EPISODES = 50


class Collector:
    """Plays in so many `copies` of an environment. Episodes run on from one rollout to the next.

    Attributes:
        starts: The first observations of the copies.
        horizon: If set, episodes are truncated after so many steps.
    """

    def __init__(self, env: Env, copies: int, seed: int) -> None:
        self._env, self._rng = copy.copy(env), random_stream(seed, "actions")
        copies = env.most_copies or copies
        self.starts = self._env.reset(copies, random_stream(seed, "environment"))
        self._observations = self.starts
        self.horizon: int | None = None
        # Copies that all began together would show one phase of an episode in each batch.
        self._env.clocks = np.arange(copies) * (env.time_limit or 0) // copies
        self._tally = EpisodeTally(self._env.clocks > 0)

    @torch.inference_mode()
    def collect(self, steps: int, policy: NeuralPolicy, rival: Rival | None = None) -> Rollout:
        """(steps, copies) of the policy's samples. A `rival` takes its share of the moves."""
        env, head, rng, rows = self._env, policy.head, self._rng, []
        if env.interrupted:
            self._observations = env.reset(len(self._observations), rng)
        is_own = np.ones(len(self._observations), dtype=bool)
        for _ in range(steps):
            seen = self._observations
            inputs = policy.encoder(seen)
            samples = head.sample(policy.outputs(inputs), rng)
            taken = chosen = head.to_actions(samples).cpu().numpy()
            if rival is not None:
                is_own = rng.random(len(is_own)) >= rival.share
                theirs = rival.policy.head.sample(rival.policy.outputs(inputs), rng)
                samples = samples.where(policy.encoder.tensors(is_own[:, None]), theirs)
                taken = head.to_actions(samples).cpu().numpy()
            if not np.isfinite(taken).all():
                raise TrainingError(
                    "Training diverged: the policy's actions are not finite. "
                    "Lower the learning rates."
                )
            if self.horizon is not None:
                env.cut(env.clocks + 1 >= self.horizon)
            reached, paid, terminated, truncated, self._observations = env.step(taken)
            if not _is_finite(reached):
                raise TrainingError("The environment returned an observation that is not finite.")
            moved = samples.cpu().numpy()
            rows.append(Rollout(seen, chosen, reached, terminated, truncated, moved, is_own, paid))
        rollout = Rollout.join(rows, np.array)
        self._tally.add(rollout)
        return rollout

    def metrics(self) -> Metrics:
        """The mean return and length of the latest episodes."""
        if len(self._tally.finished) == 0:
            return {}
        mean_return, length = self._tally.finished.mean(axis=0).tolist()
        return {"return": mean_return, "episode_length": length}

    def state_dict(self) -> Tree:
        return {
            "env": self._env.state_dict(),
            "rng": self._rng.bit_generator.state,
            "tally": dict(vars(self._tally)),
        }

    def load_state_dict(self, state: Tree) -> None:
        self._observations = self._env.load_state_dict(state["env"])
        self._rng.bit_generator.state = state["rng"]
        vars(self._tally).update(state["tally"])


class EpisodeTally:
    """Returns and lengths of the latest whole episodes, for the logs."""

    def __init__(self, cut_short: Array) -> None:
        self.cut_short = cut_short
        self.running = np.zeros((len(cut_short), 2))
        self.finished = np.zeros((0, 2))

    def add(self, batch: Rollout) -> None:
        gains = np.stack([batch.env_rewards, np.ones(batch.terminated.shape)], axis=2)
        running, finished = self.running.copy(), [self.finished]
        for gain, ended in zip(gains, batch.terminated | batch.truncated, strict=True):
            running += gain
            if ended.any():
                finished.append(running[ended & ~self.cut_short])
                running[ended], self.cut_short = 0, self.cut_short & ~ended
        self.running, self.finished = running, np.concatenate(finished)[-_LOGGED_EPISODES:]


def _is_finite(values: Array) -> bool:
    if values.dtype.names:
        return all(_is_finite(values[key]) for key in values.dtype.names)
    return values.dtype.kind != "f" or bool(np.isfinite(values).all())
