"""Gymnasium's MuJoCo tasks, with experts that our own RL trained."""

from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from torchirl.core.env import Env
from torchirl.core.errors import InputError
from torchirl.core.policy import Policy
from torchirl.envs.simulated.task import SimulatedTask
from torchirl.envs.task import Overrides, gymnasium_dynamics

EXPERT_HIDDEN = (64, 64)


def expert_file(id: str) -> Path:
    return Path(__file__).with_name("weights") / f"{id}.npz"


def _mujoco_task(
    id: str,
    /,
    kwargs: Overrides = None,
    *,
    time_limit: int = 1000,
    expert: Overrides = None,
    test: Overrides = None,
    test_episodes: int = 20,
) -> SimulatedTask:
    """As `gym_task`, with an expert. It is the same one under any `kwargs`."""
    if not all(map(find_spec, ("mujoco", "imageio"))):
        raise InputError(f'{id} needs MuJoCo. In a clone of torchirl, run: pip install ".[mujoco]"')
    from torchirl.envs.simulated.gym import GymEnv

    def build(given: dict[str, Any]) -> Env:
        make = _QuietMaker(id, {"max_episode_steps": time_limit, **given})
        return GymEnv(make, time_limit=time_limit)

    envs = gymnasium_dynamics(build, kwargs, expert, test)
    return SimulatedTask(*envs, test_episodes, make_expert=partial(_trained_expert, id))


half_cheetah = partial(_mujoco_task, "HalfCheetah-v5")
hopper = partial(_mujoco_task, "Hopper-v5")


@dataclass(frozen=True)
class _QuietMaker:
    """MuJoCo warns of old syntax in Gymnasium's models once a copy, and leaves a log file."""

    id: str
    kwargs: dict[str, Any]

    def __call__(self) -> Any:
        import gymnasium
        import mujoco

        handler = mujoco.get_mju_user_warning()
        mujoco.set_mju_user_warning(lambda message: None)
        try:
            return gymnasium.make(self.id, disable_env_checker=True, **self.kwargs)
        finally:
            mujoco.set_mju_user_warning(handler)

    def __repr__(self) -> str:
        return repr(self.id)


def _trained_expert(id: str, env: Env) -> Policy | None:
    """None where `kwargs` have changed what is observed, as the expert cannot read that."""
    from torchirl.models.policy import NeuralPolicy
    from torchirl.models.weights import load_weights

    rng = np.random.default_rng(0)
    policy = NeuralPolicy(env.observation_space, env.action_space, EXPERT_HIDDEN, rng)
    with np.load(expert_file(id)) as weights:
        if len(weights["encoder.shift"]) != policy.encoder.width:
            return None
        load_weights(policy, dict(weights))
    return policy
