"""Where networks run."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from torchirl.core.errors import InputError


def checked_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device(name)
    options = ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if not str(name).startswith("cuda"):
        raise InputError(f"device must be cpu or cuda; got {name!r}.")
    if not torch.cuda.is_available() or name not in options:
        raise InputError(f"device={name} is not available to this torch build. Use device=cpu.")
    return torch.device(name)


def threads_for(module: torch.nn.Module, rows: int) -> int:
    """A second thread pays only once a pass takes far longer than waking it."""
    work = rows * sum(parameter.numel() for parameter in module.parameters())
    return torch.get_num_threads() if work > 2e7 else 1


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
