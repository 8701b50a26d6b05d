"""Threads: fewer for small matrix products, and more for independent jobs."""

import os
from collections import deque
from collections.abc import Callable, Sequence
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


def usable_cores() -> int:
    """OMP_NUM_THREADS limits it, as it does in a sweep's jobs."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores or 1, int(limit)) if limit.isdigit() and int(limit) else cores or 1


def parallel_map(
    function: Callable[[Any], Output], items: Sequence[Any], most_threads: int | None = None
) -> list[Output]:
    """For work that releases the GIL.

    The caller works too, and never waits for a helper that has not begun. So a slow wake-up costs
    little, and nested calls share the cores.
    """
    threads = min(len(items), most_threads or len(items))
    if threads < 2 or (cores := usable_cores()) < 2:
        return list(map(function, items))
    results: dict[int, Output] = {}
    pending = enumerate(items)

    def work() -> None:
        try:
            for index, item in pending:
                results[index] = function(item)
        finally:
            # After an error, or Ctrl-C, nothing more is begun.
            deque(pending, maxlen=0)

    pool = _pool(cores - 1, os.getpid())
    helpers = [pool.submit(work) for _ in range(min(threads, cores) - 1)]
    try:
        work()
    finally:
        for helper in [helper for helper in helpers if not helper.cancel()]:
            helper.result()
    return [results[index] for index in range(len(items))]


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(threads)
