"""Distributions over actions, given a network's outputs.

A *sample* is in the distribution's own terms, such as a Gaussian's before it is squashed.
`to_actions` turns it into the environment's units, and `to_samples` turns it back.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.core.spaces import Box, Discrete

# tanh is stretched past the bounds and then clipped, so that a finite sample can reach them.
_OVERSHOOT = 1.1
_WIDEST_BOUND = 1e6
# Bounds this many times as wide as the expert's range say nothing of the action's scale.
_LOOSE = 50


class ActionDistribution(nn.Module, ABC):
    """Turns a network's outputs into a distribution over actions.

    Subclass it, or `Continuous`, and pass the class as `distribution`. A *sample* is in the
    distribution's own terms, such as a Gaussian's before it is squashed into the bounds.

    It is built as `distribution(action_space)`, and may have parameters of its own.

    Attributes:
        width: How many outputs it needs of the network.
        code_width: How many numbers a critic reads of an action.
        target_entropy: The usual aim for SAC.
    """

    width: int
    code_width: int
    target_entropy: float

    @abstractmethod
    def sample(self, outputs: Tensor, rng: np.random.Generator) -> Tensor:
        """One sample a row. SAC needs it to be differentiable in the outputs."""

    @abstractmethod
    def mode(self, outputs: Tensor) -> Tensor:
        """The sample that stands for the distribution, when the policy does not explore."""

    @abstractmethod
    def log_prob(self, outputs: Tensor, samples: Tensor) -> Tensor:
        """(N,) the log-probabilities of the samples."""

    @abstractmethod
    def to_actions(self, samples: Tensor) -> Tensor:
        """Samples as actions, in the environment's units."""

    @abstractmethod
    def to_samples(self, actions: Tensor) -> Tensor:
        """Undo `to_actions`."""

    @abstractmethod
    def code(self, samples: Tensor) -> Tensor:
        """(N, code_width) the action, as a critic reads it."""

    def log_density(self, outputs: Tensor, samples: Tensor) -> Tensor:
        """(N,) of the actions that the samples stand for. Its ratios are those of `log_prob`."""
        return self.log_prob(outputs, samples)

    def relaxed(self, outputs: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """A code and its log-density, as differentiable functions of the outputs."""
        samples = self.sample(outputs, rng)
        if outputs.requires_grad and not samples.requires_grad:
            raise InputError("SAC needs a differentiable `sample`, as by rsample. Or use rl=ppo.")
        return self.code(samples), self.log_density(outputs, samples)

    def cloning_loss(self, outputs: Tensor, samples: Tensor) -> Tensor:
        """What holds a learner's choices near the expert's."""
        return -self.log_prob(outputs, samples).mean()

    def fit_to(self, actions: Array) -> None:
        """Take any scale that it needs from the expert's actions."""

    def limit_spread(self, least: float, most: float) -> None:
        """Bring a learned standard deviation, if it has one, to where it explores well."""


class Continuous(ActionDistribution):
    """The base of distributions over a Box. Subclasses write `sample`, `mode` and `log_prob`.

    A sample has `size` numbers of about unit scale, which are squashed into the bounds.
    """

    low: Tensor
    high: Tensor
    bounded: Tensor
    centre: Tensor
    radius: Tensor

    def __init__(self, space: Box) -> None:
        super().__init__()
        self._shape, self._is_whole = space.low.shape, space.low.dtype.kind != "f"
        self.size = self.width = self.code_width = space.low.size
        self.target_entropy = -float(self.size)
        low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
        bounded = high - low < _WIDEST_BOUND
        ends = np.where(bounded, [low, high], [[-1 / _OVERSHOOT], [1 / _OVERSHOOT]])
        radius = np.maximum(_OVERSHOOT * (ends[1] - ends[0]) / 2, 1e-30)
        buffers = {"low": low, "high": high, "centre": ends.mean(0), "radius": radius}
        for name, value in buffers.items():
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32))
        self.register_buffer("bounded", torch.tensor(bounded))

    def fit_to(self, actions: Array) -> None:
        shown = self.centre.new_tensor(actions.reshape(-1, self.size))
        extent = shown.amax(dim=0) - shown.amin(dim=0)
        free = (~self.bounded | (self.high - self.low > _LOOSE * extent)) & (extent > 0)
        self.centre[free], self.radius[free] = shown.mean(dim=0)[free], extent[free] / 2
        self.bounded[free] = False

    def log_density(self, outputs: Tensor, samples: Tensor) -> Tensor:
        """Of the action, measured as if it ranged from −1 to 1."""
        log_coshes = functional.softplus(2 * samples) - samples - math.log(2)
        return self.log_prob(outputs, samples).addmv(log_coshes, self.bounded.to(samples), alpha=2)

    def code(self, samples: Tensor) -> Tensor:
        return samples.tanh().where(self.bounded, samples)

    def to_actions(self, samples: Tensor) -> Tensor:
        actions = torch.addcmul(self.centre, self.radius, self.code(samples))
        actions = actions.round() if self._is_whole else actions
        return actions.clamp(self.low, self.high).reshape(-1, *self._shape)

    def to_samples(self, actions: Tensor) -> Tensor:
        inside = actions.reshape(-1, self.size).to(self.low.dtype).clamp(self.low, self.high)
        scaled = (inside - self.centre) / self.radius
        return scaled.atanh().where(self.bounded, scaled)


