import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from torchirl.core.spaces import Box, Discrete
from torchirl.models.adam import FlatAdam
from torchirl.models.heads import CategoricalHead, GaussianHead


def test_the_squashed_density_integrates_to_one():
    head = GaussianHead(Box(np.array([2.0]), np.array([10.0])))
    squashed = torch.linspace(-1, 1, 20_001)[1:-1, None]
    density = head.log_density(torch.full_like(squashed, 0.4), squashed.atanh()).exp()
    assert torch.trapezoid(density, squashed[:, 0]).item() == pytest.approx(1, abs=1e-3)


def test_actions_round_trip_on_the_bounds_and_where_there_are_none():
    head = GaussianHead(Box(np.array([2.0, -np.inf, 0]), np.array([10.0, np.inf, np.inf])))
    actions = torch.tensor([[2.0, -50, 0], [10, 7, 30], [3, 0, 1]])
    assert_allclose(head.to_actions(head.to_draws(actions)), actions, atol=1e-5)


def test_choices_are_drawn_as_often_as_their_probabilities_say():
    head = CategoricalHead(Discrete(np.array([2, 3]), np.array([10, 0])))
    outputs = torch.tensor([0.0, 1, 100, 100, -100, 99]).expand(20_000, 6)
    draws = head.draw(outputs, np.random.default_rng(0))
    actions = head.to_actions(draws).numpy()
    assert set(actions[:, 0]) == {10, 11}
    assert_allclose((actions == [11, 0]).mean(axis=0), 0.7311, atol=0.01)
    log_probs, _ = head.log_prob(outputs, draws)
    assert log_probs.exp().max().item() == pytest.approx(0.7311**2, abs=1e-3)


def test_flat_adam_follows_torchs_own():
    torch.manual_seed(0)
    ours, theirs, inputs = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2), torch.randn(8, 3)
    theirs.load_state_dict(ours.state_dict())
    flat, reference = FlatAdam(ours), torch.optim.Adam(theirs.parameters(), 0.05)
    for _ in range(20):
        ours(inputs).square().sum().backward()
        flat.step(0.05)
        reference.zero_grad()
        theirs(inputs).square().sum().backward()
        reference.step()
    assert_allclose(ours.weight.detach(), theirs.weight.detach(), atol=1e-5)
