"""Signals that ask a run to stop, held back until it has saved its work."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

_INTERRUPTS = (signal.SIGINT, signal.SIGTERM)
# A launcher such as submitit handles one of these, to requeue a job that nears its time limit.
_NOTICES = [each for each in signal.Signals if each.name in ("SIGUSR1", "SIGUSR2")]


@dataclass
class StopRequests:
    received: list[int] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.received)

    @property
    def is_interrupt(self) -> bool:
        return any(number in _INTERRUPTS for number in self.received)

    def notify_launcher(self) -> None:
        """It then requeues the job, or raises an error that says why it cannot."""
        for number in self.received:
            if number in _NOTICES:
                signal.raise_signal(number)


@contextmanager
def stop_requests() -> Iterator[StopRequests]:
    """The first signal of each kind asks for a clean stop; a second one acts as usual."""
    stop = StopRequests()
    watched = [*_INTERRUPTS, *(each for each in _NOTICES if callable(signal.getsignal(each)))]
    # Python lets only the main thread handle signals.
    is_main = threading.current_thread() is threading.main_thread()
    before = {int(number): signal.getsignal(number) for number in watched if is_main}

    def request(number: int, _: object) -> None:
        stop.received.append(number)
        signal.signal(number, before[number])

    for number in before:
        signal.signal(number, request)
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
