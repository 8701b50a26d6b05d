"""Modules, optimisers and random streams as trees of arrays, which save without pickling."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor, nn

from torchirl.core.arrays import Array, Tree


@runtime_checkable
class Stateful(Protocol):
    def state_dict(self) -> Tree: ...

    def load_state_dict(self, state: Tree) -> Any: ...


class Checkpointed:
    """Saves and restores whatever `parts` names."""

    def parts(self) -> dict[str, Any]:
        raise NotImplementedError

    def state_dict(self) -> Tree:
        return state_of(self.parts())

    def load_state_dict(self, state: Tree) -> None:
        restore(self.parts(), state)


class Weights:
    """Parameters that are saved as one vector."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self.tensors = list(parameters)

    @torch.no_grad()
    def follow(self, others: Iterable[Tensor], rate: float) -> None:
        """One step of a moving average."""
        torch._foreach_lerp_(self.tensors, list(others), rate)

    def state_dict(self) -> Any:
        return to_array(nn.utils.parameters_to_vector(self.tensors))

    @torch.no_grad()
    def load_state_dict(self, vector: Any) -> None:
        pieces = torch.tensor(vector).split([tensor.numel() for tensor in self.tensors])
        for tensor, piece in zip(self.tensors, pieces, strict=True):
            tensor.copy_(piece.view_as(tensor))


def to_array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()


def state_of(part: Any) -> Any:
    """A copy that later training leaves alone. Arrays are taken never to be altered."""
    match part:
        case Tensor():
            return to_array(part)
        case Mapping():
            return {str(name): state_of(value) for name, value in part.items()}
        case np.random.Generator():
            return part.bit_generator.state
        case nn.Module() | torch.optim.Optimizer():
            return state_of(part.state_dict())
        case list():
            return list(part)
        case np.ndarray() | str() | int() | float() | None:
            pass  # The test below is slow.
        case Stateful():
            return part.state_dict()
    return part


def restore(part: Any, state: Any) -> Any:
    """Undo `state_of`, in place. Returns `part`, or the state itself if that is a plain value."""
    match part:
        case Tensor():
            part.detach().copy_(torch.tensor(state))
        case dict() if state is not None:
            part.update({name: restore(part.get(name), state[name]) for name in state})
        case np.random.Generator():
            part.bit_generator.state = state
        case nn.Module():
            part.load_state_dict(_tensors(state))
        case torch.optim.Optimizer():
            moments = {int(index): _tensors(each) for index, each in state["state"].items()}
            part.load_state_dict(state | {"state": moments})
        case Stateful():
            part.load_state_dict(state)
        case _:
            return state_of(state)
    return part


def _tensors(arrays: Tree) -> Tree:
    return {name: torch.tensor(x) if isinstance(x, np.ndarray) else x for name, x in arrays.items()}
