"""Forked processes that answer requests.

A fork holds the simulator exactly as the user's script left it: nothing is pickled or imported
again, so the script needs no `__main__` guard.
"""

import gc
import mmap
import os
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import numpy as np
from numpy.typing import DTypeLike
from threadpoolctl import threadpool_limits

from torchirl.core.arrays import Array
from torchirl.core.errors import TrainingError
from torchirl.envs.simulated.adapters.base import failure

# Windows cannot fork, and macOS's system libraries do not survive it.
CAN_FORK = sys.platform == "linux"
_SECONDS_TO_CLOSE = 5.0
_DONE, _LONGEST_REPLY = b"\0", 4096


class Worker:
    """A process that calls `work` with each request, and `finish` before it ends.

    A request is one byte, and a reply tells only of success or failure. Data goes through
    `shared_zeros`, since pickling it would cost as much as a step of many a simulator.
    """

    def __init__(
        self, work: Callable[[bytes], None], finish: Callable[[], None], rank: int = 0
    ) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        for end in (self._socket, theirs):
            end.settimeout(None)
        self._parent, self._owes_reply = os.getpid(), False
        _flush()
        with warnings.catch_warnings():
            # Python warns of any fork beside threads. `succeeds_in_fork` tells if it matters.
            warnings.simplefilter("ignore", DeprecationWarning)
            self.pid = os.fork()
        if self.pid == 0:
            self._serve(theirs, work, finish, rank)
        theirs.close()

    def send(self, request: bytes) -> None:
        if self._owes_reply:
            # Ctrl-C, or another worker's error, left the last reply unread.
            with suppress(TrainingError):
                self.wait()
        self._owes_reply = True
        # If the process has died, `wait` says so.
        with suppress(OSError):
            self._socket.send(request, socket.MSG_NOSIGNAL)

    def wait(self) -> None:
        try:
            reply = self._socket.recv(_LONGEST_REPLY)
        except OSError:
            reply = b""
        self._owes_reply = False
        if reply != _DONE:
            raise TrainingError(
                reply.decode(errors="replace")
                or "The environment's process died. It may have crashed or run out of memory."
            )

    def limit_waiting(self, seconds: float) -> None:
        self._socket.settimeout(seconds)

    def close(self, seconds: float = _SECONDS_TO_CLOSE) -> None:
        """It is killed if it has not finished in `seconds`."""
        if os.getpid() != self._parent:
            return
        with self._socket, suppress(OSError):
            self.limit_waiting(seconds)
            self._socket.shutdown(socket.SHUT_WR)
            while self._socket.recv(_LONGEST_REPLY):
                pass
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)

    def _serve(
        self,
        parent: socket.socket,
        work: Callable[[bytes], None],
        finish: Callable[[], None],
        rank: int,
    ) -> NoReturn:
        try:
            self._socket.close()
            _settle_in(self._parent, rank)
            with suppress(OSError):
                while request := parent.recv(1):
                    try:
                        work(request)
                        reply = _DONE
                    except Exception as error:
                        reply = str(failure(error)).encode(errors="replace")
                    parent.send(reply[:_LONGEST_REPLY])
            finish()
            _flush()
        finally:
            # The rest of the stack, and the exit handlers, are the parent's.
            os._exit(0)


def shared_zeros(count: int, row: DTypeLike) -> Array:
    """An array that workers forked from now on share with this process."""
    return np.frombuffer(mmap.mmap(-1, max(1, count * np.dtype(row).itemsize)), row, count)


def succeeds_in_fork(trial: Callable[[], bool], seconds: float) -> bool:
    """False too if it fails or hangs, as one does that needs the parent's threads or GPU."""
    verdict = shared_zeros(1, bool)
    worker = Worker(lambda _: verdict.fill(trial()), finish=lambda: None)
    try:
        worker.limit_waiting(seconds)
        worker.send(b"?")
        with suppress(TrainingError):
            worker.wait()
    finally:
        worker.close(seconds=0)
    return bool(verdict[0])


def _settle_in(parent: int, rank: int) -> None:
    # Terminals and schedulers signal every process, and the parent has a checkpoint to write.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()
    # The parent's garbage is not ours to finalise.
    gc.freeze()
    # OpenMP would wait for threads that the fork left behind.
    threadpool_limits(1)
    # Workers that draw from NumPy's global stream must not all draw the same.
    np.random.seed([np.random.randint(2**31), rank])  # noqa: NPY002


def _exit_after(parent: int) -> NoReturn:
    """Even from within a step that never returns."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
