"""Training seconds until a goal holds, by the same rules for both sides."""

import math
from contextlib import suppress

from benchmark.jobs.clock import now


class _Stop(Exception):
    """Neither peer's callbacks can end training in any other way."""


def race(train, is_reached, *, cap, spacing=1, streak=1):
    """Time `train(report)`, which builds a trainer and calls `report(steps, evaluate)` as it goes.

    Every `spacing` steps the clock stops for `evaluate()`, which returns the quality. The race
    ends after `streak` evaluations running that satisfy `is_reached`, or after `cap` seconds.
    """
    # A first update pays for imports and compilation, which are start-up.
    with suppress(_Stop):
        train(_stop)

    figures, passes, evaluations, off_clock = {"steps": 0, "quality": None}, 0, 0, now()

    def report(steps, evaluate):
        nonlocal passes, evaluations, off_clock
        if steps // spacing == evaluations:
            return
        seconds = now() - off_clock
        figures.update(steps=steps, quality=evaluate())
        passes, evaluations = passes + 1 if is_reached(figures["quality"]) else 0, steps // spacing
        if passes == streak or seconds >= cap:
            figures.update(seconds=seconds, capped=passes < streak)
            raise _Stop
        off_clock = now() - seconds

    with suppress(_Stop):
        train(report)
    return {"seconds": math.inf, "capped": False} | figures


def _stop(steps, evaluate):
    raise _Stop
