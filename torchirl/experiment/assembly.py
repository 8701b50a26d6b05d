"""From a run's resolved settings to its task, demonstrations and trainer."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.demonstrations import Demonstrations, Occupancy
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.trainer import Trainer
from torchirl.core.user_code import user_callable
from torchirl.envs.simulated import as_env
from torchirl.envs.simulated.task import SimulatedTask
from torchirl.envs.tabular.task import TabularTask
from torchirl.envs.task import Task
from torchirl.experiment.choices import CHOICE, TARGET, defaults_of, target_of
from torchirl.experiment.demo_sources import hold_out
from torchirl.experiment.inputs import where_it_began
from torchirl.experiment.saved import fitted_discount, load_policy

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
    with where_it_began(config) as config:
        env, source = _with_discount(config), demo_source(config)
        share = config["demos"].get("holdout", 0)
        if source and "task" not in _parameters(_target("demos", source)):
            # A log comes first, since a model may be estimated from the part that is trained on.
            log = build("demos", source, seed=seed)
            demos, held_out = hold_out(log, share, seed)
            # This one reads nothing but the spaces, which must hold the held-out actions too.
            shown = log if env.get(CHOICE) == "recorded" else demos
            task = _as_task(build("env", env, seed=seed, demos=shown, held_out=held_out))
        else:
            task = _as_task(build("env", env, seed=seed))
            log = build("demos", source, task=task, seed=seed) if source else None
            demos, held_out = hold_out(log, share, seed)
    if isinstance(demos, Demonstrations):
        demos = demos.subsampled(config["demos"].get("subsample", 1), seed)
    return Setting(task, demos, held_out)


def demo_source(config: Tree) -> Tree:
    """The settings that make the demonstrations, without those that thin them out afterwards."""
    return {key: x for key, x in config["demos"].items() if key not in ("holdout", "subsample")}


def build_trainer(config: Tree, setting: Setting, trust: bool = False) -> Trainer:
    """`trust` lets a saved policy or reward import the user code that it names."""
    task = setting.task
    with where_it_began(config) as config:
        chosen = _trainer_parts(config, setting)
        parts = {
            key: build(key, value, trust=trust) if _is_buildable(value) else value
            for key, value in chosen.items()
        }
        if "start" in parts:
            parts["start"] = load_policy(parts["start"], trust=trust)
        context = {
            "env": task.env,
            "demos": setting.demos,
            "seed": config["seed"],
            # Like all context, this reaches only a trainer that asks for it by name: RL.
            "true_reward": task.reward if isinstance(task, TabularTask) else None,
        }
        trainer = build("algo", config["algo"], **context, **parts)
    if not isinstance(trainer, Trainer):
        raise InputError(f"algo._target_ must give a torchirl.Trainer; got {trainer!r}.")
    return trainer


def build(group: str, spec: Mapping[str, Any], **context: Any) -> Any:
    """Call what `spec` names with its other entries, and with any `context` that it asks for."""
    target = _target(group, spec)
    parameters = _parameters(target)
    arguments = {name: value for name, value in context.items() if name in parameters}
    for name, value in spec.items():
        if CHOICE in spec and name in ("trust", "_args_"):
            raise InputError(f"{group}.{name} is not a setting. Leave it out.")
        if name not in (CHOICE, TARGET):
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


def _with_discount(config: Tree) -> Tree:
    """The environment's settings. Where they leave the discount open, a what-if keeps its fit's."""
    env, reward = config["env"], config["reward"]
    if reward.get(CHOICE) != "saved" or env.get("discount", 0) is not None:
        return env
    discount = fitted_discount(reward["run"])
    if discount is None:
        discount = defaults_of("env", env.get(CHOICE)).get("discount")
    return env | {"discount": discount}


def _trainer_parts(config: Tree, setting: Setting) -> Tree:
    """The shared settings that were chosen, once it is clear that the trainer takes them."""
    name, wanted = config["names"]["algo"], _parameters(_target("algo", config["algo"]))
    chosen = {key: config[key] for key, unset in _SHARED.items() if config[key] != unset}
    for key in sorted(chosen.keys() - set(wanted)):
        raise InputError(f"algo={name} has no use for the {key} setting. Leave it out.")
    if "demos" not in wanted and config["demos"] and not _is_estimated(setting.task.env):
        raise InputError(f"algo={name} has no use for the demos setting. Set demos=none.")
    if "demos" in wanted and setting.demos is None:
        raise InputError(f"algo={name} needs demonstrations. Use demos=expert or demos=file.")
    return chosen


def _is_estimated(env: Any) -> bool:
    """Then the demonstrations have had their use already."""
    return isinstance(env, TabularMDP) and env.sample_sizes is not None


def _as_task(built: Any) -> Task:
    """The user's own config may name a bare model or environment."""
    if isinstance(built, Task):
        return built
    if isinstance(built, TabularMDP):
        return TabularTask(built, built, built, None)
    env = as_env(built)
    return SimulatedTask(env, env, env, test_episodes=20)


def _is_buildable(value: Any) -> bool:
    return isinstance(value, Mapping) and (CHOICE in value or TARGET in value)


def _built(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_built(name, item) for item in value]
    return build(name, value) if isinstance(value, Mapping) and TARGET in value else value


def _target(group: str, spec: Mapping[str, Any]) -> Callable[..., Any]:
    if CHOICE in spec:
        return pkgutil.resolve_name(target_of(group, spec[CHOICE]))
    return user_callable(f"{group}.{TARGET}", spec.get(TARGET))


def _parameters(target: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(target).parameters)
