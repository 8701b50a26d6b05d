import numpy as np
from numpy.testing import assert_allclose

from torchirl.core.spaces import Box
from torchirl.models.encoder import Encoder


def standardised_by(values):
    encoder = Encoder(Box(np.full(2, -np.inf), np.full(2, np.inf)))
    encoder.standardise(None, values)
    return encoder


def test_a_batch_joins_the_statistics_only_of_a_column_in_which_it_is_far_out():
    rng = np.random.default_rng(0)
    first, second = rng.normal(100, 1, (200, 2)), rng.normal((104, 100), (1, 0.1), (100, 2))
    encoder, whole = standardised_by(first), np.concatenate([first, second])
    encoder.widen(second, 1 / 3)
    assert_allclose(encoder.shift, [whole[:, 0].mean(), first[:, 1].mean()], rtol=1e-6)
    assert_allclose(1 / encoder.gain, [whole[:, 0].std(), first[:, 1].std()], rtol=1e-5)


def test_widening_survives_a_wild_reading_and_leaves_a_constant_alone():
    values = np.random.default_rng(0).normal(0, (1, 0), (200, 2))
    encoder = standardised_by(values)
    values[:20, 0] = 3e38
    encoder.widen(values, 0.5)
    assert 0.3 < encoder.gain[0] < 1
    assert encoder.gain[1] == 1
