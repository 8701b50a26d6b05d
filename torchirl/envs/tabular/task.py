"""Experts and exact scores for tabular models."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, draw_rows
from torchirl.core.demonstrations import Demonstrations, Occupancy
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.policy import Policy, TabularPolicy
from torchirl.core.seeds import random_stream
from torchirl.envs.task import Scores, Task
from torchirl.tabular.planning import Planner
from torchirl.tabular.sampling import default_horizon, sample_episodes, sample_steps


@dataclass(eq=False)
class TabularTask(Task):
    """Three models with the same states and actions, and the reward that the expert pursues.

    Attributes:
        reward: (S, A), or None where it is unknown; there is then no expert and no score.
        expert_temperature: 0 for an optimal, deterministic expert; above that, a soft one.
        grid: (rows, columns) where the states are the cells of a grid, row by row.
        expert_reward, test_reward: Where a reward is paid on arrival, its mean in those dynamics.
    """

    env: TabularMDP
    expert_env: TabularMDP
    test_env: TabularMDP
    reward: Array | None = field(repr=False)
    expert_temperature: float = 1.0
    grid: tuple[int, int] | None = None
    expert_reward: Array | None = field(default=None, repr=False)
    test_reward: Array | None = field(default=None, repr=False)

    @cached_property
    def expert(self) -> TabularPolicy:
        """Planned in the expert's own dynamics."""
        if self.reward is None:
            raise InputError(
                "This environment has no true reward, and so no expert to watch. "
                "Give your own demonstrations: demos=file demos.path=FILE."
            )
        reward = self.reward if self.expert_reward is None else self.expert_reward
        policy = self._expert_planner.plan(reward, temperature=self.expert_temperature).policy
        if self.expert_temperature == 0 and self.env.discount < 1:
            # Without a discount, a fixed choice among ties might never end the episode.
            first_best = np.arange(self.env.n_actions) == policy.argmax(axis=1)[:, None]
            policy = (first_best & self.env.available).astype(float)
        return TabularPolicy(policy, self.env.states, self.env.actions)

    def demonstrate(
        self,
        *,
        episodes: int | None = None,
        horizon: int | None = None,
        samples: int | None = None,
        off_policy: bool = False,
        actions: bool = True,
        seed: int = 0,
    ) -> Demonstrations:
        """Let the expert act in its own dynamics.

        Args:
            episodes: By default 1,000, or ⌊ln samples⌋ if `samples` is given.
            horizon: Episodes are cut off after so many steps; by default, once γ^t falls to 0.01.
            samples: In place of `horizon`, the exact number of steps. Where an episode
                terminates early, a further one takes the rest of its share.
            off_policy: Moves are uniformly random, and the expert only labels the states.
        """
        mdp, rng = self.expert_env, random_stream(seed, "demonstrations")
        expert = self.expert.probabilities
        mover = mdp.uniform_policy if checks.flag("off_policy", off_policy) else expert
        if off_policy and not actions:
            raise InputError("Off-policy states say nothing of the expert. Keep the actions.")
        if samples is None:
            count = 1000 if episodes is None else checks.integer("episodes", episodes)
            length = default_horizon(mdp) if horizon is None else checks.integer("horizon", horizon)
            demos = sample_episodes(mdp, mover, count, length, rng)
        elif horizon is None:
            samples = checks.integer("samples", samples)
            count = max(1, int(np.log(samples))) if episodes is None else episodes
            count = checks.integer("episodes", count, 1, samples)
            demos = sample_steps(mdp, mover, samples, count, rng)
        else:
            raise InputError("samples fixes the length of the episodes. Leave horizon out.")
        if off_policy:
            demos = replace(demos, actions=draw_rows(expert[demos.observations], rng))
        return demos if checks.flag("actions", actions) else demos.without_actions()

    def expert_occupancy(self, *, actions: bool = True) -> Occupancy:
        """The expert's exact occupancy, which is what endlessly many episodes would show."""
        choices = self._expert_planner.occupancy(self.expert.probabilities)
        occupancy = self.expert_env.with_arrivals(choices)
        return Occupancy(occupancy if checks.flag("actions", actions) else occupancy.sum(axis=1))

    def evaluate(
        self, policy: Policy, *, seed: int = 0, recorded_return: float | None = None
    ) -> Scores:
        """Exact discounted returns, so the seed and a recorded return play no part."""
        if self.reward is None:
            return Scores()
        if not isinstance(policy, TabularPolicy) or policy.probabilities.shape != self.env.shape:
            raise InputError(f"The policy was not made for this model, a {self.env}.")
        mdp = self.test_env
        planner = self._expert_planner if mdp is self.expert_env else Planner(mdp)
        reward = self.reward if self.test_reward is None else self.test_reward

        def mean_return(probabilities: Array) -> float | None:
            value = float(mdp.start @ planner.value(probabilities, reward))
            # Without a discount, a policy that never ends its episodes has no return.
            return value if abs(value) <= 1e10 * np.abs(reward).max() else None

        policies = policy.probabilities, self.expert.probabilities, mdp.uniform_policy
        own, expert, random = map(mean_return, policies)
        return Scores(own, expert, random, resolution=1e-8 * abs(random or 0.0) + 1e-12)

    @cached_property
    def _expert_planner(self) -> Planner:
        return Planner(self.expert_env)
