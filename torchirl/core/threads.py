"""Thread limits for work made of many small matrix products."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager[object]:
    """On small matrices, BLAS threads spend longer waiting for each other than working."""
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> ThreadpoolController:
    # SciPy ships a BLAS of its own, and the controller sees only libraries that are loaded.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()
