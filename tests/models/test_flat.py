import numpy as np
from numpy.testing import assert_allclose

from torchirl.models.feature_reward import FeatureReward
from torchirl.models.flat import FlatNetwork


def test_blocks_of_rows_give_the_values_and_the_gradient_of_the_whole():
    rng = np.random.default_rng(0)
    module, features = FeatureReward(3, [8], rng), rng.normal(size=(10_000, 3))
    whole, blocks = (FlatNetwork(module, features, "cpu", by_row=flag) for flag in (False, True))
    parameters, slopes = rng.normal(size=len(whole.initial)), rng.normal(size=len(features))
    assert_allclose(blocks.values(parameters), whole.values(parameters))
    assert_allclose(blocks.pull_back(parameters, slopes), whole.pull_back(parameters, slopes))
