"""Stopping and resuming work that is written as a generator."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from torchirl.core.arrays import Tree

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
        if self._position == len(self.entries):
            self.entries.append(compute(*arguments))
        self._position += 1
        return self.entries[self._position - 1]
