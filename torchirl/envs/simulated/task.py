"""Demonstrating and scoring by running episodes."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from torchirl.core import checks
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
        self.env, self.expert_env, self.test_env = env, expert_env, test_env
        self.test_episodes = checks.integer("test_episodes", test_episodes, 2)
        self._make_expert = make_expert or _expert_of

    @cached_property
    def expert(self) -> Policy | None:
        """The demonstrator. It is planned on first use, so a run from a file may never need it."""
        return self._make_expert(self.expert_env)

    def demonstrate(
        self, *, episodes: int = 10, actions: bool = True, seed: int = 0
    ) -> Demonstrations:
        checks.flag("actions", actions)
        if self.expert is None:
            raise InputError(
                "This environment has no built-in expert. "
                "Give demonstrations with demos=file demos.path=..."
            )
        steps = checks.integer("episodes", episodes) * self.expert_env.time_limit
        checks.fits_in_memory(f"{steps:,} steps", 100 * steps, "Ask for fewer episodes.")
        rng = random_stream(seed, "demonstrations")
        shown = run_episodes(
            self.expert_env, self.expert, episodes, rng, record=True
        ).demonstrations
        assert shown is not None
        return shown if actions else shown.without_actions()

    def evaluate(
        self, policy: Policy, *, seed: int = 0, recorded_return: float | None = None
    ) -> Scores:
        """Mean returns from the same starts. The reference is an expert of the test dynamics."""
        random, random_error = self._mean_return(
            RandomPolicy(self.test_env.action_space), seed, sample=True
        )
        if random is None:
            return Scores()
        expert, expert_error = None, 0.0
        if recorded_return is not None and self.test_env == self.expert_env:
            expert = recorded_return
        elif self._test_expert is not None:
            expert, expert_error = self._mean_return(self._test_expert, seed)
        resolution = _STANDARD_ERRORS * math.hypot(expert_error, random_error)
        return Scores(self._mean_return(policy, seed)[0], expert, random, resolution)

    def _mean_return(
        self, policy: Policy, seed: int, sample: bool = False
    ) -> tuple[float | None, float]:
        """The mean and its standard error; no mean where the rewards are not numbers."""
        rng = random_stream(seed, "evaluation")
        count = self.test_episodes
        returns = run_episodes(self.test_env, policy, count, rng, sample=sample).returns
        if not np.isfinite(returns).all():
            return None, 0.0
        return float(returns.mean()), float(returns.std(ddof=1)) / math.sqrt(count)

    @cached_property
    def _test_expert(self) -> Policy | None:
        return self.expert if self.test_env == self.expert_env else self._make_expert(self.test_env)


def _expert_of(env: Env) -> Policy | None:
    return env.make_expert() if isinstance(env, Simulator) else None
