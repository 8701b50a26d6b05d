"""Independent random streams from one seed."""

import zlib

import numpy as np

from torchirl.core import checks


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """A generator for one purpose, so that drawing more for one never shifts another."""
    return np.random.default_rng([checks.integer("seed", seed, 0), zlib.crc32(purpose.encode())])
