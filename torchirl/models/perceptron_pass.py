"""A `Perceptron`'s pass on the CPU, compiled. It works on the tensors' own memory."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from torchirl.core.arrays import Array
from torchirl.models.kernels import add_layer_gradient, add_product, apply_layer, before_layer, gate
from torchirl.models.mlp import Perceptron


class PerceptronPass:
    def __init__(self, network: Perceptron, rows: Tensor) -> None:
        self._views = views = _views_of(network)
        self._is_tanh = network.activation == "tanh"
        #: What each layer read.
        self._inputs = [_as_array(rows)]
        for weight, bias in views.layers[:-1]:
            sums = apply_layer(self._inputs[-1], weight, bias, not self._is_tanh)
            self._inputs.append(np.tanh(sums, out=sums) if self._is_tanh else sums)
        self.outputs = torch.from_numpy(apply_layer(self._inputs[-1], *views.layers[-1], False))

    def add_gradient(self, slopes: Tensor) -> None:
        layers = zip(self._views.gradients, self._inputs, self._sum_slopes(slopes), strict=True)
        for (by_weight, by_bias), inputs, sum_slopes in layers:
            add_layer_gradient(by_weight, by_bias, inputs, sum_slopes)

    def input_slopes(self, slopes: Tensor) -> Tensor:
        first_weight, _ = self._views.layers[0]
        return torch.from_numpy(before_layer(self._sum_slopes(slopes)[0], first_weight))

    def add_roughness_gradient(self, penalty: float) -> None:
        """For ReLU alone, where the input slopes are linear in each weight and free of biases."""
        layers, sum_slopes = self._views.layers, self._sum_slopes(torch.ones_like(self.outputs))
        tangents = 2 * penalty * before_layer(sum_slopes[0], layers[0][0])
        for depth, (weight, bias) in enumerate(layers):
            by_weight, _ = self._views.gradients[depth]
            add_product(by_weight, tangents.T, sum_slopes[depth])
            if depth + 1 < len(layers):
                tangents = apply_layer(tangents, weight, np.zeros_like(bias), False)
                gate(tangents, self._inputs[depth + 1], False)

    def _sum_slopes(self, slopes: Tensor) -> list[Array]:
        """For each layer, the slopes by its sums before the activation."""
        found = [_as_array(slopes)]
        for (weight, _), inputs in zip(self._views.layers[:0:-1], self._inputs[:0:-1], strict=True):
            found.append(before_layer(found[-1], weight))
            gate(found[-1], inputs, self._is_tanh)
        return found[::-1]


class _Views:
    """A network's weights and biases as arrays, which take longer to make than a layer to run."""

    def __init__(self, network: Perceptron) -> None:
        self._layers = network.layers()
        self.layers = [(weight.numpy(), bias.numpy()) for weight, bias in self._layers]
        self._address = self._layers[0][0].data_ptr()

    @cached_property
    def gradients(self) -> list[tuple[Array, Array]]:
        return [(weight.grad.numpy(), bias.grad.numpy()) for weight, bias in self._layers]

    @property
    def are_stale(self) -> bool:
        """An optimiser moves the parameters into its own vector."""
        return self._address != self._layers[0][0].data_ptr()


_VIEWS: WeakKeyDictionary[Perceptron, _Views] = WeakKeyDictionary()


def _views_of(network: Perceptron) -> _Views:
    views = _VIEWS.get(network)
    if views is None or views.are_stale:
        views = _VIEWS[network] = _Views(network)
    return views


def _as_array(values: Tensor) -> Array:
    return np.ascontiguousarray(values.numpy())
