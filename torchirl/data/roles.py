"""Which column or array of a user's demonstrations plays which part."""

from collections.abc import Mapping, Sequence
from typing import Any

from torchirl.core import checks
from torchirl.core.errors import InputError

ROLES = ("episode", "state", "action", "time", "next_state", "terminated")
# The roles that may span several columns, and their usual names.
VECTOR_NAMES = {
    "state": ("state", "observation", "obs"),
    "action": ("action", "act"),
    "next_state": ("next_state", "next_observation", "next_obs"),
}

# The names that the user chose for each role. An empty list switches the role off.
Chosen = dict[str, list[str]]


def chosen_names(columns: Mapping[str, Any] | None) -> Chosen:
    """Check the `columns` setting, and leave out the roles that keep their default."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        raise InputError(f"demos.columns must map roles to column names; got {columns!r}.")
    chosen = {}
    for role, value in columns.items():
        checks.choice("Each key of demos.columns", role, ROLES)
        if value is None:
            continue
        is_list = isinstance(value, Sequence) and not isinstance(value, str)
        if is_list and (role not in VECTOR_NAMES or not value):
            raise InputError(f"demos.columns.{role} must be a column's name; got {value!r}.")
        is_off = value in ("none", "None") and role != "state"
        chosen[role] = [] if is_off else [str(name) for name in (value if is_list else [value])]
    return chosen
