"""A module's weights as NumPy arrays, which save without pickling."""

import torch
from torch import Tensor, nn

from torchirl.core.arrays import Array, Tree


def to_array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()


def weights_of(module: nn.Module) -> Tree:
    return {name: to_array(tensor) for name, tensor in module.state_dict().items()}


def load_weights(module: nn.Module, weights: Tree) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def flatten_parameters(parameters: list[nn.Parameter]) -> Tensor:
    """Make each parameter a view of one vector, so that one operation reaches them all."""
    flat = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(flat, parameters)
    return flat
