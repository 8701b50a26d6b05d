"""The seconds and the memory that every job reports."""

import os
import resource
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager

_BY_WALL_CLOCK = os.environ["BENCH_CLOCK"] == "wall"
_LAUNCHED = float(os.environ["BENCH_LAUNCHED"])
_RSS_A_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


def now():
    """Since launch."""
    return time.time() - _LAUNCHED if _BY_WALL_CLOCK else time.process_time()


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _RSS_A_MEGABYTE


def timed(function, *arguments):
    """The seconds, and the function's value."""
    started = now()
    value = function(*arguments)
    return now() - started, value


class Phases:
    """Charges each second since launch to the innermost open phase."""

    def __init__(self, outermost):
        self._seconds, self._open, self._since = defaultdict(float), [outermost], 0.0

    @contextmanager
    def __call__(self, name):
        """A context manager, or a decorator. Only the main thread moves between phases."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        self.totals()
        self._open.append(name)
        try:
            yield
        finally:
            self.totals()
            self._open.pop()

    def totals(self):
        before, self._since = self._since, now()
        self._seconds[self._open[-1]] += self._since - before
        return self._seconds
