"""numba's settings. It takes half a second to load, so import what uses it late."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache

#: False under NUMBA_DISABLE_JIT=1. `compiled` functions then run as Python, where intrinsics fail.
IS_COMPILING: bool = not numba.config.DISABLE_JIT


class _OptionalCache(FunctionCache):
    """A full disk or an unreadable file costs a compilation, not the run."""

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(*arguments)
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)


def compiled(function: Callable[..., Any]) -> Any:
    """Sums may be reordered and fused, but infinities and NaN keep their meaning."""
    if not IS_COMPILING:
        return function
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    dispatcher = numba.njit(function, **options)
    # In a read-only container there is nowhere to keep the code, so each process compiles it.
    with suppress(RuntimeError):
        dispatcher._cache = _OptionalCache(function)  # As `enable_caching` does.
    return dispatcher
