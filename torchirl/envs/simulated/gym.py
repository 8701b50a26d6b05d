"""Any Gymnasium environment, as an `Env`."""

import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.env import Env, Replayer, Step
from torchirl.core.errors import InputError, TrainingError
from torchirl.envs.simulated.adapters import making, timing, vector
from torchirl.envs.simulated.adapters.base import Adapter
from torchirl.envs.simulated.adapters.making import Itself, Maker, Registered
from torchirl.envs.simulated.adapters.physics import WithPhysics, physics_of, state_of
from torchirl.envs.simulated.adapters.snapshots import faithful_snapshot
from torchirl.envs.simulated.adapters.spaces import native_actions
from torchirl.envs.simulated.adapters.stepping import Stepper, close_all


def adapt(
    source: Any,
    kwargs: Mapping[str, Any] | None = None,
    time_limit: int | None = None,
    most_copies: int | None = None,
) -> Env:
    """The adapter that suits `source`, which is anything that `as_env` takes but an `Env`."""
    made = making.make_first(source) if _is_function(source) and not kwargs else source
    if kwargs or isinstance(made, gymnasium.Env) or not isinstance(made, VectorEnv | vector.VecEnv):
        return GymEnv(source, kwargs, time_limit, most_copies, None if made is source else made)
    if most_copies not in (None, made.num_envs):
        raise InputError(f"The vector environment has {made.num_envs} copies. Drop most_copies.")
    if not isinstance(made, VectorEnv):
        return vector.StableBaselinesVector(made, time_limit)
    resets_singly = vector.resets_singly(made)
    if resets_singly or vector.autoreset_mode(made) is AutoresetMode.SAME_STEP:
        return vector.GymnasiumVector(made, time_limit, resets_singly)
    return GymEnv(vector.FirstCopy(made), time_limit=time_limit)


