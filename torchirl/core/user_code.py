"""The user's own functions and classes, given directly or by their dotted names."""

import pkgutil
from collections.abc import Callable
from typing import Any

from torchirl.core.errors import InputError


def user_callable(setting: str, value: Any) -> Callable[..., Any]:
    try:
        found = pkgutil.resolve_name(value) if isinstance(value, str) else value
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{setting} must name something that Python can import, as in my_module.name: {error}."
        ) from error
    if not callable(found):
        raise InputError(f"{setting} must be a function or a class; got {value!r}.")
    return found


def dotted_name(value: Any) -> str | None:
    """The name under which a saved file refers to user code."""
    if value is None or isinstance(value, str):
        return value
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}:{named.__qualname__}"
