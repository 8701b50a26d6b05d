"""Plain feed-forward networks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from torchirl.core import checks

Activation = Literal["tanh", "relu"]

# With AVX-512, MKL reaches under half of some processors' rate. Without it, MKL is the faster.
KERNEL_PAYS = torch.backends.cpu.get_cpu_capability() == "AVX512"
# Beyond either limit, torch's products are faster: they mind the cache, and use every core.
_WIDEST, _MOST_ENTRIES = 512, 2**20
# Below this many numbers, calling an operation costs more than computing it.
_FEW = 4096

_kernel_allowed = ContextVar("kernel_allowed", default=False)


@contextmanager
def using_kernel() -> Iterator[None]:
    """Within a training loop, small perceptrons may run as compiled code, where that pays."""
    token = _kernel_allowed.set(KERNEL_PAYS)
    try:
        yield
    finally:
        _kernel_allowed.reset(token)


class Perceptron(nn.Module):
    """A feed-forward network from `widths[0]` inputs to `widths[-1]` outputs.

    Its first weights come from `rng` alone.

    On a few inputs the usual start is almost linear, and slow to grow bends. With `sharp`, the
    first layer starts with its bends spread over the range of standardised inputs.
    """

    def __init__(
        self,
        widths: Sequence[int],
        rng: np.random.Generator,
        activation: Activation = "tanh",
        output_gain: float = 1.0,
        sharp: bool = False,
    ) -> None:
        super().__init__()
        checks.choice("activation", activation, ["tanh", "relu"])
        self.activation, self._widest = activation, max(widths)
        depths = range(1, len(widths))
        self._names = [f"{part}_{depth}" for depth in depths for part in ("weight", "bias")]
        for depth, (inputs, outputs) in enumerate(pairwise(widths), start=1):
            gain, offset = 1.0, 0.0
            if depth == len(widths) - 1:
                gain = output_gain
            elif depth == 1 and sharp:
                gain = max(1.0, 5 / inputs**0.5)
                offset = gain / 2
            drawn = (
                rng.normal(0, gain / inputs**0.5, (outputs, inputs)).T,
                rng.normal(0, offset, outputs),
            )
            weight, bias = (
                nn.Parameter(torch.tensor(x, dtype=torch.float32).contiguous()) for x in drawn
            )
            self.register_parameter(f"weight_{depth}", weight)
            self.register_parameter(f"bias_{depth}", bias)

    def forward(self, rows: Tensor) -> Tensor:
        # A module for each layer would double the time of a small pass.
        parameters = [getattr(self, name) for name in self._names]
        if _kernel_allowed.get() and self._suits_kernel(rows):
            from torchirl.models._kernel import IS_COMPILING, CompiledLayers  # Slow to load.

            if IS_COMPILING:
                return CompiledLayers.apply(_layers, self.activation, rows, *parameters)
        return _layers(self.activation, rows, *parameters)

    def _suits_kernel(self, rows: Tensor) -> bool:
        is_small = self._widest <= _WIDEST and self._widest * len(rows) <= _MOST_ENTRIES
        return is_small and rows.is_cpu and rows.dtype == torch.float32 and not rows.requires_grad


def _layers(activation: Activation, rows: Tensor, *parameters: Tensor) -> Tensor:
    *hidden, (weight, bias) = zip(parameters[::2], parameters[1::2], strict=True)
    for inner_weight, inner_bias in hidden:
        sums = torch.addmm(inner_bias, rows, inner_weight)
        rows = _tanh(sums) if activation == "tanh" else sums.relu_()
    return torch.addmm(bias, rows, weight)


def _tanh(sums: Tensor) -> Tensor:
    """On a large batch it goes by way of the sigmoid, which a CPU computes several times faster."""
    if torch.compiler.is_exporting() or sums.numel() <= _FEW or not sums.is_cpu:
        return sums.tanh_()
    return torch.add(sums.new_full((), -1.0), sums.mul_(2).sigmoid_(), alpha=2)
