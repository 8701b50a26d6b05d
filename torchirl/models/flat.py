"""A torch reward network, seen as a function of one flat NumPy vector."""

import copy

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.models.devices import checked_device, threads_for, torch_threads
from torchirl.models.weights import flatten_parameters, to_array, weights_of


class FlatNetwork:
    """Lets NumPy optimisers fit any module that maps (N, K) features to N rewards.

    It works on a float64 copy of the module in evaluation mode, as a line search needs a loss
    that is exact and repeatable.
    """

    def __init__(
        self, module: nn.Module, features: Array | sparse.csr_array, device_name: str
    ) -> None:
        device = checked_device(device_name)
        self.module = copy.deepcopy(module).to(device, torch.float64).eval()
        self._inputs = _as_tensor(features).to(device)
        self._latest: tuple[Array, Tensor] | None = None
        try:
            with torch_threads(1):
                shape = self.module(self._inputs).shape
        except RuntimeError as error:
            raise InputError(
                f"The reward network cannot read {features.shape[1]} features a row: {error}"
            ) from error
        if shape not in ((features.shape[0],), (features.shape[0], 1)):
            raise InputError(f"The reward network must return (N,) or (N, 1); got {tuple(shape)}.")
        self._parameters = [part for part in self.module.parameters() if part.requires_grad]
        if not self._parameters:
            raise InputError("The reward network has no parameters to train.")
        self._flat = flatten_parameters(self._parameters)
        self.initial = to_array(self._flat)
        self._threads = threads_for(self.module, features.shape[0])

    def values(self, parameters: Array) -> Array:
        return to_array(self._forward(parameters))

    def pull_back(self, parameters: Array, by_value: Array) -> Array:
        outputs, self._latest = self._forward(parameters), None
        with torch.enable_grad(), torch_threads(self._threads):
            weighted = outputs @ torch.from_numpy(by_value).to(outputs.device)
            parts = torch.autograd.grad(weighted, self._parameters, materialize_grads=True)
        return to_array(torch.cat([part.reshape(-1) for part in parts]))

    def named(self, parameters: Array) -> dict[str, Array]:
        self._forward(parameters)
        return weights_of(self.module)

    def _forward(self, parameters: Array) -> Tensor:
        if self._latest is None or self._latest[0] is not parameters:
            self._flat.copy_(torch.from_numpy(parameters))
            with torch.enable_grad(), torch_threads(self._threads):
                self._latest = parameters, self.module(self._inputs).reshape(-1)
        return self._latest[1]


def _as_tensor(features: Array | sparse.csr_array) -> Tensor:
    if isinstance(features, np.ndarray):
        return torch.tensor(features)
    entries = features.tocoo()
    positions = torch.from_numpy(np.stack(entries.coords))
    values = torch.from_numpy(entries.data)
    return torch.sparse_coo_tensor(
        positions, values, entries.shape, check_invariants=True
    ).coalesce()
