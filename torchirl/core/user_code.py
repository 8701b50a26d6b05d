"""The user's own functions and classes, given directly or by their dotted names."""

import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from torchirl.core.errors import InputError

_ALLOWED = ContextVar("user_code_allowed", default=True)


@contextmanager
def allowing_user_code(is_allowed: bool) -> Iterator[None]:
    """Names that come from a stored run are imported only if the person who opens it agrees."""
    token = _ALLOWED.set(is_allowed and _ALLOWED.get())
    try:
        yield
    finally:
        _ALLOWED.reset(token)


def is_user_code_allowed() -> bool:
    return _ALLOWED.get()


def untrusted(setting: str, name: str) -> InputError:
    return InputError(
        f"{setting} names {name}, which opening the run would import and call. If you trust the "
        "run, add trust=true to the command (trust=True in Python)."
    )


def user_callable(setting: str, value: Any) -> Callable[..., Any]:
    """Every dotted name that a setting holds is imported here, and nowhere else."""
    if isinstance(value, str) and not is_user_code_allowed():
        raise untrusted(setting, value)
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
