"""Checks of settings. Each returns the value, or raises an error that names the setting."""

import math
import os
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError


def number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, above: bool = False
) -> float:
    """A finite number from `low` to `high`; with `above`, `low` itself is refused."""
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or not low <= value <= high or (above and value == low):
        raise InputError(f"{name} must be a number{_limits(low, high, above)}; got {value!r}.")
    return float(value)


def positive(name: str, value: Any) -> float:
    return number(name, value, 0, above=True)


def integer(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """A whole number from `low` to `high`. 1e6 counts as one."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not is_whole or not low <= value <= high:
        raise InputError(f"{name} must be a whole number{_limits(low, high)}; got {value!r}.")
    return int(value)


def numbers(name: str, values: Any) -> Array:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a regular array of numbers: {error}") from error


def widths(name: str, value: Any) -> tuple[int, ...]:
    """The sizes of a network's hidden layers."""
    if not isinstance(value, list | tuple):
        raise InputError(f"{name} must be a list of layer widths, such as [64,64]; got {value!r}.")
    return tuple(integer(f"Each width in {name}", width, 1, 65_536) for width in value)


def mapping(name: str, value: Any) -> dict[str, Any]:
    """None counts as an empty one."""
    if not isinstance(value, Mapping | None):
        raise InputError(f"{name} must map names to values, as in {{g: 9.8}}; got {value!r}.")
    return dict(value or {})


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false; got {value!r}.")
    return value


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{name} must be one of {', '.join(options)}; got {value!r}.")
    return value


def fits_in_memory(what: str, size_in_bytes: float, remedy: str) -> None:
    """Refuse at once a request that would exhaust the machine."""
    if not hasattr(os, "sysconf"):
        return
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if size_in_bytes > memory:
        raise InputError(
            f"{what} would need about {size_in_bytes / 1e9:,.0f} GB, and this machine has "
            f"{memory / 1e9:,.0f} GB. {remedy}"
        )


def listing(items: Iterable[Any], most: int = 8) -> str:
    """The first few items, for a message."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def _limits(low: float, high: float, above: bool = False) -> str:
    parts = []
    if low > -math.inf:
        parts.append(f"{'above' if above else 'at least'} {low:,.12g}")
    if high < math.inf:
        parts.append(f"at most {high:,.12g}")
    return f" that is {' and '.join(parts)}" if parts else ""
