"""Policies as `torch.export` programs, which run without torchirl."""

import copy
import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.policy import Policy, TabularPolicy
from torchirl.core.spaces import Box, Fields, Space
from torchirl.envs.simulated import as_env
from torchirl.experiment.archive import replacing
from torchirl.models.policy import NeuralPolicy


def export_policy(policy: Policy, path: str | os.PathLike[str], env: Any = None) -> None:
    """Write a policy as a program that runs without torchirl.

    `torch.export.load(path).module()` then maps raw observations to the policy's mode.

    A torch module of your own class is exported by its `forward`, and needs `env`, which tells
    what the observations are.
    """
    if isinstance(policy, TabularPolicy):
        module: nn.Module = _Lookup(policy)
    elif isinstance(policy, nn.Module):
        module = copy.deepcopy(policy).cpu().eval().requires_grad_(False)
    else:
        raise InputError(f"Only a torch module can be exported; {type(policy).__name__} is none.")
    example = _example_for(policy, env)
    program = torch.export.export(
        _Converting(module, example),
        (example,),
        dynamic_shapes=(_batched(example, torch.export.Dim("batch")),),
    )
    with replacing(Path(path)) as file:
        torch.export.save(program, file)


def knows_its_observations(policy: Policy) -> bool:
    return isinstance(policy, TabularPolicy | NeuralPolicy)


class _Converting(nn.Module):
    """Takes numbers of any type, and gives the policy those of its example."""

    def __init__(self, policy: nn.Module, example: Any) -> None:
        super().__init__()
        self.policy, self._types = policy, _types(example)

    def forward(self, observations: Any) -> Tensor:
        return self.policy(_converted(observations, self._types))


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


def _example_for(policy: Policy, env: Any) -> Any:
    """A batch of two, since the exporter would fix a size of one."""
    if isinstance(policy, TabularPolicy):
        return torch.from_numpy(policy.states.values[[0, 0]])
    if isinstance(policy, NeuralPolicy):
        return _example(policy.encoder.space)
    if env is None:
        raise InputError(f"Pass env too, which tells what {type(policy).__name__} observes.")
    if isinstance(env, TabularMDP):
        return torch.from_numpy(env.states.values[[0, 0]])
    return _example(as_env(env).observation_space)


def _example(space: Space) -> Any:
    if isinstance(space, Fields):
        return {key: _example(part) for key, part in space.parts.items()}
    like = torch.tensor(space.low if isinstance(space, Box) else space.start)
    return like.new_zeros((2, *like.shape))


def _types(example: Any) -> Any:
    if isinstance(example, dict):
        return {key: _types(part) for key, part in example.items()}
    return example.dtype


def _converted(values: Any, types: Any) -> Any:
    if isinstance(types, dict):
        return {key: _converted(values[key], part) for key, part in types.items()}
    # `to` would have the program insist on the type that it was traced with.
    return torch.empty_like(values, dtype=types).copy_(values)


def _batched(example: Any, batch: Any) -> Any:
    if isinstance(example, dict):
        return {key: _batched(part, batch) for key, part in example.items()}
    return {0: batch}
