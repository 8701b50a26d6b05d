"""Any Gymnasium environment, as an `Env`."""

import copy
import traceback
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from torchirl.core import checks
from torchirl.core.arrays import Array, Tree, as_batch
from torchirl.core.env import Env, Step
from torchirl.core.errors import InputError, TrainingError
from torchirl.core.spaces import Box, Discrete, Fields, Space
from torchirl.core.threads import parallel_map

DEFAULT_TIME_LIMIT = 1000
# With fewer copies, waking a second thread takes as long as it saves.
_FEWEST_TO_SHARE = 16


@contextmanager
def _reported() -> Iterator[None]:
    """As a `TrainingError`, the environment's failure lets a run save its work first."""
    try:
        yield
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise TrainingError(
            f"The environment failed at {place.filename}, line {place.lineno}: {error!r}. "
            "gymnasium.utils.env_checker.check_env may show why."
        ) from error


class GymEnv(Env):
    """Copies of a Gymnasium environment. Those of MuJoCo are stepped on two cores.

    Args:
        source: An id (`module:Id` imports the module first), a function that makes an
            environment, or an environment to deep-copy. Copying rebuilds a MuJoCo environment
            from its arguments, so change its model inside a function instead.
        kwargs: For `gymnasium.make`, when `source` is an id.
        time_limit: Default: the environment's own, or else 1000.
    """

    def __init__(
        self, source: Any, kwargs: Mapping[str, Any] | None = None, time_limit: int | None = None
    ) -> None:
        if time_limit is not None:
            time_limit = checks.integer("time_limit", time_limit)
        self._make = _maker(source, kwargs, time_limit)
        with _first_copy(self._make, source) as probe:
            self._observed = probe.observation_space
            self.observation_space = _convert(probe.observation_space)
            self.action_space = _convert_actions(probe.action_space)
            limits = [limit for limit in (time_limit, _own_time_limit(probe)) if limit]
        self.time_limit = min(limits, default=DEFAULT_TIME_LIMIT)

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        self._rng = rng
        self._copies = [self._make() for _ in range(count)]
        weakref.finalize(self, _close_all, self._copies)
        if len({id(env.unwrapped) for env in self._copies}) < count:
            raise InputError("The function must make a new environment each time it is called.")
        self._threads = _threads_for(self._copies)
        return self._start_all()

    @_reported()
    def step(self, actions: Array) -> Step:
        pairs = list(zip(self._copies, self._one_by_one(actions), strict=True))
        outcomes = parallel_map(lambda pair: pair[0].step(pair[1]), pairs, self._threads)
        seen, rewards, over, cut, _ = zip(*outcomes, strict=True)
        self.clocks += 1
        terminated = np.array(over, dtype=bool)
        ended = terminated | np.array(cut, dtype=bool) | (self.clocks >= self.time_limit)
        # Stacked before any reset, which may overwrite the array that a step returned.
        observations = reached = _stack(self._observed, seen)
        if ended.any():
            starts = [self._copies[index].reset()[0] for index in np.flatnonzero(ended)]
            observations = reached.copy()
            observations[ended] = _stack(self._observed, starts)
            self.clocks[ended] = 0
        paid = np.array(rewards, dtype=float).reshape(len(ended))
        return Step(reached, paid, terminated, ended & ~terminated, observations)

    def state_dict(self) -> Tree:
        """The random stream alone: Gymnasium has no way to save a running episode."""
        return {"rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: Tree) -> Array:
        self._rng.bit_generator.state = state["rng"]
        return self._start_all()

    @_reported()
    def _start_all(self) -> Array:
        self.clocks = np.zeros(len(self._copies), dtype=np.int64)
        starts = [env.reset(seed=int(self._rng.integers(2**31)))[0] for env in self._copies]
        return _stack(self._observed, starts)

    def _one_by_one(self, actions: Array) -> Array | list[int]:
        space = self.action_space
        if isinstance(space, Box):
            shaped = actions.reshape(len(actions), *space.low.shape)
            return shaped.clip(space.low, space.high).astype(space.low.dtype)
        # Gymnasium checks a Python integer faster than one of NumPy's.
        return actions.tolist() if actions.ndim == 1 else actions


def _threads_for(copies: list[gymnasium.Env]) -> int:
    """MuJoCo releases the GIL for most of a step. Users' own code need not be safe in threads."""
    env: Any = copies[0]
    while type(env) in (gymnasium.wrappers.TimeLimit, gymnasium.wrappers.OrderEnforcing):
        env = env.env
    is_mujoco = type(env).__module__.startswith("gymnasium.envs.mujoco.")
    return 2 if is_mujoco and env.render_mode is None and len(copies) >= _FEWEST_TO_SHARE else 1


def _close_all(copies: list[gymnasium.Env]) -> None:
    for env in copies:
        env.close()


def make_one(id: str, kwargs: Mapping[str, Any]) -> gymnasium.Env:
    return _first_copy(_maker(id, kwargs, None), id)


def _maker(source: Any, kwargs: Any, time_limit: int | None) -> Callable[[], Any]:
    if isinstance(source, str):
        # Without the checker, whose warnings would repeat for every copy.
        settings = {"max_episode_steps": time_limit, "disable_env_checker": True, **(kwargs or {})}
        return partial(gymnasium.make, source, **settings)
    if kwargs:
        raise InputError("kwargs go with a Gymnasium id only. Pass an id, or leave them out.")
    return source if callable(source) else partial(copy.deepcopy, source)


def _first_copy(make: Callable[[], Any], source: Any) -> gymnasium.Env:
    try:
        env = make()
    # Environments refuse their arguments, and report missing packages, with errors of any type.
    except Exception as error:
        raise InputError(f"Cannot make the environment {source!r}: {error}") from error
    if not isinstance(env, gymnasium.Env):
        raise InputError(
            "An environment must be a Gymnasium id, a single gymnasium.Env, or a function that "
            f"makes one; got {type(env).__name__}."
        )
    return env


def _own_time_limit(env: gymnasium.Env) -> int | None:
    # `env.spec` is None when the environment was wrapped by hand, so ask the wrapper itself.
    name = "_max_episode_steps"
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None


def _convert(space: gymnasium.Space) -> Space:
    match space:
        case spaces.Box():
            return Box(space.low, space.high)
        case spaces.Discrete():
            return Discrete(np.array(space.n, np.int64), np.array(space.start, np.int64))
        case spaces.MultiDiscrete():
            return Discrete(space.nvec.astype(np.int64), space.start.astype(np.int64))
        case spaces.MultiBinary():
            return Discrete(np.full(space.shape, 2), np.full(space.shape, 0))
        case spaces.Dict() | spaces.Tuple() if len(space):
            parts = {str(key): _convert(part) for key, part in _parts(space).items()}
            return Fields(dict(sorted(parts.items())))
    raise InputError(
        f"Observations in {space} are not supported. Wrap the environment so that they are "
        "Box, Discrete, MultiDiscrete or MultiBinary, or a Tuple or Dict of those."
    )


def _convert_actions(space: gymnasium.Space) -> Space:
    if not isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete):
        raise InputError(
            f"Actions in {space} are not supported. Wrap the environment so that they are "
            "Box, Discrete or MultiDiscrete."
        )
    return _convert(space)


def _stack(space: gymnasium.Space, values: Sequence[Any]) -> Array:
    """One observation from each copy, as a batch."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return np.array(values, dtype=space.dtype).reshape(len(values), *(space.shape or ()))
    parts = _parts(space).items()
    return as_batch({str(key): _stack(part, [each[key] for each in values]) for key, part in parts})


def _parts(space: spaces.Dict | spaces.Tuple) -> Mapping[Any, gymnasium.Space]:
    return space.spaces if isinstance(space, spaces.Dict) else dict(enumerate(space.spaces))
