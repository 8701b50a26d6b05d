"""Demonstrating and scoring by running episodes."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.env import Env
from torchirl.core.errors import InputError
from torchirl.core.policy import Policy
from torchirl.core.seeds import random_stream
from torchirl.envs.simulated.base import Simulator
from torchirl.envs.task import Scores, Task
from torchirl.rl.episodes import RandomPolicy, run_episodes

# Mean returns closer than this many standard errors count as equal.
_STANDARD_ERRORS = 2


class SimulatedTask(Task):
    """The learner's, the expert's and the test's simulators. Built-in ones bring an expert."""

    env: Env

    def __init__(
        self,
        env: Env,
        expert_env: Env,
        test_env: Env,
        test_episodes: int = 200,
        make_expert: Callable[[Env], Policy | None] | None = None,
    ) -> None:
        # Equal ones become one, and so stay equal if a time limit is found for it later.
        self.env, self.test_env = env, test_env
        self.expert_env = test_env if expert_env == test_env else expert_env
        self.test_episodes = checks.integer("test_episodes", test_episodes, 2)
        self._make_expert = make_expert or _expert_of
        self._references: dict[tuple[bool, int, int | None], Array] = {}

    @cached_property
    def expert(self) -> Policy | None:
        """The demonstrator. It is planned on first use, so a run from a file may never need it."""
        return self._make_expert(self.expert_env)

    def demonstrate(
        self, *, episodes: int = 10, actions: bool = True, seed: int = 0
    ) -> Demonstrations:
        """Record episodes of the expert in its own dynamics; `actions=False` keeps only states."""
        checks.flag("actions", actions)
        if self.expert is None:
            raise InputError(
                "This environment has no built-in expert. "
                "Give demonstrations with demos=file demos.path=..."
            )
        steps = checks.integer("episodes", episodes) * (self.expert_env.time_limit or 1)
        checks.fits_in_memory(f"{steps:,} steps", 100 * steps, "Ask for fewer episodes.")
        rng = random_stream(seed, "demonstrations")
        shown = run_episodes(
            self.expert_env, self.expert, episodes, rng, record=True
        ).demonstrations
        assert shown is not None
        return shown if actions else shown.without_actions()

    def evaluate(
        self,
        policy: Policy,
        *,
        seed: int = 0,
        recorded_return: float | None = None,
        recorded_length: int | None = None,
        episodes: int | None = None,
    ) -> Scores:
        """Mean returns from the same starts. The reference is an expert of the test dynamics.

        Args:
            policy: It takes its most likely actions.
            seed: Fixes the starts. The random policy and the expert run once for each seed.
            recorded_return: The demonstrator's mean return. It stands for the expert's if the
                test dynamics are the expert's, and counts as exact in `score_error`.
            recorded_length: The longest demonstration. If episodes prove never to end, they are
                cut there, so that returns compare with the recorded one.
            episodes: How many the policy runs; `test_episodes` by default.
        """
        count = self.test_episodes if episodes is None else checks.integer("episodes", episodes)
        is_recorded = recorded_return is not None and self.test_env is self.expert_env
        limit = self.test_env.time_limit
        random = self._reference(False, seed, recorded_length)
        if not np.isfinite(random).all():
            return Scores()
        expert = np.array([recorded_return] if is_recorded else [], dtype=float)
        if not is_recorded and self._test_expert is not None:
            expert = self._reference(True, seed, recorded_length)
        own = self._returns(policy, count, seed, recorded_length)
        if self.test_env.time_limit != limit:
            # Episodes proved endless on the way, and all returns must be over the new limit.
            return self.evaluate(policy, seed=seed, recorded_return=recorded_return, episodes=count)
        return _scores(own, expert, random)

    def _reference(self, of_expert: bool, seed: int, endless_limit: int | None) -> Array:
        """The returns of the expert, or of the random policy."""
        key = of_expert, seed, self.test_env.time_limit
        if key not in self._references:
            policy = self._test_expert if of_expert else RandomPolicy(self.test_env.action_space)
            assert policy is not None
            self._references[key] = self._returns(
                policy, self.test_episodes, seed, endless_limit, sample=not of_expert
            )
        return self._references[key]

    def _returns(
        self, policy: Policy, count: int, seed: int, endless_limit: int | None, sample: bool = False
    ) -> Array:
        rng = random_stream(seed, "evaluation")
        return run_episodes(
            self.test_env, policy, count, rng, sample=sample, endless_limit=endless_limit
        ).returns

    @cached_property
    def _test_expert(self) -> Policy | None:
        return self.expert if self.test_env is self.expert_env else self._make_expert(self.test_env)


def _scores(own: Array, expert: Array, random: Array) -> Scores:
    """From the returns of each episode. There is no mean where the rewards are not numbers."""
    means = [
        float(each.mean()) if len(each) and np.isfinite(each).all() else None
        for each in (own, expert, random)
    ]
    resolution = _STANDARD_ERRORS * math.hypot(_standard_error(expert), _standard_error(random))
    scores = Scores(means[0], means[1], means[2], resolution)
    if scores.score is None or len(own) < 2:
        return scores
    # The delta method. Episodes of equal number share a start, so their errors are summed first.
    weights = 1.0, -scores.score, scores.score - 1
    influences = np.zeros(max(len(own), len(expert), len(random)))
    for weight, each in zip(weights, (own, expert, random), strict=True):
        if (count := len(each)) > 1:
            influences[:count] += weight * (each - each.mean()) / math.sqrt(count * (count - 1))
    error = np.linalg.norm(influences) / abs(expert.mean() - random.mean())
    return replace(scores, score_error=float(error))


def _standard_error(returns: Array) -> float:
    if len(returns) < 2 or not np.isfinite(returns).all():
        return 0.0
    return float(returns.std(ddof=1)) / math.sqrt(len(returns))


def _expert_of(env: Env) -> Policy | None:
    return env.make_expert() if isinstance(env, Simulator) else None
