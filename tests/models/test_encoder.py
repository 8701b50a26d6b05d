import numpy as np
from numpy.testing import assert_allclose

from torchirl.core.spaces import Box
from torchirl.models.encoder import Encoder


def standardised_by(values):
    encoder = Encoder(Box(np.full(2, -np.inf), np.full(2, np.inf)))
    encoder.standardise(None, values)
    return encoder


def test_following_batches_gives_the_statistics_of_them_all():
    rng = np.random.default_rng(0)
    batches = [rng.normal(100 + drift, 1 + drift, (200, 2)) for drift in (0, 0.5, 1, 2)]
    encoder, whole = standardised_by(batches[0]), np.concatenate(batches)
    for count, batch in enumerate(batches[1:], start=2):
        encoder.follow(batch, 1 / count)
    assert_allclose(encoder.shift, whole.mean(axis=0), rtol=1e-6)
    assert_allclose(1 / encoder.gain, whole.std(axis=0), rtol=1e-5)


def test_following_survives_a_wild_reading_and_leaves_a_constant_alone():
    values = np.random.default_rng(0).normal(0, (1, 0), (200, 2))
    encoder = standardised_by(values)
    values[0, 0] = 3e38
    encoder.follow(values, 0.5)
    assert 0.8 < encoder.gain[0] < 1.1
    assert encoder.gain[1] == 1
