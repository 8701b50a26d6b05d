"""Distributions over actions, given a network's outputs.

A *draw* is a sample in the distribution's own terms, which `to_actions` turns into the
environment's units. A *pull* takes the slopes of a loss back to the outputs, as in `passes`, and
adds the gradient of the head's own parameters on the way.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from torchirl.core.arrays import Array
from torchirl.core.spaces import Box, Discrete, Space

# tanh is stretched past the bounds and then clipped, so that a finite draw can reach them.
_OVERSHOOT = 1.1
_WIDEST_BOUND = 1e6
# Bounds this many times as wide as the expert's range say nothing of the action's scale.
_LOOSE = 50
_LOG_ROOT_TAU = math.log(math.tau) / 2

#: From the slopes (N,) by the log-probabilities.
LogProbPull = Callable[[Tensor], Tensor]
#: From the slopes (N, width) by the codes, and the one slope by every log-density.
RelaxedPull = Callable[[Tensor, float], Tensor]


class GaussianHead(nn.Module):
    """A Gaussian with one learned spread a dimension, squashed where the action is bounded."""

    low: Tensor
    high: Tensor
    bounded: Tensor
    centre: Tensor
    radius: Tensor

    def __init__(self, space: Box) -> None:
        super().__init__()
        self._shape, self.width = space.low.shape, space.low.size
        low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
        bounded = high - low < _WIDEST_BOUND
        self._is_whole = space.low.dtype.kind != "f"
        ends = np.where(bounded, [low, high], [[-1 / _OVERSHOOT], [1 / _OVERSHOOT]])
        radius = np.maximum(_OVERSHOOT * (ends[1] - ends[0]) / 2, 1e-30)
        for name, value in {
            "low": low,
            "high": high,
            "centre": ends.mean(0),
            "radius": radius,
        }.items():
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32))
        self.register_buffer("bounded", torch.tensor(bounded))
        self.log_std: Any = nn.Parameter(torch.full((self.width,), -0.3))
        #: The usual aim for a policy's entropy.
        self.target_entropy = -float(self.width)

    def fit_to(self, actions: Array) -> None:
        """Take the scale from the expert's actions, where the bounds do not give one."""
        shown = self.centre.new_tensor(actions.reshape(-1, self.width))
        extent = shown.amax(dim=0) - shown.amin(dim=0)
        free = (~self.bounded | (self.high - self.low > _LOOSE * extent)) & (extent > 0)
        self.centre[free], self.radius[free] = shown.mean(dim=0)[free], extent[free] / 2
        self.bounded[free] = False

    def draw(self, outputs: Tensor, rng: np.random.Generator) -> Tensor:
        noise = torch.from_numpy(rng.standard_normal(outputs.shape, dtype=np.float32))
        return torch.addcmul(outputs, self.log_std.exp(), noise.to(outputs.device))

    def mode(self, outputs: Tensor) -> Tensor:
        return outputs

    def log_prob(self, outputs: Tensor, draws: Tensor) -> tuple[Tensor, LogProbPull]:
        """Of the draw. Ratios of this equal ratios of `log_density`, which costs more."""
        log_std = self.log_std
        std = log_std.exp()
        deviations = (draws - outputs) / std

        def pull(slopes: Tensor) -> Tensor:
            if log_std.requires_grad:
                log_std.grad.addmv_((deviations * deviations).T, slopes).sub_(slopes.sum())
            return (deviations * slopes.unsqueeze(1)).div_(std)

        costs = torch.addcmul(log_std, deviations, deviations, value=0.5).sum(dim=1)
        return costs.add_(self.width * _LOG_ROOT_TAU).neg_(), pull

    def log_density(self, outputs: Tensor, draws: Tensor) -> Tensor:
        """Of the action, measured as if it ranged from −1 to 1."""
        log_coshes = functional.softplus(draws + draws).sub_(draws).sub_(math.log(2))
        return self.log_prob(outputs, draws)[0].addmv_(log_coshes, self.bounded.float(), alpha=2)

    def code(self, draws: Tensor) -> Tensor:
        """(N, width) the action, as a critic reads it."""
        return draws.tanh().where(self.bounded, draws)

    def relaxed(
        self, outputs: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor, RelaxedPull]:
        """A code and its log-density, as smooth functions of the outputs at fixed noise."""
        draws = self.draw(outputs, rng)
        codes = self.code(draws)

        def pull(code_slopes: Tensor, density_slope: float) -> Tensor:
            squashed = codes * self.bounded
            slopes = torch.addcmul(code_slopes, code_slopes, squashed * squashed, value=-1)
            slopes.add_(squashed, alpha=2 * density_slope)
            if self.log_std.requires_grad:
                by_spread = (draws - outputs).mul_(slopes).sum(dim=0)
                self.log_std.grad.add_(by_spread).sub_(density_slope * len(draws))
            return slopes

        return codes, self.log_density(outputs, draws), pull

    def to_actions(self, draws: Tensor) -> Tensor:
        actions = torch.addcmul(self.centre, self.radius, self.code(draws))
        actions = actions.round() if self._is_whole else actions
        return actions.clamp(self.low, self.high).reshape(-1, *self._shape)

    def to_draws(self, actions: Tensor) -> Tensor:
        inside = actions.reshape(-1, self.width).float().clamp(self.low, self.high)
        scaled = (inside - self.centre) / self.radius
        return scaled.atanh().where(self.bounded, scaled)


