"""What the commands share."""

import gc
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from torchirl.core.errors import TorchIRLError


def collect_rarely() -> None:
    """Full collections walk all that the imports made, and so would slow every start."""
    gc.set_threshold(*gc.get_threshold()[:2], 1000)


@contextmanager
def plain_errors(*others: type[Exception]) -> Iterator[None]:
    """A fault in the input or the machine gets one message. A bug keeps its traceback."""
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    expected: tuple[type[Exception], ...] = (TorchIRLError, OSError, *others)
    try:
        yield
    except expected as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory. Use a smaller model, fewer episodes or a smaller batch.")
    except KeyboardInterrupt:
        sys.exit(130)
