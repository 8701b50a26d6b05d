"""Every step of a run, for off-policy learning."""

from typing import Generic, TypeVar

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.rl.batch import Batch, Rollout

Steps = TypeVar("Steps", bound=Batch)


class Replay(Generic[Steps]):
    """Keeps flat batches of one `kind`, and grows as they come.

    Steps are only ever appended, so a snapshot needs no copy.
    """

    def __init__(self, kind: type[Steps] = Rollout) -> None:  # type: ignore[assignment]
        self._kind, self._size = kind, 0
        self._arrays: Tree = {}

    def __len__(self) -> int:
        return self._size

    @property
    def steps(self) -> Steps:
        """All of them, as views."""
        return self._kind(**self.state_dict())

    def add(self, steps: Batch) -> None:
        """Append a flat batch."""
        end = self._size + len(steps)
        for name in self._kind.__dataclass_fields__:
            new, stored = vars(steps)[name], self._arrays.get(name)
            if stored is None or end > len(stored):
                checks.fits_in_memory("The replay", 4 * end * new[0].nbytes, "Lower rl.steps.")
                self._arrays[name] = np.empty((2 * end, *new.shape[1:]), new.dtype)
                if stored is not None:
                    self._arrays[name][: self._size] = stored[: self._size]
            self._arrays[name][self._size : end] = new
        self._size = end

    def sample(self, count: int, rng: np.random.Generator) -> Steps:
        """Random steps, with replacement."""
        return self.steps[rng.integers(self._size, size=count)]

    def state_dict(self) -> Tree:
        return {name: stored[: self._size] for name, stored in self._arrays.items()}

    def load_state_dict(self, state: Tree) -> None:
        self._arrays, self._size = {}, 0
        if state:
            self.add(self._kind(**state))
