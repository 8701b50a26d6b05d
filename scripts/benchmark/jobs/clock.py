"""The seconds that every job reports."""

import os
import threading
import time
from collections import defaultdict
from contextlib import contextmanager

_IS_SERIAL = os.environ["OMP_NUM_THREADS"] == "1"
_LAUNCHED = float(os.environ["BENCH_LAUNCHED"])


def now():
    """Since launch. CPU seconds survive a busy machine, but would hide the gain from threads."""
    return time.process_time() if _IS_SERIAL else time.time() - _LAUNCHED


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
