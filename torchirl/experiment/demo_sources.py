"""The choices of `demos=`."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from torchirl.core import checks
from torchirl.core.demonstrations import Demonstrations, Occupancy
from torchirl.core.errors import InputError
from torchirl.core.seeds import random_stream
from torchirl.envs.tabular.task import TabularTask
from torchirl.envs.task import Task


def from_expert(task: Task, seed: int, **settings: Any) -> Demonstrations:
    """A setting left at None takes the task's own default."""
    given = {name: value for name, value in settings.items() if value is not None}
    offered = inspect.signature(task.demonstrate).parameters
    for name in sorted(given.keys() - offered.keys()):
        options = ", ".join(f"demos.{option}" for option in offered if option != "seed")
        raise InputError(f"demos.{name} does not apply to this environment, which takes {options}.")
    return task.demonstrate(seed=seed, **given)


def from_occupancy(task: Task, actions: bool = True) -> Occupancy:
    if not isinstance(task, TabularTask):
        raise InputError("demos=occupancy needs a tabular model. Use demos=expert or demos=file.")
    return task.expert_occupancy(actions=actions)


def from_file(
    path: Any,
    columns: Mapping[str, Any] | None = None,
    episodes: int | None = None,
    actions: bool = True,
    layout: str | None = None,
) -> Demonstrations:
    from torchirl.data.demos import load_demos

    if path is None:
        raise InputError("demos=file needs demos.path=FILE.")
    paths = [str(each) for each in path] if isinstance(path, list) else str(path)
    demos = load_demos(paths, columns=columns, episodes=episodes, layout=layout)
    return demos if checks.flag("demos.actions", actions) else demos.without_actions()


def hold_out(demos: Any, share: float, seed: int) -> tuple[Any, Demonstrations | None]:
    """Set aside a share of the log's episodes, drawn at random. Pieces of one stay together."""
    if checks.number("demos.holdout", share, 0, 0.9) == 0:
        return demos, None
    groups = np.zeros(1, dtype=int)
    if isinstance(demos, Demonstrations) and demos.actions is not None:
        ids = np.arange(demos.n_episodes) if demos.clusters is None else demos.clusters
        groups = np.unique(ids, return_inverse=True)[1]
    if not groups.any():
        raise InputError("demos.holdout needs two or more episodes, with actions. Leave it out.")
    order = random_stream(seed, "holdout").permutation(groups.max() + 1)
    count = min(max(1, round(share * len(order))), len(order) - 1)
    is_held = np.isin(groups, order[:count])
    return demos.select(np.flatnonzero(~is_held)), demos.select(np.flatnonzero(is_held))
