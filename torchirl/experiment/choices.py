"""torchirl's own choices, such as algo=gail: what builds each, and its default settings.

A run stores `_choice_: gail` where the config file has a `_target_`. So modules may move, and a
stored run can name none of our code but what `conf/` lists.
"""

import copy
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError

# A wheel holds the configs inside the package, and a checkout beside it.
_PACKAGE = Path(__file__).resolve().parent.parent
CONFIGS = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

GROUPS = ("algo", "env", "demos", "reward", "rl")
CHOICE, TARGET = "_choice_", "_target_"
# These belong to a command, not to the run that it makes.
_NOT_STORED = ("defaults", "hydra", "resume", "trust")


def choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONFIGS / group).glob("*.yaml"))


def target_of(group: str, choice: Any) -> str:
    if choice not in choices(group) or TARGET not in _listed(group, choice):
        raise InputError(f"This torchirl has no {group}={choice}. Upgrade it.")
    return _listed(group, choice)[TARGET]


def defaults_of(group: str, choice: Any) -> Tree:
    listed = _listed(group, choice) if choice in choices(group) else {}
    return {key: copy.deepcopy(x) for key, x in listed.items() if key not in (TARGET, "defaults")}


def with_choices(composed: Tree, chosen: dict[str, str]) -> Tree:
    """A run's config, from the one that Hydra composed of the `chosen` files."""
    config = {key: value for key, value in composed.items() if key not in _NOT_STORED}
    if isinstance(rl := config.get("rl"), dict) and TARGET not in rl:
        config["rl"] = {key: value for key, value in rl.items() if value is not None}
    for group in GROUPS:
        spec = config.setdefault(group, {})
        if not isinstance(spec, dict) or CHOICE in spec:
            raise InputError(f"Choose {group} by its name, as --help lists them.")
        # The user's own file may build one of our parts under another name.
        for choice in sorted(choices(group), key=lambda name: name != chosen.get(group)):
            if TARGET in spec and spec[TARGET] == _listed(group, choice).get(TARGET):
                config[group] = as_choice(choice, spec)
                break
    return with_defaults(config)


def as_choice(choice: str, spec: Tree) -> Tree:
    return {CHOICE: choice} | {key: value for key, value in spec.items() if key != TARGET}


def with_defaults(config: Tree) -> Tree:
    """Settings that came after a run was stored take their defaults."""
    shared = {key: x for key, x in _read(CONFIGS / "config.yaml").items() if key not in _NOT_STORED}
    for group in GROUPS:
        shared[group] = defaults_of(group, config.get(group, {}).get(CHOICE))
    return _filled(config, shared)


def leaves(tree: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value at any depth, under its dotted key. The items of a list share theirs."""
    if isinstance(tree, dict):
        for name, value in tree.items():
            yield from leaves(value, f"{key}.{name}" if key else str(name))
    elif isinstance(tree, list):
        for value in tree:
            yield from leaves(value, key)
    else:
        yield key, tree


def _filled(given: Any, defaults: Any) -> Any:
    if not (isinstance(given, dict) and isinstance(defaults, dict)):
        return given
    missing = {key: copy.deepcopy(x) for key, x in defaults.items() if key not in given}
    return {key: _filled(value, defaults.get(key)) for key, value in given.items()} | missing


def _listed(group: str, choice: str) -> Tree:
    content = _read(CONFIGS / group / f"{choice}.yaml")
    return content.get("algo", content) if group == "algo" else content


@cache
def _read(path: Path) -> Tree:
    return yaml.safe_load(path.read_bytes()) or {}