class GymEnv(Adapter):
    """Copies of a single Gymnasium environment. `as_env` describes the arguments.

    `first` is an instance that `source`, a function, has already made.
    """

    def __init__(
        self,
        source: Any,
        kwargs: Mapping[str, Any] | None = None,
        time_limit: int | None = None,
        most_copies: int | None = None,
        first: Any = None,
    ) -> None:
        if time_limit is not None:
            time_limit = checks.integer("time_limit", time_limit)
        if most_copies is not None:
            most_copies = checks.integer("most_copies", most_copies)
        self._make = _maker(source, kwargs, time_limit, most_copies)
        if isinstance(source, gymnasium.Env):
            first = source
        elif first is None:
            first = _single(making.make_first(self._make))
        self.most_copies = most_copies
        with ExitStack() as cleanup:
            if _single(first) is not source:
                if most_copies is None:
                    self._try_second_beside(first)
                if not isinstance(self._make, Itself):
                    cleanup.callback(first.close)
            limit = min(filter(None, (time_limit, _own_time_limit(first))), default=None)
            super().__init__(first.observation_space, first.action_space, limit)
            physics, has_state = physics_of(first), state_of(first) is not None
            self._physics = {} if physics is None else dict(physics.get_physics())
        if isinstance(self._make, Itself):
            self.most_copies = 1
        self.can_replay = has_state and self.most_copies is None
        # Measured once, for this adapter and all its shallow copies.
        self._useful_workers = cache(partial(_useful_workers, self._make))
        self._forget_copies()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GymEnv):
            return NotImplemented
        return self._make == other._make and self.time_limit == other.time_limit

    def __copy__(self) -> Self:
        twin = super().__copy__()
        if twin is not self:
            twin._forget_copies()
        return twin

    @property
    def physics(self) -> dict[str, float]:
        return self._physics

    def with_physics(self, values: Mapping[str, Any]) -> "GymEnv":
        """The same simulator, with these settings changed."""
        if isinstance(self._make, Itself):
            raise InputError("Changing the physics needs copies. Pass an id, or a function.")
        checked = {name: checks.number(name, value, 0) for name, value in values.items()}
        return GymEnv(WithPhysics(self._make, checked), None, self.time_limit, self.most_copies)

    @contextmanager
    def replaying(self, observations: Array, actions: Array) -> Iterator[Replayer]:
        with closing(_make_copies(self._make, 1)[0]) as env, making.quiet_mujoco():
            physics, state = physics_of(env), state_of(env)
            assert state is not None

            def replay(values: Mapping[str, float]) -> Array:
                if physics is not None:
                    physics.set_physics(values)
                env.reset(seed=0)
                reached = []
                for seen, action in zip(
                    observations, native_actions(self._acted, actions), strict=True
                ):
                    state.set_observation(seen.copy())
                    reached.append(np.array(env.unwrapped.step(action)[0], dtype=float))
                return np.array(reached)

            yield replay

    def retire(self, copies: Array) -> None:
        assert self._stepper is not None
        self._stepper.retire(copies)

    def close(self) -> None:
        if self._release is not None:
            self._release()
        making.holders.pop(id(self), None)
        self._forget_copies()

    def _try_second_beside(self, first: gymnasium.Env) -> None:
        """Find out whether there can be only one."""
        try:
            with making.quiet_mujoco():
                second = self._make()
            if second.unwrapped is first.unwrapped:
                self._make = Itself(first)
                return
            # Some take hold of their device or port only when they are reset.
            with second:
                first.reset(seed=0)
                second.reset(seed=0)
        except Exception:
            self.most_copies = 1

    def _forget_copies(self) -> None:
        self.interrupted = True
        self._copies: list[gymnasium.Env] = []
        self._stepper: Stepper | None = None
        self._release: weakref.finalize | None = None

    def _open(self, count: int) -> None:
        self.close()
        workers = min(count, self._useful_workers()) if count > 1 else 1
        copies = _make_copies(self._make, count)
        self._stepper = Stepper(copies, workers, owned=not isinstance(self._make, Itself))
        self._copies = copies if workers == 1 else []
        self._release = weakref.finalize(self, self._stepper.close)
        if self.most_copies is not None and not isinstance(self._make, Itself):
            making.holders[id(self)] = self

    def _start(self, seeds: list[int]) -> Array:
        # Fresh copies owe nothing to earlier episodes, but a scarce simulator stays open.
        if self._stepper is None or self.most_copies is None:
            self._open(len(seeds))
        assert self._stepper is not None
        return making.claiming(partial(self._stepper.start, seeds), claimant=self)

    def advance(self, actions: Array, overdue: Array) -> Step:
        assert self._stepper is not None
        return self._stepper.advance(actions, overdue)


def _is_function(source: Any) -> bool:
    return callable(source) and not isinstance(source, gymnasium.Env)


def _maker(source: Any, kwargs: Any, time_limit: int | None, most_copies: int | None) -> Maker:
    if isinstance(source, str):
        return Registered(source, {"max_episode_steps": time_limit, **(kwargs or {})})
    if kwargs:
        raise InputError("kwargs go with a Gymnasium id only. Pass an id, or leave them out.")
    if _is_function(source):
        return source
    return (most_copies != 1 and faithful_snapshot(_single(source))) or Itself(_single(source))


def _single(env: Any) -> gymnasium.Env:
    if not isinstance(env, gymnasium.Env):
        raise InputError(
            "An environment must be a Gymnasium id, a gymnasium.Env, a vector environment, or a "
            f"function that makes one; got {type(env).__name__}."
        )
    return env


def _make_copies(make: Maker, count: int) -> list[gymnasium.Env]:
    # Whatever MuJoCo has to say of the model, it said when the adapter was made.
    with making.quiet_mujoco():
        copies = [making.make_first(make)]
        try:
            while len(copies) < count:
                copies.append(make())
        except Exception as error:
            close_all(copies)
            raise TrainingError(
                f"Cannot make copy {len(copies) + 1} of the environment: {error}. If only so many "
                f"can run at once, say so: +env.most_copies={len(copies)}, or most_copies= in "
                "as_env."
            ) from error
    return copies


def _useful_workers(make: Maker) -> int:
    with closing(_make_copies(make, 1)[0]) as spare:
        return timing.useful_workers(spare)


def _own_time_limit(env: gymnasium.Env) -> int | None:
    # `env.spec` is None when the environment was wrapped by hand, so ask the wrapper itself.
    name = "_max_episode_steps"
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None
