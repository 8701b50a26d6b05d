"""Threads: fewer for small matrix products, and more for independent jobs."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Output = TypeVar("Output")


def one_blas_thread() -> AbstractContextManager[object]:
    """On small matrices, BLAS threads spend longer waiting for each other than working."""
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> ThreadpoolController:
    # SciPy ships a BLAS of its own, and the controller sees only libraries that are loaded.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def parallel_map(function: Callable[[Any], Output], items: Iterable[Any]) -> list[Output]:
    """For work that releases the GIL. OMP_NUM_THREADS limits it, as it does in a sweep's jobs."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "")
    with ThreadPoolExecutor(int(limit) if limit.isdigit() and int(limit) else cores) as pool:
        return list(pool.map(function, items))
