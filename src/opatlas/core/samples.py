"""Inputs for the operators' cases."""

import math

import numpy as np

from opatlas.core import dtypes
from opatlas.core.shapes import Shape


def sample(shape: Shape, dtype: np.dtype, seed: int = 0) -> np.ndarray:
    """Small positive values in a seeded order, so that a misplaced element shows.

    They are distinct up to 120 elements, and every dtype but bool holds them exactly.
    """
    shuffled = np.random.default_rng(seed).permutation(math.prod(shape))
    values = (shuffled % 120 + 1).reshape(shape)
    if dtype == dtypes.BOOL:
        return np.asarray(values % 2 == 1)
    if dtype.kind == "c":
        return np.asarray((values + 1j * (values % 7)) / 32, dtype)
    return np.asarray(values / 32 if dtype in dtypes.INEXACT else values).astype(dtype)
