"""Which column or array of a user's demonstrations plays which part."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from torchirl.core import checks
from torchirl.core.errors import InputError
from torchirl.data.table import name_key

# The names that take a role unasked, best first. Each may also be plural.
_USUAL_NAMES = {
    "episode": "episode episode_id episode_index trajectory trajectory_id traj_id",
    "state": "state observation obs observation.state",
    "action": "action act acs choice decision",
    "time": "time",
    "next_state": "next_state next_observation next_obs state_next obs_next new_obs",
    "terminated": "terminated termination terminal is_terminal",
    "truncated": "truncated truncation timeout",
    "done": "episode_end episode_terminal done next.done",
    "not_done": "not_done",
    "start": "episode_start is_first",
    "final": "",
    "length": "episode_length lengths",
    "valid": "attention_mask",
    "padding": "is_pad is_padding",
    "reward": "reward rew next.reward",
}
ROLES = tuple(_USUAL_NAMES)
FLAGS = ("terminated", "truncated", "done", "not_done", "start", "final", "valid", "padding")
_NUMBERED = ("state", "action", "next_state")
_LISTS = (*_NUMBERED, "episode", "time", "ignore")

# The names that the user chose for each role, and for "ignore". An empty list switches a role off.
Chosen = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Roles:
    """Every name of a source: under its role, or in `unused`."""

    names: Mapping[str, tuple[str, ...]]
    unused: tuple[str, ...]
    ignored: frozenset[str]

    @property
    def spare(self) -> list[str]:
        """The unused names that the user has not vouched for."""
        return [name for name in self.unused if name not in self.ignored]


def chosen_names(columns: Mapping[str, Any] | None) -> Chosen:
    """Check the `columns` setting, and leave out the roles that keep their default."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        raise InputError(f"demos.columns must map roles to column names; got {columns!r}.")
    chosen = {}
    for role, value in columns.items():
        checks.choice("Each key of demos.columns", role, (*ROLES, "ignore"))
        if value is None:
            continue
        is_list = isinstance(value, Sequence) and not isinstance(value, str)
        if is_list and (role not in _LISTS or not (value or role == "ignore")):
            raise InputError(f"demos.columns.{role} must be a column's name; got {value!r}.")
        is_off = value in ("none", "None") and role != "state"
        chosen[role] = () if is_off else tuple(map(str, value if is_list else [value]))
    return chosen


def assign(names: Sequence[str], chosen: Chosen, source: str, kind: str) -> Roles:
    """Give out the roles among the names of a source's columns or arrays, as `kind` says."""
    try:
        return _assign(tuple(names), tuple(chosen.items()), kind)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def is_usual(name: str, *roles: str) -> bool:
    """Whether the name takes one of these roles unasked; by default, any role."""
    stem = _stem_and_number(name)[0]
    return any(stem in _usual_keys(role) for role in roles or ROLES)


def setting(role: str, *names: str) -> str:
    """The words that give these names a role on the command line."""
    spelt = [name.replace(" ", "_") for name in names]
    spelt = [name if re.fullmatch(r"[\w./-]+", name, re.ASCII) else f"'{name}'" for name in spelt]
    return f"demos.columns.{role}=" + (spelt[0] if len(spelt) == 1 else f"[{','.join(spelt)}]")


@lru_cache(maxsize=16)
def _assign(
    names: tuple[str, ...], choices: tuple[tuple[str, tuple[str, ...]], ...], kind: str
) -> Roles:
    """Cached, since every episode of a list asks the same."""
    chosen = dict(choices)
    waived = {name_key(name) for name in chosen.pop("ignore", ())}
    given = {
        role: tuple(_required(names, name, role, kind) for name in wanted)
        for role, wanted in chosen.items()
    }
    ignored = frozenset(name for name in names if name_key(name) in waived)
    free = [name for name in names if name not in ignored and not _is_in(name, given)]
    if kind == "column" and given.setdefault("length", ()):
        raise InputError("demos.columns.length is for arrays. Mark rows by demos.columns.valid.")
    if "final" not in given and _named(free, "isfirst"):
        # As in RLDS, where the last step holds no valid action.
        given["final"] = _named(free, "islast")
    for role in ROLES:
        if role not in given:
            given[role] = _usual(free, role, kind)
    if not given["state"]:
        _required(names, "state" if kind == "column" else "observations", "state", kind)
        raise InputError("nothing is left to be the state. Set demos.columns.state.")
    unused = tuple(name for name in names if not _is_in(name, given))
    # The usual names of a role that was switched off, or given to another, are no surprise.
    replaced = {name for name in unused if chosen and is_usual(name, *chosen)}
    return Roles(given, unused, ignored | replaced)


def _is_in(name: str, given: Mapping[str, tuple[str, ...]]) -> bool:
    return any(name in group for group in given.values())


def _required(names: Sequence[str], name: str, role: str, kind: str) -> str:
    if name in names:
        return name
    for match in _named(names, name_key(name)):
        return match
    raise InputError(
        f"there is no {kind} {name!r} in this source, which has "
        f"{checks.listing(names, 20) or 'none'}. Name the right one with demos.columns.{role}."
    )


def _named(names: Sequence[str], key: str) -> tuple[str, ...]:
    matches = tuple(name for name in names if name_key(name) == key)
    if len(matches) > 1:
        exact = tuple(name for name in matches if re.fullmatch(r"[a-z_]+", name))
        if len(exact) != 1:
            raise InputError(f"the names {checks.listing(matches)} are alike. Rename all but one.")
        return exact
    return matches


def _usual(names: Sequence[str], role: str, kind: str) -> tuple[str, ...]:
    keys = _usual_keys(role)
    if kind == "array":
        # Beside `observations`, an array `states` holds the simulator's own.
        keys = tuple(sorted(keys, key=lambda key: "state" in key))
    for key in keys:
        plain = _named(names, key)
        numbered = [name for name in names if _stem_and_number(name)[0] == key]
        if role not in _NUMBERED or len(numbered) == len(plain):
            numbered = list(plain)
        elif plain and (others := [name for name in numbered if name_key(name) != key]):
            raise InputError(
                f"{plain[0]!r} stands beside {checks.listing(others)}. Choose "
                f"{setting(role, *plain)}, or {setting(role, *plain, *others)}."
            )
        if numbered:
            return tuple(sorted(numbered, key=_stem_and_number))
    return ()


@lru_cache
def _usual_keys(role: str) -> tuple[str, ...]:
    return tuple(name_key(name) + s for name in _USUAL_NAMES[role].split() for s in ("", "s"))


@lru_cache(maxsize=4096)
def _stem_and_number(name: str) -> tuple[str, int]:
    match = re.fullmatch(r"(\D+?)\[?(\d+)\]?", name_key(name))
    return (match[1], int(match[2])) if match else (name_key(name), -1)
