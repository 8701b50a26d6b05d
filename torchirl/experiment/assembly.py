"""From a run's resolved settings to its task, demonstrations and trainer."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from contextlib import chdir
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.demonstrations import Demonstrations, Occupancy
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.trainer import Trainer
from torchirl.envs.simulated import as_env
from torchirl.envs.simulated.task import SimulatedTask
from torchirl.envs.tabular.task import TabularTask
from torchirl.envs.task import Task
from torchirl.experiment.demo_sources import hold_out
from torchirl.experiment.saved import load_policy

# Top-level settings that go to the trainer, with the value that means "not set".
_SHARED: Tree = {"reward": {}, "rl": {}, "device": "cpu", "start": None}


@dataclass(frozen=True)
class Setting:
    """The world of a run. `held_out` is kept from the trainer, to judge it by."""

    task: Task
    demos: Demonstrations | Occupancy | None
    held_out: Demonstrations | None


def build_setting(config: Tree) -> Setting:
    seed = checks.integer("seed", config["seed"], 0)
    source = dict(config["demos"])
    share, every = source.pop("holdout", 0), source.pop("subsample", 1)
    with where_it_began(config):
        if source and "task" not in _parameters(_target("demos", source)):
            # A log comes first, since a model may have to be estimated from it.
            demos = build("demos", source, seed=seed)
            task = _as_task(build("env", config["env"], seed=seed, demos=demos))
        else:
            task = _as_task(build("env", config["env"], seed=seed))
            demos = build("demos", source, task=task, seed=seed) if source else None
    demos, held_out = hold_out(demos, share, seed)
    if isinstance(demos, Demonstrations):
        demos = demos.subsampled(every, seed)
    return Setting(task, demos, held_out)


def build_trainer(config: Tree, setting: Setting) -> Trainer:
    checks.flag("trust", config["trust"])
    name, wanted = config["names"]["algo"], _parameters(_target("algo", config["algo"]))
    chosen = {key: config[key] for key, unset in _SHARED.items() if config[key] != unset}
    offered = set(chosen)
    # Demonstrations from which the model was estimated have had their use already.
    if config["demos"] and not hasattr(setting.task.env, "unseen_pairs"):
        offered.add("demos")
    for key in sorted(offered - set(wanted)):
        raise InputError(f"algo={name} has no use for the {key} setting. Leave it out.")
    if "demos" in wanted and setting.demos is None:
        raise InputError(f"algo={name} needs demonstrations. Use demos=expert or demos=file.")
    with where_it_began(config):
        parts = {key: _built(key, value) for key, value in chosen.items()}
        if "start" in parts:
            parts["start"] = load_policy(parts["start"], trust=config["trust"])
        task = setting.task
        context = {
            "env": task.env,
            "demos": setting.demos,
            "seed": config["seed"],
            # Like all context, this reaches only a trainer that asks for it by name: RL.
            "true_reward": getattr(task, "reward", None),
        }
        return build("algo", config["algo"], **context, **parts)


def build(group: str, spec: Mapping[str, Any], **context: Any) -> Any:
    """Call the `_target_` of `spec` with its other entries, and any `context` that it names."""
    target = _target(group, spec)
    parameters = _parameters(target)
    arguments = {name: value for name, value in context.items() if name in parameters}
    for name, value in spec.items():
        if name != "_target_":
            arguments[name] = _built(f"{group}.{name}", value)
    positional = arguments.pop("_args_", [])
    try:
        return target(*positional, **arguments)
    except TypeError as error:
        # With no deeper frame, it was the call itself that the arguments did not fit.
        if error.__traceback__ is None or error.__traceback__.tb_next is not None:
            raise
        raise InputError(
            f"In {group}, {error}. The settings are {', '.join(parameters)}."
        ) from None


def _as_task(built: Any) -> Task:
    """The user's own config may name a bare model or environment."""
    if isinstance(built, Task):
        return built
    if isinstance(built, TabularMDP):
        return TabularTask(built, built, built, None)
    env = as_env(built)
    return SimulatedTask(env, env, env, test_episodes=20)


def _built(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_built(name, item) for item in value]
    return build(name, value) if isinstance(value, Mapping) and "_target_" in value else value


def _target(group: str, spec: Any) -> Callable[..., Any]:
    try:
        return pkgutil.resolve_name(spec["_target_"])
    except (ImportError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{group}._target_ must name a function or class that Python can import: {error}."
        ) from error


def _parameters(target: Callable[..., Any]) -> list[str]:
    if is_dataclass(target):
        # Its signature may be that of a `__new__` that only dispatches.
        return [field.name for field in fields(target)]
    return list(inspect.signature(target).parameters)


def where_it_began(config: Tree) -> chdir[Path]:
    """Relative paths keep their meaning when a run is taken up from another folder."""
    began = Path(config["working_directory"])
    return chdir(began if began.is_dir() else Path.cwd())
