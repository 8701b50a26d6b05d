"""Policies as `torch.export` programs, which run without torchirl."""

import copy
import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from torchirl.core.errors import InputError
from torchirl.core.policy import Policy, TabularPolicy
from torchirl.core.spaces import Box, Fields, Space
from torchirl.experiment.archive import replacing
from torchirl.models.policy import NeuralPolicy


def export_policy(policy: Policy, path: str | os.PathLike[str]) -> None:
    """`torch.export.load(path).module()` then maps raw observations to the policy's mode."""
    module: nn.Module
    if isinstance(policy, TabularPolicy):
        module = _Lookup(policy)
        example: Any = torch.from_numpy(policy.states.values[[0, 0]])
    else:
        assert isinstance(policy, NeuralPolicy)
        module, example = (
            copy.deepcopy(policy).requires_grad_(False),
            _example(policy.encoder.space),
        )
        for parameter in module.parameters():
            # In training they were views of one vector, which the exporter cannot save.
            parameter.data = parameter.data.clone()
    program = torch.export.export(
        module, (example,), dynamic_shapes=(_batched(example, torch.export.Dim("batch")),)
    )
    with replacing(Path(path)) as file:
        torch.export.save(program, file)


class _Lookup(nn.Module):
    """Gives −1 for a state that is unknown or terminal."""

    states: Tensor
    choices: Tensor

    def __init__(self, policy: TabularPolicy) -> None:
        super().__init__()
        states, actions = policy.states.values, policy.actions.values
        if "U" in (states.dtype.kind, actions.dtype.kind):
            raise InputError("Tensors cannot hold text labels. Use the run's policy.csv instead.")
        order = states.argsort()
        rows = policy.probabilities[order]
        choices = torch.from_numpy(actions[rows.argmax(axis=1)])
        self.register_buffer("states", torch.from_numpy(states[order]))
        self.register_buffer("choices", choices.where(torch.from_numpy(rows.any(axis=1)), -1))

    def forward(self, observations: Tensor) -> Tensor:
        rows = torch.searchsorted(self.states, observations).clamp(max=len(self.states) - 1)
        return self.choices[rows].where(self.states[rows] == observations, -1)


def _example(space: Space) -> Any:
    """A batch of two, since the exporter would fix a size of one."""
    if isinstance(space, Fields):
        return {key: _example(part) for key, part in space.parts.items()}
    like = torch.tensor(space.low if isinstance(space, Box) else space.start)
    return like.new_zeros((2, *like.shape))


def _batched(example: Any, batch: Any) -> Any:
    if isinstance(example, dict):
        return {key: _batched(part, batch) for key, part in example.items()}
    return {0: batch}
