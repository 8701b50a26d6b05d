"""Policies and rewards in a run folder."""

import os
import pkgutil
from pathlib import Path
from typing import Any

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.core.policy import Policy, Reward, TabularPolicy, TabularReward
from torchirl.core.trainer import Result
from torchirl.experiment.archive import load_tree, replacing, save_tree

# Files name a kind, never a module, so that opening one can run none but this code.
_KINDS = {
    "NeuralPolicy": "torchirl.models.policy",
    "NeuralReward": "torchirl.models.reward",
    "TabularPolicy": "torchirl.core.policy",
    "TabularReward": "torchirl.core.policy",
}


def load_policy(run: str | os.PathLike[str], *, trust: bool = False) -> Policy:
    """The policy that a run delivered. `trust` lets it import the user code that it names."""
    return _load(run, "policy", trust)


def load_reward(run: str | os.PathLike[str], *, trust: bool = False) -> Reward:
    """The reward that a run recovered. `trust` lets it import the user code that it names."""
    return _load(run, "reward", trust)


def save_result(folder: Path, result: Result, available: Array | None) -> None:
    """`available` (S, A) is given for a tabular model, and names the rows of its two tables."""
    parts: dict[str, Any] = {"policy": result.policy, "reward": result.reward}
    for name, part in parts.items():
        if part is not None:
            save_tree(folder / f"{name}.npz", {"kind": type(part).__name__, **part.to_tree()})
    if available is not None and isinstance(policy := result.policy, TabularPolicy):
        _write_table(folder / "policy.csv", policy, available, "probability", policy.probabilities)
    if available is not None and isinstance(reward := result.reward, TabularReward):
        _write_table(folder / "reward.csv", reward, available, "reward", reward.table)


def _write_table(
    path: Path, part: TabularPolicy | TabularReward, available: Array, name: str, table: Array
) -> None:
    from torchirl.data.writing import write_csv

    states, actions = np.nonzero(available)
    labels = {"state": part.states.values[states], "action": part.actions.values[actions]}
    with replacing(path) as file:
        write_csv(file, {**labels, name: table[available]})


def _load(folder: Any, name: str, trust: bool) -> Any:
    if folder is None:
        raise InputError(f"Name the run that holds the {name}, as in reward.run=RUN.")
    run = Path(str(folder))
    path = run / f"{name}.npz"
    if not path.is_file():
        if (run / "result.json").is_file():
            raise InputError(f"The run in {run} has no {name}: its algorithm recovers none.")
        raise InputError(f"{run} holds no {name}. Give the folder of a run that has finished.")
    tree = load_tree(path)
    if tree.get("kind") not in _KINDS:
        raise InputError(f"{path} holds a kind of {name} that this torchirl lacks. Upgrade it.")
    if tree.get("user_code") and trust is not True:
        raise InputError(
            f"The {name} in {run} is built on {tree['user_code']}, which loading would import and "
            "call. If you trust the run, pass trust=True (trust=true in a command)."
        )
    return pkgutil.resolve_name(f"{_KINDS[tree['kind']]}:{tree['kind']}").from_tree(tree)
