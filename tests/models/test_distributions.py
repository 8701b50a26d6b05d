import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from torchirl.core.spaces import Box, Discrete
from torchirl.models.distributions import Categorical, Gaussian


def test_the_squashed_density_integrates_to_one():
    head = Gaussian(Box(np.array([2.0]), np.array([10.0])))
    squashed = torch.linspace(-1, 1, 20_001)[1:-1, None]
    density = head.log_density(torch.full_like(squashed, 0.4), squashed.atanh()).exp()
    assert torch.trapezoid(density, squashed[:, 0]).item() == pytest.approx(1, abs=1e-3)


def test_actions_round_trip_on_the_bounds_and_where_there_are_none():
    head = Gaussian(Box(np.array([2.0, -np.inf, 0]), np.array([10.0, np.inf, np.inf])))
    actions = torch.tensor([[2.0, -50, 0], [10, 7, 30], [3, 0, 1]])
    assert_allclose(head.to_actions(head.to_samples(actions)), actions, atol=1e-5)


def test_choices_are_drawn_as_often_as_their_probabilities_say():
    head = Categorical(Discrete(np.array([2, 3]), np.array([10, 0])))
    outputs = torch.tensor([0.0, 1, 100, 100, -100, 99]).expand(20_000, 6)
    draws = head.sample(outputs, np.random.default_rng(0))
    actions = head.to_actions(draws).numpy()
    assert set(actions[:, 0]) == {10, 11}
    assert_allclose((actions == [11, 0]).mean(axis=0), 0.7311, atol=0.01)
    log_probs = head.log_prob(outputs, draws)
    assert log_probs.exp().max().item() == pytest.approx(0.7311**2, abs=1e-3)
