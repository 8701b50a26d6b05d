"""Demonstrations in the form of the game's own steps."""

from typing import NamedTuple, Self

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.env import Env
from torchirl.envs.conform import terminations
from torchirl.rl.batch import Batch


class Expert(NamedTuple):
    steps: Batch
    #: (steps,) whether the next observation was recorded.
    has_next: Array
    #: Terminations a step, or None if the demonstrations do not tell.
    ending_rate: float | None
    #: Whether it was only guessed which episodes terminated.
    guessed: bool

    @classmethod
    def of(cls, demos: Demonstrations, env: Env) -> Self:
        """`demos` conform to `env`."""
        whole = demos.sampled_from or demos
        endings, guessed = terminations(whole, env)
        rate = None if endings is None else float(endings.sum() / len(whole))
        terminated, unknown = np.zeros((2, len(demos)), dtype=bool)
        if (own_endings := terminations(demos, env)[0]) is not None:
            terminated[demos.last_steps] = own_endings
        steps = Batch(
            observations=demos.observations,
            actions=unknown if demos.actions is None else demos.actions,
            next_observations=demos.next_observations,
            terminated=terminated,
            truncated=unknown,
            moves=unknown,
            own=~unknown,
            env_rewards=unknown,
        )
        return cls(steps, demos.has_next, rate, guessed)
