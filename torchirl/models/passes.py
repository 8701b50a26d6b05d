"""Forward passes that can be followed backwards, for training loops that run without autograd.

Autograd's bookkeeping takes longer than a small network's arithmetic. So the learners work out the
*slopes* of their losses, the derivatives by a network's outputs, and a pass takes them from there.
Gradients are added to each parameter's `grad`, as `backward` would add them. All of this must be
called under `torch.no_grad()`.
"""

from functools import cache
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from torchirl.models.mlp import Perceptron

# Beyond either limit, torch's products are faster: they mind the cache, and use every core.
_WIDEST, _MOST_ENTRIES = 512, 2**20


class Pass(Protocol):
    #: (N, outputs)
    outputs: Tensor

    def add_gradient(self, slopes: Tensor) -> None:
        """That of Σ slopes · outputs."""

    def input_slopes(self, slopes: Tensor) -> Tensor:
        """(N, inputs) the derivatives of Σ slopes · outputs by the rows."""


def outputs_of(network: nn.Module, rows: Tensor) -> Tensor:
    """`network(rows)`, where it is called often enough to be worth loading the compiled code."""
    if _suits_compiled_code(network, rows):
        return _compiled_pass()(network, rows).outputs
    return network(rows)


def forward_pass(network: nn.Module, rows: Tensor, *, to_inputs: bool = False) -> Pass:
    """`to_inputs` prepares for `input_slopes`."""
    if _suits_compiled_code(network, rows):
        return _compiled_pass()(network, rows)
    return _AutogradPass(network, rows.detach().requires_grad_(to_inputs))


def add_roughness_gradient(network: nn.Module, rows: Tensor, weight: float) -> None:
    """That of `weight` Σ ‖∂ output / ∂ row‖², for a network with one output."""
    if _suits_compiled_code(network, rows) and network.activation == "relu":
        _compiled_pass()(network, rows).add_roughness_gradient(weight)
        return
    with torch.enable_grad():
        rows = rows.detach().requires_grad_()
        (slopes,) = torch.autograd.grad(network(rows).sum(), rows, create_graph=True)
        (weight * slopes.square().sum()).backward(inputs=_trainable(network))


def _suits_compiled_code(network: nn.Module, rows: Tensor) -> bool:
    return (
        type(network) is Perceptron
        and rows.is_cpu
        and network.widest <= _WIDEST
        and all(weight.requires_grad and bias.requires_grad for weight, bias in network.layers())
        and network.widest * rows.shape[0] <= _MOST_ENTRIES
    )


@cache
def _compiled_pass() -> Any:
    """Loaded on first use, so that a saved policy acts without numba."""
    from torchirl.models.perceptron_pass import PerceptronPass

    return PerceptronPass


class _AutogradPass:
    """For all else: a GPU, wide or frozen layers, convolutions, and users' own modules."""

    def __init__(self, network: nn.Module, rows: Tensor) -> None:
        self._network, self._rows = network, rows
        with torch.enable_grad():
            self._graph = network(rows).reshape(len(rows), -1)
        self.outputs = self._graph.detach()

    def add_gradient(self, slopes: Tensor) -> None:
        if parameters := _trainable(self._network):
            self._graph.backward(slopes, inputs=parameters)

    def input_slopes(self, slopes: Tensor) -> Tensor:
        return torch.autograd.grad(self._graph, self._rows, slopes, materialize_grads=True)[0]


def _trainable(network: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in network.parameters() if parameter.requires_grad]
