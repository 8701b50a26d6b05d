import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import torchirl as ti
from torchirl.tabular.krylov import Krylov
from torchirl.tabular.solves import BandLU, DenseLU, SparseLU, Systems


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (lambda: ti.two_danger(10), DenseLU),
        (lambda: ti.two_danger(25, noise=0.1), BandLU),
        (lambda: ti.random_mdp(300), SparseLU),
        (lambda: ti.random_mdp(1500), Krylov),
    ],
)
def test_each_model_gets_its_method_and_every_method_agrees_with_a_dense_solve(make, method):
    mdp, rng = make().env, np.random.default_rng(0)
    policy = rng.dirichlet(np.ones(4), mdp.n_states) * mdp.available
    chain = np.einsum("sa,sat->st", policy, mdp.transitions.toarray().reshape(*mdp.shape, -1))
    matrix, rhs = np.eye(mdp.n_states) - mdp.discount * chain, rng.normal(size=(mdp.n_states, 2))
    system = Systems(mdp)(policy)
    assert isinstance(system, method)
    assert_allclose(system.solve(rhs), np.linalg.solve(matrix, rhs), atol=1e-8)
    point = np.eye(mdp.n_states)[3]
    assert_allclose(
        system.solve(point, transposed=True), np.linalg.solve(matrix.T, point), atol=1e-8
    )


def test_a_chain_too_slow_for_krylov_is_still_solved():
    order = np.random.default_rng(0).permutation(30_000)
    ring = sparse.csr_array((np.ones(len(order)), (order, np.roll(order, 1))))
    matrix = sparse.eye_array(len(order), format="csr") - 0.999999 * ring
    rhs = (order == 0).astype(float)
    assert_allclose(matrix @ Krylov(matrix, SparseLU).solve(rhs), rhs, atol=1e-9)
