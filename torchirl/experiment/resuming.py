"""Going on with a stored run, perhaps on a larger budget."""

import copy
from typing import Any

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.user_code import allowing_user_code
from torchirl.experiment.choices import CHOICE, leaves
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.run import run
from torchirl.experiment.trust import check_own_code

_BUDGETS = ("rl.steps", "algo.max_iterations", "algo.steps")
_FREE = ("device", "checkpoint_seconds", "pictures")


def resume(folder: RunFolder, changes: dict[str, Any], trust: bool = False) -> Tree:
    """Returns the run's record. `changes` maps keys such as "rl.steps" to values."""
    stored = folder.config()
    config = _changed(stored, changes, has_played=_has_played(folder))
    is_extended = any(config[group] != stored[group] for group in ("algo", "rl"))
    if not is_extended and (record := folder.finished_record()):
        return record
    if not checks.flag("trust", trust):
        check_own_code(config)
    with allowing_user_code(trust):
        return run(config, folder, trust, stored)


def _has_played(folder: RunFolder) -> bool:
    checkpoint = folder.checkpoint()
    return checkpoint is not None and any("env_steps" in row for row in checkpoint["metrics"][:1])


def _changed(stored: Tree, changes: dict[str, Any], has_played: bool) -> Tree:
    config, settings = copy.deepcopy(stored), dict(leaves(stored))
    if CHOICE not in stored["rl"] and has_played:
        settings.setdefault("rl.steps", None)  # Left to the default learner.
    budgets = [key for key in _BUDGETS if key in settings]
    for key, value in changes.items():
        if key in _FREE:
            config[key] = value
        elif key in budgets:
            group, name = key.split(".")
            config[group][name] = checks.integer(key, value, int(settings[key] or 1))
        else:
            raise InputError(
                f"resume goes on with the run's own settings, so {key} cannot change. "
                f"You can set {', '.join([*budgets, *_FREE, 'trust'])}."
            )
    return config
