"""numba's settings. It takes half a second to load, so import what uses it late."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Any:
    """Sums may be reordered and fused, but infinities and NaN keep their meaning."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    dispatcher = numba.njit(function, **options)
    # In a read-only container there is nowhere to keep the code, so each process compiles it.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher
