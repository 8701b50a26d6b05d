"""From raw observations or actions to one flat row of numbers each."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from torchirl.core.arrays import Array, as_batch
from torchirl.core.errors import InputError
from torchirl.core.spaces import Box, Discrete, Fields, Space

# A column is never scaled as if it varied less than this share of what it does under random play.
_LEAST_SPREAD = 0.5
_LARGEST_INPUT = 10.0
# A root mean square, in standard deviations.
_FAR_OUT = 2.0
_MOST_CHOICES = 50_000


class Image(NamedTuple):
    """Where in the row a picture lies."""

    offset: int
    shape: tuple[int, ...]


class Encoder(nn.Module):
    """Turns raw observations into rows of `width` numbers, for a network to read.

    It standardises numbers, scales pixels, and makes choices one-hot.
    """

    shift: Tensor
    gain: Tensor

    def __init__(self, space: Space) -> None:
        super().__init__()
        self.space = space
        self.images: list[Image] = []
        self._leaves = list(_leaves(space, ()))
        fixed: list[bool] = []
        for _, leaf in self._leaves:
            if isinstance(leaf, Discrete):
                if leaf.counts.sum() > _MOST_CHOICES:
                    raise InputError(
                        f"Networks read up to {_MOST_CHOICES:,} choices one-hot; this space "
                        f"has {leaf.counts.sum():,}. Describe them by numbers instead."
                    )
                fixed += [True] * int(leaf.counts.sum())
                continue
            if is_image := leaf.low.dtype == np.uint8 and leaf.low.ndim > 1:
                self.images.append(Image(len(fixed), leaf.low.shape))
            fixed += [is_image] * leaf.low.size
        self.width, self._fixed = len(fixed), torch.tensor(fixed)
        # A column such as a timestamp keeps its detail only if it is shifted before it is narrowed.
        is_wide = any(isinstance(leaf, Box) and leaf.low.itemsize == 8 for _, leaf in self._leaves)
        precision = torch.float64 if is_wide else torch.float32
        self.register_buffer("shift", torch.zeros(self.width, dtype=precision))
        self.register_buffer("gain", torch.ones(self.width))
        for offset, shape in self.images:
            self.gain[offset : offset + int(np.prod(shape))] = 1 / 255

    def standardise(self, shown: Array | None, random: Array) -> None:
        """Take the statistics of the demonstrations, which is where fine distinctions matter."""
        if self._fixed.all():
            return
        samples = [
            values[:: len(values) // 20_000 + 1] for values in (shown, random) if values is not None
        ]
        own, wide = (
            self._row(self.tensors(values)).double() for values in (samples[0], samples[-1])
        )
        spread = torch.maximum(own.std(0, correction=0), _LEAST_SPREAD * wide.std(0, correction=0))
        mean = own.mean(0)
        varies = spread > 8 * torch.finfo(self.shift.dtype).eps * mean.abs() + 1e-12
        free = ~self._fixed.to(self.gain.device)
        self.shift[free] = mean[free].to(self.shift.dtype)
        self.gain[free & varies] = 1 / spread[free & varies].to(self.gain.dtype)

    def widen(self, values: Array, share: float) -> None:
        """Mix a batch into the statistics of the columns in which it lies far out.

        They never narrow: a policy that has learned to hold still must still read all else.
        """
        if self._fixed.all():
            return
        # Clipped like any input, so that one wild reading cannot flatten its column.
        inputs = self(values)
        mean, square = inputs.mean(dim=0), inputs.square().mean(dim=0)
        shares = share * (~self._fixed.to(inputs.device) & (square > _FAR_OUT**2))
        self.shift += shares * mean / self.gain
        self.gain /= (1 + shares * (square - 1) - (shares * mean).square()).sqrt().clamp(min=1)

    @property
    def device(self) -> torch.device:
        return self.gain.device

    def forward(self, values: Any) -> Tensor:
        """(N, width) from a batch: an array, a tensor, or a dictionary of them."""
        row = (self._row(self.tensors(values)) - self.shift).to(self.gain.dtype).mul_(self.gain)
        return row.clamp_(-_LARGEST_INPUT, _LARGEST_INPUT)

    def blurred(self, values: Any, noise: float, rng: np.random.Generator) -> Tensor:
        """With Gaussian noise of so many standard deviations on the standardised columns."""
        inputs = self(values)
        drawn = self.tensors(rng.standard_normal(inputs.shape, dtype=np.float32))
        return inputs.addcmul(drawn, ~self._fixed.to(self.device) * noise)

    def tensors(self, values: Any) -> Any:
        """A batch on this device. A structured array becomes a dictionary."""
        if isinstance(values, Tensor):
            return values
        if isinstance(values, Mapping):
            return {key: self.tensors(part) for key, part in values.items()}
        values = np.asarray(values)
        if values.dtype.names:
            return {key: self.tensors(values[key]) for key in values.dtype.names}
        return torch.from_numpy(values.copy()).to(self.device)

    def checked(self, what: str, values: Any) -> Array:
        """A user's batch, which must fit the space."""
        batch = as_batch(values)
        for path, leaf in self._leaves:
            part, shape = batch, (leaf.low if isinstance(leaf, Box) else leaf.counts).shape
            for key in path:
                if key not in (part.dtype.names or ()):
                    raise InputError(f"The {what} must be a dictionary of batches with {key!r}.")
                part = part[key]
            if (
                part.ndim == 0
                or part.size != len(part) * np.prod(shape)
                or part.dtype.kind not in "biuf"
            ):
                raise InputError(
                    f"The {what} must be a batch of numbers of shape "
                    f"({', '.join(map(str, ('N', *shape)))}); got {part.shape}."
                )
        return batch

    def _row(self, values: Any) -> Tensor:
        parts = []
        for path, leaf in self._leaves:
            part = values
            for key in path:
                part = part[key]
            if isinstance(leaf, Box):
                parts.append(part.reshape(-1, leaf.low.size).to(self.shift.dtype))
                continue
            columns = part.reshape(-1, leaf.counts.size).long().unbind(1)
            for column, count, start in zip(
                columns, leaf.counts.flat, leaf.start.flat, strict=True
            ):
                choices = torch.arange(int(start), int(start + count), device=column.device)
                parts.append((column[:, None] == choices).to(self.shift.dtype))
        return parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)


def joined_images(encoders: Sequence[Encoder]) -> list[Image]:
    """Where the pictures lie when the rows of several encoders stand side by side."""
    images, offset = [], 0
    for encoder in encoders:
        images += [Image(offset + image.offset, image.shape) for image in encoder.images]
        offset += encoder.width
    return images


def _leaves(
    space: Space, path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Box | Discrete]]:
    if isinstance(space, Fields):
        for key, part in space.parts.items():
            yield from _leaves(part, (*path, key))
    else:
        yield path, space