class Gaussian(Continuous):
    """The default for continuous actions.

    The outputs are the mean. Each dimension has one learned spread, for all states.
    """

    def __init__(self, space: Box) -> None:
        super().__init__(space)
        self.log_std = nn.Parameter(torch.full((self.size,), -0.3))

    def sample(self, outputs: Tensor, rng: np.random.Generator) -> Tensor:
        noise = torch.from_numpy(rng.standard_normal(outputs.shape, dtype=np.float32))
        return torch.addcmul(outputs, self.log_std.exp(), noise.to(outputs.device))

    def mode(self, outputs: Tensor) -> Tensor:
        return outputs

    def log_prob(self, outputs: Tensor, samples: Tensor) -> Tensor:
        deviations = (samples - outputs) / self.log_std.exp()
        costs = torch.addcmul(self.log_std, deviations, deviations, value=0.5).sum(dim=1)
        return -self.size * math.log(math.tau) / 2 - costs

    def cloning_loss(self, outputs: Tensor, samples: Tensor) -> Tensor:
        """The squared error of the mode, which leaves the spread free to explore."""
        return (self.code(outputs) - self.code(samples)).square().sum(dim=1).mean()

    def limit_spread(self, least: float, most: float) -> None:
        self.log_std.data.clamp_(math.log(least), math.log(most))


class Categorical(ActionDistribution):
    """The default for discrete actions.

    One or more independent choices. Their logits are padded to the longest.
    """

    barrier: Tensor
    start: Tensor

    def __init__(self, space: Discrete) -> None:
        super().__init__()
        self._shape, counts = space.counts.shape, space.counts.ravel()
        padding = np.arange(counts.max()) >= counts[:, None]
        self.width = self.code_width = padding.size
        self.register_buffer("barrier", torch.tensor(padding) * -1e9)
        self.register_buffer("start", torch.tensor(space.start.ravel()))
        self.target_entropy = 0.3 * float(np.log(counts).sum())

    def sample(self, outputs: Tensor, rng: np.random.Generator) -> Tensor:
        noise = torch.from_numpy(rng.gumbel(size=outputs.shape)).to(outputs.device, outputs.dtype)
        return self.mode(outputs + noise)

    def mode(self, outputs: Tensor) -> Tensor:
        return self._logits(outputs).argmax(dim=2)

    def log_prob(self, outputs: Tensor, samples: Tensor) -> Tensor:
        return self.log_probs(outputs).gather(2, samples.unsqueeze(2)).sum(dim=(1, 2))

    def log_probs(self, outputs: Tensor) -> Tensor:
        """(N, choices, longest)"""
        return self._logits(outputs).log_softmax(dim=2)

    def code(self, samples: Tensor) -> Tensor:
        return functional.one_hot(samples, self.barrier.shape[1]).flatten(1).float()

    def relaxed(self, outputs: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The mean code and the mean log-probability, which need no sample."""
        log_probs = self.log_probs(outputs)
        chances = log_probs.exp()
        return chances.flatten(1), (chances * log_probs).sum(dim=(1, 2))

    def to_actions(self, samples: Tensor) -> Tensor:
        return (samples + self.start).reshape(-1, *self._shape)

    def to_samples(self, actions: Tensor) -> Tensor:
        return actions.reshape(len(actions), -1).long() - self.start

    def _logits(self, outputs: Tensor) -> Tensor:
        return outputs.reshape(-1, *self.barrier.shape) + self.barrier
