"""A torch reward network, seen as a function of one flat NumPy vector."""

import copy
from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.models.devices import checked_device, threads_for, torch_threads
from torchirl.models.state import state_of, to_array

_BLOCK = 4096


class FlatNetwork:
    """Lets NumPy optimisers fit any module that maps (N, K) features to N rewards.

    It works on a float64 copy of the module in evaluation mode, as a line search needs a loss
    that is exact and repeatable. A module that works `by_row` is given a large matrix in
    blocks, so that its activations take little memory.
    """

    def __init__(
        self,
        module: nn.Module,
        features: Array | sparse.csr_array,
        device_name: str,
        *,
        by_row: bool = False,
    ) -> None:
        device = checked_device(device_name)
        self.module = copy.deepcopy(module).to(device, torch.float64).eval()
        rows = size = features.shape[0]
        if by_row and device.type == "cpu" and isinstance(features, np.ndarray):
            size = min(_BLOCK, rows)
        self._blocks = [
            _as_tensor(features[top : top + size]).to(device) for top in range(0, rows, size)
        ]
        self._latest: tuple[Array, Tensor] | None = None
        try:
            with torch_threads(1):
                shape = self.module(self._blocks[0]).shape
        except RuntimeError as error:
            raise InputError(
                f"The reward network cannot read {features.shape[1]} features a row: {error}"
            ) from error
        if shape not in ((size,), (size, 1)):
            raise InputError(f"The reward network must return (N,) or (N, 1); got {tuple(shape)}.")
        self._parameters = [part for part in self.module.parameters() if part.requires_grad]
        if not self._parameters:
            raise InputError("The reward network has no parameters to train.")
        # Each parameter becomes a view of one vector, which one copy then sets.
        self._flat = nn.utils.parameters_to_vector(self._parameters).detach()
        nn.utils.vector_to_parameters(self._flat, self._parameters)
        self.initial = to_array(self._flat)
        self._threads = threads_for(self.module, size)

    def values(self, parameters: Array) -> Array:
        return np.concatenate([to_array(outputs) for outputs in self._forward(parameters)])

    def pull_back(self, parameters: Array, by_value: Array) -> Array:
        total = torch.zeros_like(self._flat)
        slopes = torch.from_numpy(by_value).to(total.device)
        by_block = zip(self._forward(parameters), slopes.split(len(self._blocks[0])), strict=True)
        with torch_threads(self._threads):
            for outputs, own_slopes in by_block:
                parts = torch.autograd.grad(
                    outputs, self._parameters, own_slopes, materialize_grads=True
                )
                total += torch.cat([part.reshape(-1) for part in parts])
        self._latest = None
        return to_array(total)

    def named(self, parameters: Array) -> dict[str, Array]:
        self._flat.copy_(torch.from_numpy(parameters))
        self._latest = None
        return state_of(self.module)

    def _forward(self, parameters: Array) -> Iterator[Tensor]:
        """Each block's outputs. Those of a lone block are kept, for the gradient that follows."""
        if self._latest is not None and self._latest[0] is parameters:
            yield self._latest[1]
            return
        self._flat.copy_(torch.from_numpy(parameters))
        for block in self._blocks:
            with torch.enable_grad(), torch_threads(self._threads):
                outputs = self.module(block).reshape(-1)
            self._latest = (parameters, outputs) if len(self._blocks) == 1 else None
            yield outputs


def _as_tensor(features: Array | sparse.csr_array) -> Tensor:
    if isinstance(features, np.ndarray):
        return torch.tensor(features)
    entries = features.tocoo()
    positions = torch.from_numpy(np.stack(entries.coords))
    values = torch.from_numpy(entries.data)
    return torch.sparse_coo_tensor(
        positions, values, entries.shape, check_invariants=True
    ).coalesce()