class CategoricalHead(nn.Module):
    """One or more independent choices. Their logits are padded to the longest."""

    barrier: Tensor
    start: Tensor

    def __init__(self, space: Discrete) -> None:
        super().__init__()
        self._shape, counts = space.counts.shape, space.counts.ravel()
        padding = np.arange(counts.max()) >= counts[:, None]
        self.width = padding.size
        self.register_buffer("barrier", torch.tensor(padding) * -1e9)
        self.register_buffer("start", torch.tensor(space.start.ravel()))
        self.target_entropy = 0.3 * float(np.log(counts).sum())

    def fit_to(self, actions: Array) -> None:
        """Choices have no scale."""

    def draw(self, outputs: Tensor, rng: np.random.Generator) -> Tensor:
        noise = torch.from_numpy(rng.gumbel(size=outputs.shape)).to(outputs.device, outputs.dtype)
        return self.mode(outputs + noise)

    def mode(self, outputs: Tensor) -> Tensor:
        return self._logits(outputs).argmax(dim=2)

    def log_prob(self, outputs: Tensor, draws: Tensor) -> tuple[Tensor, LogProbPull]:
        log_probs = self.log_probs(outputs)

        def pull(slopes: Tensor) -> Tensor:
            return self.code(draws).sub_(log_probs.exp().flatten(1)).mul_(slopes.unsqueeze(1))

        return log_probs.gather(2, draws.unsqueeze(2)).sum(dim=(1, 2)), pull

    def log_density(self, outputs: Tensor, draws: Tensor) -> Tensor:
        return self.log_prob(outputs, draws)[0]

    def log_probs(self, outputs: Tensor) -> Tensor:
        """(N, choices, longest)"""
        return self._logits(outputs).log_softmax(dim=2)

    def code(self, draws: Tensor) -> Tensor:
        return functional.one_hot(draws, self.barrier.shape[1]).flatten(1).float()

    def relaxed(
        self, outputs: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor, RelaxedPull]:
        """The mean code and the mean log-probability, which need no sample."""
        log_probs = self.log_probs(outputs)
        chances = log_probs.exp()

        def pull(code_slopes: Tensor, density_slope: float) -> Tensor:
            shares = chances * code_slopes.reshape(chances.shape).add(
                log_probs, alpha=density_slope
            )
            return (shares - chances * shares.sum(dim=2, keepdim=True)).flatten(1)

        return chances.flatten(1), (chances * log_probs).sum(dim=(1, 2)), pull

    def to_actions(self, draws: Tensor) -> Tensor:
        return (draws + self.start).reshape(-1, *self._shape)

    def to_draws(self, actions: Tensor) -> Tensor:
        return actions.reshape(len(actions), -1).long() - self.start

    def _logits(self, outputs: Tensor) -> Tensor:
        return outputs.reshape(-1, *self.barrier.shape) + self.barrier


Head = GaussianHead | CategoricalHead


def make_head(space: Space) -> Head:
    assert isinstance(space, Box | Discrete)
    return GaussianHead(space) if isinstance(space, Box) else CategoricalHead(space)
