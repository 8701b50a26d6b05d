"""For algorithms that plan when given a model, and sample when given a simulator."""

import inspect
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.trainer import Metrics, Trainer


class Dispatcher(Trainer):
    """Hands its work to `method`. A subclass may override `Trainer`'s hooks, but not `method`'s."""

    def __init__(self, method: Trainer) -> None:
        super().__init__()
        own, kind = _methods(type(self)) - _methods(Dispatcher), type(method)
        for name in sorted(own & _methods(kind)):
            raise InputError(
                f"{type(self).__name__}.{name} would never be called, since that hook is "
                f"{kind.__name__}'s. Subclass {kind.__module__}.{kind.__name__} instead."
            )
        self.method, self.planned_iterations = method, method.planned_iterations

    def advance(self) -> Metrics:
        metrics = self.method.step()
        self.status = self.method.status
        return metrics

    def outcome(self) -> dict[str, Any]:
        return self.method.outcome()

    def save_state(self) -> Tree:
        return self.method.save_state()

    def load_state(self, state: Tree) -> None:
        progress = {"status": self.status, "iterations": self.iterations, "seconds": self.seconds}
        self.method.load_state_dict(progress | {"trainer": state})
        self.status = self.method.status


def _methods(kind: type) -> set[str]:
    return {name for name, _ in inspect.getmembers(kind, inspect.isfunction) if name[0] != "_"}


def changed_settings(trainer: Any, base: Any, offered: Collection[str], where: str) -> Tree:
    """The trainer's settings that differ from the defaults of `base`. All must be `offered`."""
    given = {field.name: vars(trainer)[field.name] for field in fields(base) if field.kw_only}
    defaults = {field.name: field.default for field in fields(base)}
    changed = {
        name: value
        for name, value in given.items()
        if not isinstance(value, str | int | float | None) or value != defaults[name]
    }
    for name in sorted(changed.keys() - set(offered)):
        raise InputError(f"{name} does not apply to {where}. Leave it out.")
    return changed
