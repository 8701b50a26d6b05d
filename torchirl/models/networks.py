"""The network behind a policy, a critic or a discriminator."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from torchirl.core.errors import InputError
from torchirl.core.user_code import user_callable
from torchirl.models.encoder import Image
from torchirl.models.perceptron import Activation, Perceptron

_CHANNELS = 16
# Convolutions halve a picture until neither side is longer than this.
_SMALLEST_SIDE = 6


def make_network(
    widths: Sequence[int],
    images: Sequence[Image],
    rng: np.random.Generator,
    *,
    custom: Any = None,
    activation: Activation = "tanh",
    output_gain: float = 1.0,
) -> nn.Module:
    """From `widths[0]` inputs to `widths[-1]` outputs.

    `custom` is the user's `network(inputs, outputs)`, or its dotted name.
    """
    with seeded(rng):
        if custom is not None:
            try:
                return _checked(user_callable("network", custom)(widths[0], widths[-1]), widths)
            except TypeError as error:
                raise InputError(f"network must take (inputs, outputs): {error}") from error
        if not images:
            return Perceptron(widths, rng, activation, output_gain, sharp=True)
        stem = ImageStem(widths[0], images)
        return nn.Sequential(
            stem, Perceptron([stem.width, *widths[1:]], rng, activation, output_gain)
        )


class ImageStem(nn.Module):
    """Convolves the pictures in a row, and passes its other columns on."""

    other_columns: Tensor

    def __init__(self, width: int, images: Sequence[Image]) -> None:
        super().__init__()
        self._images = images
        self.towers = nn.ModuleList()
        is_other = torch.ones(width, dtype=torch.bool)
        for image in images:
            is_other[image.offset : image.offset + int(np.prod(image.shape))] = False
            channels, *sides = self._picture(torch.zeros(1, width), image).shape[1:]
            layers: list[nn.Module] = []
            while max(sides) > _SMALLEST_SIDE:
                convolution = nn.Conv2d(channels, _CHANNELS, 3, stride=2, padding=1)
                nn.init.kaiming_normal_(convolution.weight)
                layers += [convolution, nn.ReLU()]
                channels, sides = _CHANNELS, [(side + 1) // 2 for side in sides]
            self.towers.append(nn.Sequential(*layers, nn.Flatten()))
        self.register_buffer("other_columns", is_other.nonzero().ravel())
        self.width = self(torch.zeros(1, width)).shape[1]

    def forward(self, rows: Tensor) -> Tensor:
        pairs = zip(self.towers, self._images, strict=True)
        seen = [tower(self._picture(rows, image)) for tower, image in pairs]
        return torch.cat([*seen, rows[:, self.other_columns]], dim=1)

    @staticmethod
    def _picture(rows: Tensor, image: Image) -> Tensor:
        """(N, channels, height, width), whether the channels came first, last or not at all."""
        pixels = rows.narrow(1, image.offset, int(np.prod(image.shape))).reshape(-1, *image.shape)
        if len(image.shape) > 2 and image.shape[-1] <= 4:
            pixels = pixels.movedim(-1, 1)
        return pixels.unsqueeze(1).flatten(1, -3)


@torch.no_grad()
def _checked(network: Any, widths: Sequence[int]) -> nn.Module:
    """It rests in evaluation mode, as the learners compare outputs across calls."""
    wanted = f"The network must be a torch module from (N, {widths[0]}) to (N, {widths[-1]})"
    if not isinstance(network, nn.Module):
        raise InputError(f"{wanted}; got {type(network).__name__}.")
    try:
        shape = network.float().eval()(torch.zeros(2, widths[0])).shape
    except RuntimeError as error:
        raise InputError(f"{wanted}: {error}") from error
    if shape != (2, widths[-1]) and (shape, widths[-1]) != ((2,), 1):
        raise InputError(f"{wanted}; it returns {tuple(shape)} for N = 2.")
    return network


@contextmanager
def training(network: nn.Module) -> Iterator[None]:
    """Dropout, batch statistics and the estimate behind a spectral norm run only in this mode."""
    network.train()
    try:
        yield
    finally:
        network.eval()


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    """Layers start from torch's global stream, and dropout draws on it. It is put back after."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield
