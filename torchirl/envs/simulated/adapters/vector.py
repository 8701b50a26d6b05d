"""Gymnasium's vector environments and Stable-Baselines3's, as an `Env`."""

from abc import abstractmethod
from typing import Any, Protocol, runtime_checkable

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import iterate

from torchirl.core.arrays import Array
from torchirl.core.env import Step
from torchirl.core.errors import InputError
from torchirl.envs.simulated.adapters.base import Adapter
from torchirl.envs.simulated.adapters.spaces import from_vector, stack


@runtime_checkable
class VecEnv(Protocol):
    """What is used of Stable-Baselines3's class of this name."""

    num_envs: int
    observation_space: gymnasium.Space
    action_space: gymnasium.Space

    def seed(self, seed: int) -> Any: ...
    def reset(self) -> Any: ...
    def step_async(self, actions: Array) -> None: ...
    def step_wait(self) -> tuple[Any, Array, Array, Any]: ...


class _VectorAdapter(Adapter):
    """It steps the user's own object, and leaves it open."""

    _source: Any

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _VectorAdapter):
            return NotImplemented
        return self._source is other._source and self.time_limit == other.time_limit

    def advance(self, actions: Array, overdue: Array) -> Step:
        step = self._step_all(actions)
        overdue = overdue & ~(step.terminated | step.truncated)
        if not overdue.any():
            return step
        observations, restarted = self._restart(overdue, step.observations)
        truncated = (step.truncated | restarted) & ~step.terminated
        return step._replace(truncated=truncated, observations=observations)

    @abstractmethod
    def _step_all(self, actions: Array) -> Step:
        """A step in which episodes end only as the environment ends them."""

    def _restart(self, copies: Array, observations: Array) -> tuple[Array, Array]:
        """What to act on, and which copies began again: all, if they cannot do so one by one."""
        return self._start([int(self._rng.integers(2**31))]), np.ones_like(copies)

    def _with_finals(self, observations: Array, ended: Array, infos: Any, key: str) -> Array:
        """`observations`, but for the last ones of the episodes that ended, which `infos` hold."""
        if not ended.any():
            return observations
        by_key = isinstance(infos, dict)
        try:
            finals = [infos[key][i] if by_key else infos[i][key] for i in np.flatnonzero(ended)]
        except KeyError:
            raise InputError(
                f"The vector environment began a new episode without giving the last "
                f"observation of the old one. Make it report that in its info, as {key!r}."
            ) from None
        reached = observations.copy()
        reached[ended] = stack(self._observed, finals)
        return reached


class GymnasiumVector(_VectorAdapter):
    """One that resets within a step, or lets us reset the copies whose episodes have ended."""

    def __init__(self, source: VectorEnv, time_limit: int | None, resets_singly: bool) -> None:
        super().__init__(source.single_observation_space, source.single_action_space, time_limit)
        self._source, self.most_copies = source, source.num_envs
        self._resets_singly = resets_singly
        self._resets_itself = autoreset_mode(source) is AutoresetMode.SAME_STEP

    def _start(self, seeds: list[int]) -> Array:
        return from_vector(self._observed, self._source.reset(seed=seeds[0])[0])

    def _step_all(self, actions: Array) -> Step:
        seen, rewards, over, cut, infos = self._source.step(actions)
        observations = reached = from_vector(self._observed, seen)
        rewards, terminated = np.array(rewards, dtype=float), np.array(over, dtype=bool)
        ended = terminated | np.array(cut, dtype=bool)
        if self._resets_itself:
            reached = self._with_finals(observations, ended, infos, "final_obs")
        elif ended.any():
            observations, _ = self._restart(ended, reached)
        return Step(reached, rewards, terminated, ended & ~terminated, observations)

    def _restart(self, copies: Array, observations: Array) -> tuple[Array, Array]:
        if not self._resets_singly:
            return super()._restart(copies, observations)
        starts, _ = self._source.reset(options={"reset_mask": copies.copy()})
        observations = observations.copy()
        observations[copies] = from_vector(self._observed, starts)[copies]
        return observations, copies


class StableBaselinesVector(_VectorAdapter):
    def __init__(self, source: VecEnv, time_limit: int | None) -> None:
        super().__init__(source.observation_space, source.action_space, time_limit)
        self._source, self.most_copies = source, source.num_envs

    def _start(self, seeds: list[int]) -> Array:
        self._source.seed(seeds[0])
        return from_vector(self._observed, self._source.reset())

    def _step_all(self, actions: Array) -> Step:
        self._source.step_async(actions)
        seen, rewards, dones, infos = self._source.step_wait()
        observations, ended = from_vector(self._observed, seen), np.array(dones, dtype=bool)
        cut = ended & np.array([info.get("TimeLimit.truncated", False) for info in infos], bool)
        reached = self._with_finals(observations, ended, infos, "terminal_observation")
        return Step(reached, np.array(rewards, dtype=float), ended & ~cut, cut, observations)


class FirstCopy(gymnasium.Env):
    """The first copy of a vector environment, as a single environment.

    For one that spends a step on each reset and cannot reset a copy alone: such a step is no
    transition, and it cannot be skipped while the other copies wait for real actions.
    """

    def __init__(self, source: VectorEnv) -> None:
        self._source = source
        self.observation_space = source.single_observation_space
        self.action_space = source.single_action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._first(self._source.reset(seed=seed)[0]), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        actions = np.repeat([action], self._source.num_envs, axis=0)
        seen, rewards, terminated, truncated, _ = self._source.step(actions)
        return self._first(seen), float(rewards[0]), bool(terminated[0]), bool(truncated[0]), {}

    def _first(self, observations: Any) -> Any:
        return next(iterate(self._source.observation_space, observations))


def autoreset_mode(source: VectorEnv) -> AutoresetMode:
    # In older Gymnasiums, these two share their metadata with others of the same environment.
    if isinstance(source.unwrapped, SyncVectorEnv | AsyncVectorEnv):
        return source.unwrapped.autoreset_mode
    return AutoresetMode(source.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))


def resets_singly(source: VectorEnv) -> bool:
    """Whether it honours `reset_mask`. Others ignore it, and some wrappers refuse it."""
    if autoreset_mode(source) is AutoresetMode.DISABLED:
        return True
    if not isinstance(source.unwrapped, SyncVectorEnv | AsyncVectorEnv):
        return False
    if source is source.unwrapped:
        return True
    try:
        source.reset(seed=0)
        source.reset(options={"reset_mask": np.arange(source.num_envs) == 0})
    except Exception:
        return False
    return True
