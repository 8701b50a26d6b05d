"""What the adapters of single and of vector environments share."""

import traceback
from abc import abstractmethod

import gymnasium
import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, Tree
from torchirl.core.env import LONGEST_EPISODE, Env, Step
from torchirl.core.errors import InputError, TorchIRLError, TrainingError
from torchirl.envs.simulated.adapters.spaces import (
    convert_actions,
    convert_observations,
    native_actions,
)


class Adapter(Env):
    """Keeps the clocks and the seeds of a simulator that can only be reset and stepped."""

    def __init__(
        self, observations: gymnasium.Space, actions: gymnasium.Space, time_limit: int | None
    ) -> None:
        self._observed, self._acted = observations, actions
        self.observation_space = convert_observations(observations)
        self.action_space = convert_actions(actions)
        self.time_limit = None if time_limit is None else checks.integer("time_limit", time_limit)

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        if self.most_copies not in (None, count):
            raise InputError(
                f"This environment runs exactly {self.most_copies} at a time, not {count}. "
                "Reset it with its most_copies."
            )
        self._rng, self.clocks = rng, np.zeros(count, dtype=np.int64)
        try:
            starts = self._start([int(rng.integers(2**31)) for _ in range(count)])
        except TorchIRLError:
            raise
        except Exception as error:
            raise failure(error) from error
        self.interrupted = False
        return starts

    def step(self, actions: Array) -> Step:
        if self.interrupted:
            raise TrainingError("The environment was closed or put to another use. Reset it.")
        clocks = self.clocks + 1
        overdue = clocks >= (self.time_limit or LONGEST_EPISODE)
        try:
            step = self.advance(native_actions(self._acted, actions), overdue)
        except TorchIRLError:
            raise
        except Exception as error:
            raise failure(error) from error
        clocks[step.terminated | step.truncated] = 0
        self.clocks = clocks
        return step

    def state_dict(self) -> Tree:
        """The random stream alone: Gymnasium has no way to save a running episode."""
        return {"rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: Tree) -> Array:
        self._rng.bit_generator.state = state["rng"]
        return self.reset(len(self.clocks), self._rng)

    @abstractmethod
    def _start(self, seeds: list[int]) -> Array:
        """Begin an episode for each seed."""

    @abstractmethod
    def advance(self, actions: Array, overdue: Array) -> Step:
        """Step, and then truncate the episodes that are `overdue`."""


def failure(error: Exception) -> TrainingError:
    """As a `TrainingError`, the simulator's failure lets a run save its work first."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return TrainingError(
        f"The environment failed at {place.filename}, line {place.lineno}: {error!r}. "
        "gymnasium.utils.env_checker.check_env may show why."
    )
