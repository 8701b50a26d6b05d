"""Every gradient that is worked out by hand, against autograd."""

import copy

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from torchirl.core.spaces import Box, Discrete
from torchirl.models.adam import FlatAdam
from torchirl.models.heads import CategoricalHead, GaussianHead
from torchirl.models.kernels import add_product
from torchirl.models.mlp import Perceptron
from torchirl.models.passes import add_roughness_gradient, forward_pass, outputs_of

HEADS = [
    lambda: GaussianHead(Box(np.array([2.0, -np.inf, -1]), np.array([10.0, np.inf, 1]))),
    lambda: CategoricalHead(Discrete(np.array([2, 3]), np.array([10, 0]))),
]


def normal(rng, *shape):
    return torch.from_numpy(rng.standard_normal(shape, dtype=np.float32))


def random_network(rng, outputs, activation, is_wrapped):
    """A network with room for its gradients, and a twin in float64 for autograd."""
    widths = [*rng.integers(1, 70, rng.integers(1, 5)), outputs]
    network = Perceptron(widths, rng, activation, sharp=True)
    network = torch.nn.Sequential(network) if is_wrapped else network
    FlatAdam(network)
    return network, copy.deepcopy(network).double(), normal(rng, rng.integers(1, 40), widths[0])


def assert_gradients_equal(network, twin):
    for ours, theirs in zip(network.parameters(), twin.parameters(), strict=True):
        expected = torch.zeros_like(theirs) if theirs.grad is None else theirs.grad
        assert_allclose(ours.grad, expected, atol=1e-5 * (1 + float(expected.abs().max())))


@pytest.mark.parametrize(("left_order", "right_order"), ["CC", "CF", "FC"])
def test_products_of_every_shape(left_order, right_order):
    rng = np.random.default_rng(0)
    for rows, depth, columns in rng.choice([0, 1, 2, 7, 8, 9, 16, 31, 32, 33, 100], (200, 3)):
        left = np.asarray(normal(rng, rows, depth), order=left_order)
        right = np.asarray(normal(rng, depth, columns), order=right_order)
        out = np.ones((rows, columns), np.float32)
        add_product(out, left, right)
        assert_allclose(out, 1 + left.astype(float) @ right, atol=1e-4)


@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize("seed", range(8))
def test_a_pass_gives_outputs_input_slopes_and_gradients(seed, activation, is_wrapped):
    rng = np.random.default_rng(seed)
    network, twin, rows = random_network(rng, 1 + seed % 3, activation, is_wrapped)
    slopes, exact_rows = normal(rng, len(rows), 1 + seed % 3), rows.double().requires_grad_()
    expected = twin(exact_rows)
    (2 * expected * slopes).sum().backward()
    with torch.no_grad():
        assert_allclose(outputs_of(network, rows), expected.detach(), atol=1e-4)
        by_rows = forward_pass(network, rows, to_inputs=True).input_slopes(2 * slopes)
        assert_allclose(by_rows, exact_rows.grad, atol=1e-4)
        for _ in range(2):
            forward_pass(network, rows).add_gradient(slopes)
    assert_gradients_equal(network, twin)


@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize("seed", range(6))
def test_the_gradient_of_the_roughness(seed, activation, is_wrapped):
    network, twin, rows = random_network(np.random.default_rng(seed), 1, activation, is_wrapped)
    exact_rows = rows.double().requires_grad_()
    (slopes,) = torch.autograd.grad(twin(exact_rows).sum(), exact_rows, create_graph=True)
    (0.3 * slopes.square().sum()).backward()
    with torch.no_grad():
        add_roughness_gradient(network, rows, 0.3)
    assert_gradients_equal(network, twin)


@torch.no_grad()
def test_a_pass_follows_weights_that_an_optimiser_has_moved():
    rng = np.random.default_rng(0)
    network, rows = Perceptron([3, 5, 2], rng), normal(rng, 4, 3)
    before = outputs_of(network, rows)
    FlatAdam(network).values.mul_(2)
    assert not torch.allclose(network(rows), before)
    assert_allclose(outputs_of(network, rows), network(rows), atol=1e-5)


@pytest.mark.parametrize("activation", ["tanh", "relu"])
@torch.no_grad()
def test_a_pass_does_not_hide_nan(activation):
    network = Perceptron([2, 5, 1], np.random.default_rng(0), activation)
    outputs = outputs_of(network, torch.tensor([[1, np.nan], [1, 1]]))
    assert outputs.isnan().ravel().tolist() == [True, False]


@pytest.mark.parametrize("make", HEADS)
def test_the_pull_of_a_log_probability(make):
    head, twin, rng = make(), make(), np.random.default_rng(0)
    outputs, slopes = normal(rng, 9, head.width).requires_grad_(), normal(rng, 9)
    draws = head.draw(outputs, rng).detach()
    (twin.log_prob(outputs, draws)[0] @ slopes).backward()
    FlatAdam(head, torch.nn.Linear(1, 1))
    with torch.no_grad():
        assert_allclose(head.log_prob(outputs, draws)[1](slopes), outputs.grad, atol=1e-5)
    assert_gradients_equal(head, twin)


@pytest.mark.parametrize("make", HEADS)
def test_the_pull_of_a_relaxed_choice(make):
    head, twin, rng = make(), make(), np.random.default_rng(0)
    outputs, slopes = normal(rng, 9, head.width).requires_grad_(), normal(rng, 9, head.width)
    codes, log_densities, _ = twin.relaxed(outputs, np.random.default_rng(1))
    ((codes * slopes).sum() + 0.7 * log_densities.sum()).backward()
    FlatAdam(head, torch.nn.Linear(1, 1))
    with torch.no_grad():
        *_, pull = head.relaxed(outputs, np.random.default_rng(1))
        assert_allclose(pull(slopes, 0.7), outputs.grad, atol=1e-5)
    assert_gradients_equal(head, twin)
