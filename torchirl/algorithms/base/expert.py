"""Demonstrations, as batches like those of play."""

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.env import Env
from torchirl.envs.conform import conform
from torchirl.rl.batch import Batch
from torchirl.rl.episodes import RandomPolicy


class ExpertBatches:
    """Checks demonstrations against an environment, and puts them in its terms.

    Attributes:
        demos: The demonstrations in those terms. Their `notes` say what that changed.
        steps: All of them as a `Batch`. Actions and next observations that were not recorded
            are fillers.
        has_outcome: (steps,) whether it is known what followed: an ending, or which observation.
        endings: The observations in which episodes terminated, or for all we know may have.
        ending_rate: Those endings a step; None if the steps form no episodes.
        cut_at: If every episode was cut short, the length of the longest; otherwise None.
    """

    def __init__(self, demos: Demonstrations, env: Env) -> None:
        self.demos = demos = conform(demos, env)
        ended, is_known = _endings(demos, env)
        terminated = np.zeros(len(demos), dtype=bool)
        terminated[demos.last_steps] = ended & is_known
        actions = demos.actions
        if actions is None:
            actions = RandomPolicy(env.action_space).act(demos.observations)
        self.steps = Batch(demos.observations, actions, demos.next_observations, terminated)
        self.has_outcome = demos.has_next | terminated
        self.has_outcome[demos.last_steps] &= is_known | ~ended

        whole = demos.sampled_from or demos
        if whole is not demos:
            ended, is_known = _endings(whole, env)
        longest = int(whole.lengths.max())
        self.endings: Array = whole.final_observations[ended]
        self.ending_rate = float(ended.sum() / len(whole)) if is_known or longest > 1 else None
        is_cut = not ended.any() and 1 < longest < (env.time_limit or 0)
        self.cut_at = longest if is_cut else None

    def sample(self, count: int, rng: np.random.Generator, with_next: bool = False) -> Batch:
        """Random steps; `with_next` keeps to those whose next observation was recorded."""
        usable = np.flatnonzero(self.demos.has_next) if with_next else None
        rows = rng.integers(len(self.steps if usable is None else usable), size=count)
        return self.steps[rows if usable is None else usable[rows]]


def _endings(demos: Demonstrations, env: Env) -> tuple[Array, bool]:
    """(E,) which episodes terminated, and whether that is known rather than merely possible.

    The environment knows best, then the file's flags. Failing both, an episode may have ended
    unless a time limit or a cut at one length explains it.
    """
    ends = env.ends_at(demos.final_observations)
    if ends is not None and demos.has_final.all():
        return ends, True
    if demos.terminated is not None:
        return demos.terminated & (demos.lengths != env.time_limit), True
    has_one_length = demos.n_episodes > 1 and np.ptp(demos.lengths) == 0
    return (demos.lengths < (env.time_limit or np.inf)) & (not has_one_length), False
