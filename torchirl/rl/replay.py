"""Every step of a run, for off-policy learning."""

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.rl.batch import Batch


class Replay:
    """Steps are only ever appended, so a snapshot needs no copy."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._size = capacity, 0
        self._steps: Batch | None = None

    def add(self, steps: Batch) -> None:
        if self._steps is None:
            size = self._capacity * sum(field[0].nbytes for field in steps)
            checks.fits_in_memory("SAC's replay", size, "Lower rl.steps, or use rl=ppo.")
            self._steps = Batch(*(np.empty((self._capacity, *x.shape[1:]), x.dtype) for x in steps))
        end = self._size + len(steps.own)
        for stored, field in zip(self._steps, steps, strict=True):
            stored[self._size : end] = field
        self._size = end

    def sample(self, count: int, rng: np.random.Generator) -> Batch:
        assert self._steps is not None
        return self._steps.take(rng.integers(self._size, size=count))

    def state_dict(self) -> Tree:
        return {} if self._steps is None else self._steps.take(slice(self._size))._asdict()

    def load_state_dict(self, state: Tree) -> None:
        self._steps, self._size = None, 0
        if state:
            self.add(Batch(**state))
