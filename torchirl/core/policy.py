"""What training delivers: a policy and, where one is recovered, a reward."""

from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from torchirl.core.arrays import Array, Tree, draw_rows
from torchirl.core.errors import InputError
from torchirl.core.labels import Labels


class Policy(Protocol):
    def act(self, observations: Any, rng: np.random.Generator | None = None) -> Array:
        """Actions for a batch of raw observations: drawn with `rng`, or else the mode."""


class Reward(Protocol):
    def __call__(self, observations: Any, actions: Any = None) -> Array:
        """Rewards for a batch of raw observations, with their actions where those matter."""


@runtime_checkable
class Savable(Protocol):
    """What a policy or reward of your own class needs, for a run to save and load it."""

    def to_tree(self) -> Tree:
        """Arrays, tensors, numbers and text, in lists and dictionaries."""

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        """Build it again from what `to_tree` gave."""


@dataclass(frozen=True, eq=False)
class TabularPolicy:
    """A policy as a table. `probabilities` is (S, A), with zeros for unavailable actions."""

    probabilities: Array
    states: Labels
    actions: Labels

    def act(self, observations: Any, rng: np.random.Generator | None = None) -> Array:
        """Action labels for a batch of state labels: drawn with `rng`, or else the likeliest."""
        positions = self.states.index(np.ravel(observations))
        rows = self.probabilities[positions]
        for terminal in positions[~rows.any(axis=1)]:
            raise InputError(f"State {self.states[terminal]!r} is terminal: it has no action.")
        return self.actions.values[rows.argmax(axis=1) if rng is None else draw_rows(rows, rng)]

    def to_tree(self) -> Tree:
        return {"probabilities": self.probabilities, **_label_tree(self.states, self.actions)}

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        return cls(tree["probabilities"], *_labels_of(tree))


@dataclass(frozen=True, eq=False)
class TabularReward:
    """A reward as a table, called as `reward(states, actions)`. `values` is (S,) or (S, A).

    `parameters` holds the fitted weights or network, and `features` names the columns that they
    apply to; it is None for a reward that belongs to the states themselves. `discount` and
    `terminal` (S,) are those of the model that it was fitted in, if they are known. Without
    `pays_endings`, every terminal state was worth 0 in the fit, whatever its features.
    """

    values: Array
    states: Labels
    actions: Labels
    parameters: dict[str, Array]
    features: list[str] | None = None
    discount: float | None = None
    terminal: Array | None = None
    pays_endings: bool = True

    @property
    def table(self) -> Array:
        """(S, A), whichever way the reward is stored."""
        shape = (len(self.states), len(self.actions))
        return np.broadcast_to(self.values.reshape(shape[0], -1), shape)

    def __call__(self, observations: Any, actions: Any = None) -> Array:
        states = self.states.index(np.ravel(observations))
        if self.values.ndim == 1:
            return self.values[states]
        if actions is None:
            raise InputError("This reward depends on the action. Pass the actions too.")
        return self.values[states, self.actions.index(np.ravel(actions))]

    def to_tree(self) -> Tree:
        labels = _label_tree(self.states, self.actions)
        return {
            "values": self.values,
            "parameters": self.parameters,
            "features": self.features,
            "discount": self.discount,
            "terminal": self.terminal,
            "pays_endings": self.pays_endings,
            **labels,
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        states, actions = _labels_of(tree)
        fitted = ("parameters", "features", "discount", "terminal", "pays_endings")
        return cls(tree["values"], states, actions, **{name: tree[name] for name in fitted})


def _label_tree(states: Labels, actions: Labels) -> Tree:
    return {"states": states.values, "actions": actions.values}


def _labels_of(tree: Tree) -> tuple[Labels, Labels]:
    return Labels("state", tree["states"]), Labels("action", tree["actions"])
