"""Which settings of a stored run name code that is not torchirl's."""

from collections.abc import Iterable

from torchirl.core.arrays import Tree
from torchirl.core.user_code import untrusted
from torchirl.experiment.choices import GROUPS, TARGET, leaves


def check_own_code(config: Tree, groups: Iterable[str] | None = None) -> None:
    """Refuse, before anything is built, what only a trusted run may do."""
    for key, name in user_code_in(config if groups is None else {x: config[x] for x in groups}):
        raise untrusted(key, name)


def user_code_in(config: Tree) -> list[tuple[str, str]]:
    return [(key, str(value)) for key, value in leaves(config) if _names_code(key, value)]


def _names_code(key: str, value: object) -> bool:
    group, last = key.partition(".")[0], key.rpartition(".")[2]
    if last == TARGET:
        return True
    if group not in GROUPS or group == "demos" or not isinstance(value, str):
        return False
    if last in ("id", "env", "env_id"):
        return ":" in value  # Gymnasium imports the module of module:Id.
    return group != "env" and last in ("network", "features", "distribution")
