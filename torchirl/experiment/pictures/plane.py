"""Episodes over the reward, on simulators whose observation is a point of the plane."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.env import ArrayEnv
from torchirl.core.spaces import Box
from torchirl.core.trainer import Result
from torchirl.envs.simulated.task import SimulatedTask
from torchirl.experiment.pictures.sheet import EXPERT, Panel, colour_map
from torchirl.rl.episodes import run_episodes

_EPISODES = 5
_PIXELS = 60


def plane_panels(task: SimulatedTask, result: Result, demos: Any) -> Iterator[Panel]:
    env, rng = task.test_env, np.random.default_rng(0)
    space = env.observation_space
    if not isinstance(space, Box) or space.low.shape != (2,):
        return
    own = run_episodes(env, result.policy, _EPISODES, rng, record=True).demonstrations
    paths = {"expert": _path(demos), "learner": _path(own)}
    # An unbounded coordinate is shown as far as the episodes went.
    seen = np.concatenate(list(paths.values()))
    low = np.where(space.low > -1e6, space.low, np.nanmin(seen, axis=0) - 0.1)
    high = np.where(space.high < 1e6, space.high, np.nanmax(seen, axis=0) + 0.1)
    points = np.stack(np.meshgrid(*np.linspace(low, high, _PIXELS).T), axis=-1).reshape(-1, 2)
    actions = result.policy.act(points)

    rewards, reached = {}, points
    if isinstance(env, ArrayEnv):
        reached, rewards["true"], _ = env.advance(points, actions, rng)
    if result.reward is not None:
        reward: Any = result.reward  # A network's reward also takes the next observation.
        rewards["recovered"] = reward(points, actions, reached)
    extent = (low[0], high[0], low[1], high[1])
    for kind, values in rewards.items():
        yield partial(_over_reward, kind=kind, values=values, extent=extent, paths=paths)
    if not rewards:
        yield partial(_episodes, paths=paths, own_colour="black")


def _path(demos: Demonstrations | None) -> Array:
    """The first few episodes as one line, broken between them by NaN."""
    if demos is None:
        return np.empty((0, 2))
    ends = demos.bounds[1 : _EPISODES + 1]
    return np.insert(demos.observations[: ends[-1]].astype(float), ends, np.nan, axis=0)


def _over_reward(
    axes: Axes, kind: str, values: Array, extent: Any, paths: dict[str, Array]
) -> None:
    _episodes(axes, paths, "white")
    image = values.reshape(_PIXELS, _PIXELS)
    colour_map(axes, image, f"Episodes over the {kind} reward", extent=extent, origin="lower")


def _episodes(axes: Axes, paths: dict[str, Array], own_colour: str) -> None:
    for (name, path), colour in zip(paths.items(), (EXPERT, own_colour), strict=True):
        if len(path):
            axes.plot(*path.T, color=colour, linewidth=1.3, label=name)
    axes.set_title("Episodes")
    axes.legend(facecolor="lightgrey")
