"""Policies and rewards in a run folder."""

import os
import pkgutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, Tree
from torchirl.core.errors import InputError
from torchirl.core.policy import Policy, Reward, Savable, TabularPolicy, TabularReward
from torchirl.core.trainer import Result
from torchirl.core.user_code import allowing_user_code, dotted_name, untrusted, user_callable
from torchirl.experiment.archive import load_versioned, replacing, save_tree
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.migrations import migrate_policy, migrate_reward

# Files name a kind, never a module of ours, so that opening one can run none but this code.
_KINDS = {
    "NeuralPolicy": "torchirl.models.policy",
    "NeuralReward": "torchirl.models.reward",
    "TabularPolicy": "torchirl.core.policy",
    "TabularReward": "torchirl.core.policy",
}
_USER_CLASS = "user_class"


def load_policy(run: str | os.PathLike[str], *, trust: bool = False) -> Policy:
    """The policy that a run delivered. `trust` lets it import the user code that it names."""
    path = _file(run, "policy")
    return _built(path, migrate_policy(*load_versioned(path)), trust)


def load_reward(run: str | os.PathLike[str], *, trust: bool = False) -> Reward:
    """The reward that a run recovered. `trust` lets it import the user code that it names."""
    path = _file(run, "reward")
    return _built(path, _reward_tree(path), trust)


def fitted_discount(run: str | os.PathLike[str]) -> float | None:
    """The discount under which a run recovered its reward, if the reward holds one."""
    return _reward_tree(_file(run, "reward")).get("discount")


def save_result(folder: Path, result: Result, available: Array | None) -> None:
    """`available` (S, A) is given for a tabular model, and names the rows of its two tables."""
    for name, part in {"policy": result.policy, "reward": result.reward}.items():
        if isinstance(part, Savable):
            save_tree(folder / f"{name}.npz", _tree(part))
        elif part is not None:
            warnings.warn(
                f"There is no {name}.npz, as {type(part).__name__} lacks to_tree or from_tree.",
                stacklevel=1,
            )
    if available is not None and isinstance(policy := result.policy, TabularPolicy):
        _write_table(folder / "policy.csv", policy, available, "probability", policy.probabilities)
    if available is not None and isinstance(reward := result.reward, TabularReward):
        # A terminal state gets one row, with no action.
        exits = ~available.any(axis=1, keepdims=True) & (np.arange(available.shape[1]) == 0)
        _write_table(folder / "reward.csv", reward, available, "reward", reward.table, exits)


def _tree(part: Savable) -> Tree:
    kind = type(part)
    if _KINDS.get(kind.__name__) == kind.__module__:
        return {"kind": kind.__name__, **part.to_tree()}
    return {"kind": _USER_CLASS, "user_code": dotted_name(kind), "tree": part.to_tree()}


def _write_table(
    path: Path,
    part: TabularPolicy | TabularReward,
    available: Array,
    name: str,
    table: Array,
    exits: Array | bool = False,
) -> None:
    from torchirl.data.writing import write_csv

    listed = available | exits
    states, actions = np.nonzero(listed)
    labels = {"state": part.states.values[states], "action": part.actions.values[actions]}
    if np.any(exits):
        labels["action"] = np.where(available[listed], labels["action"], np.array(None))
    with replacing(path) as file:
        write_csv(file, {**labels, name: table[listed]})


def _file(folder: Any, name: str) -> Path:
    if folder is None:
        raise InputError(f"Name the run that holds the {name}, as in reward.run=RUN.")
    run = Path(str(folder))
    path = run / f"{name}.npz"
    if not path.is_file():
        if (run / "result.json").is_file():
            raise InputError(f"The run in {run} has no {name}: its algorithm saved none.")
        raise InputError(f"{run} holds no {name}. Give the folder of a run that has finished.")
    return path


def _reward_tree(path: Path) -> Tree:
    folder, beside = RunFolder(path.parent), path.with_name("policy.npz")
    config = folder.config() if folder.holds_run() else None
    tree, version = load_versioned(path)
    policy = load_versioned(beside)[0] if version == 1 and beside.is_file() else {}
    return migrate_reward(tree, version, config, policy)


def _built(path: Path, tree: Tree, trust: bool) -> Any:
    kind = tree.get("kind")
    if kind not in (*_KINDS, _USER_CLASS):
        raise InputError(
            f"{path} holds a kind of {path.stem} that this torchirl lacks. Upgrade it."
        )
    if not checks.flag("trust", trust) and tree.get("user_code"):
        raise untrusted(str(path), tree["user_code"])
    with allowing_user_code(trust):
        if kind == _USER_CLASS:
            own: Any = user_callable(str(path), tree["user_code"])
            return own.from_tree(tree["tree"])
        return pkgutil.resolve_name(f"{_KINDS[kind]}:{kind}").from_tree(tree)
