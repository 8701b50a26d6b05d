"""Stopping and resuming work that is written as a generator."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from torchirl.core.arrays import Tree
from torchirl.core.threads import parallel_map

Outcome = TypeVar("Outcome")
#: Work that yields after each costly step, and returns its outcome.
Work = Generator[None, None, Outcome]


class Journal:
    """The results of the costly steps, in order.

    Run again with its journal, a generator skips those steps and repeats the cheap ones between
    them. That rebuilds what cannot be saved, such as the inner state of a warm-started solver.
    """

    def __init__(self, entries: Sequence[Tree] = ()) -> None:
        self.entries = list(entries)
        self._position = 0

    def recall(self, compute: Callable[..., Tree], *arguments: object) -> Tree:
        return self.recall_each(lambda _: compute(*arguments), [None])[0]

    def recall_each(self, compute: Callable[[Any], Tree], items: Sequence[Any]) -> list[Tree]:
        """For steps that do not depend on each other, and so can run at once."""
        start, known = self._position, len(self.entries) - self._position
        self.entries += parallel_map(compute, items[known:])
        self._position += len(items)
        return self.entries[start : self._position]
