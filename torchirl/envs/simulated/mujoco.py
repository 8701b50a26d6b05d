"""Gymnasium's MuJoCo tasks, with experts that our own RL trained."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from torchirl.core.env import Env
from torchirl.core.errors import InputError
from torchirl.core.policy import Policy
from torchirl.envs.simulated.builders import gym_task
from torchirl.envs.simulated.task import SimulatedTask
from torchirl.envs.task import Overrides

EXPERT_HIDDEN = (64, 64)


def expert_file(id: str) -> Path:
    return Path(__file__).with_name("weights") / f"{id}.npz"


def half_cheetah(
    kwargs: Overrides = None,
    *,
    time_limit: int = 1000,
    expert: Overrides = None,
    test: Overrides = None,
    test_episodes: int = 20,
    **physics: float | None,
) -> SimulatedTask:
    """Run on two legs: Gymnasium's HalfCheetah-v5, with a trained expert.

    The arguments are those of `gym_task`. The expert is the same one under any of them.
    """
    return _mujoco_task("HalfCheetah-v5", kwargs, time_limit, expert, test, test_episodes, physics)


def hopper(
    kwargs: Overrides = None,
    *,
    time_limit: int = 1000,
    expert: Overrides = None,
    test: Overrides = None,
    test_episodes: int = 20,
    **physics: float | None,
) -> SimulatedTask:
    """Hop on one leg: Gymnasium's Hopper-v5, with a trained expert.

    The arguments are those of `gym_task`. The expert is the same one under any of them.
    """
    return _mujoco_task("Hopper-v5", kwargs, time_limit, expert, test, test_episodes, physics)


def _mujoco_task(
    id: str,
    kwargs: Overrides,
    time_limit: int,
    expert: Overrides,
    test: Overrides,
    test_episodes: int,
    physics: dict[str, Any],
) -> SimulatedTask:
    if not all(map(find_spec, ("mujoco", "imageio"))):
        raise InputError(f'{id} needs MuJoCo. In a clone of torchirl, run: pip install ".[mujoco]"')
    task = gym_task(id, kwargs, time_limit=time_limit, expert=expert, test=test, **physics)
    envs = task.env, task.expert_env, task.test_env
    return SimulatedTask(*envs, test_episodes, make_expert=partial(_trained_expert, id))


def _trained_expert(id: str, env: Env) -> Policy | None:
    """None where `kwargs` have changed what is observed, as the expert cannot read that."""
    from torchirl.models.policy import NeuralPolicy
    from torchirl.models.state import restore

    rng = np.random.default_rng(0)
    policy = NeuralPolicy(env.observation_space, env.action_space, EXPERT_HIDDEN, rng)
    with np.load(expert_file(id)) as weights:
        if len(weights["encoder.shift"]) != policy.encoder.width:
            return None
        restore(policy, dict(weights))
    return policy
