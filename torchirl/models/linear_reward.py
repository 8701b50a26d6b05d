"""Rewards that are linear in features: generic ones, or the user's."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from torchirl.core.arrays import Array, as_batch
from torchirl.core.errors import InputError
from torchirl.core.spaces import Box
from torchirl.core.user_code import user_callable
from torchirl.models.encoder import Encoder

_WAVES = 256


class LinearOnRows(nn.Module):
    weights: nn.Parameter

    def features(self, rows: Tensor) -> Tensor:
        return rows

    def forward(self, rows: Tensor) -> Tensor:
        return self.features(rows) @ self.weights


class GenericLinear(LinearOnRows):
    """The features are the inputs, their squares, and random waves of many lengths."""

    frequencies: Tensor
    phases: Tensor

    def __init__(self, width: int, rng: np.random.Generator) -> None:
        super().__init__()
        frequencies = rng.normal(size=(width, _WAVES)) * np.geomspace(0.5, 4, _WAVES) / width**0.5
        self.register_buffer("frequencies", torch.tensor(frequencies).float())
        self.register_buffer("phases", torch.tensor(rng.uniform(0, 2 * np.pi, _WAVES)).float())
        self.weights = nn.Parameter(torch.zeros(2 * width + _WAVES))

    def features(self, rows: Tensor) -> Tensor:
        waves = torch.addmm(self.phases, rows, self.frequencies).cos()
        return torch.cat([rows, rows.square() / 4, waves], dim=1)


class UserLinear(LinearOnRows):
    """`function` takes raw observations, and the second input of a reward that has one."""

    def __init__(self, function: Any) -> None:
        super().__init__()
        self._function = user_callable("features", function)

    def resize(self, count: int) -> None:
        unbounded = np.full(count, np.inf)
        self.encoder = Encoder(Box(-unbounded, unbounded))
        self.weights = nn.Parameter(torch.zeros(count))

    def standardise(self, shown: tuple[Array, Any], random: tuple[Array, Any]) -> None:
        """Each sample is the arguments of `rows`."""
        values = self._values(*shown), self._values(*random)
        self.resize(values[0].shape[1])
        self.encoder.standardise(*values)

    def rows(self, observations: Array, second: Array | None) -> Tensor:
        return self.encoder(self._values(observations, second))

    def _values(self, observations: Array, second: Array | None) -> Array:
        arguments = [as_batch(part) for part in (observations, second) if part is not None]
        values, count = np.asarray(self._function(*arguments), dtype=float), len(arguments[0])
        if values.ndim != 2 or len(values) != count or not np.isfinite(values).all():
            raise InputError(
                f"features must return finite numbers of shape (N, K). For N = {count} it "
                f"returned shape {values.shape}."
            )
        return values
