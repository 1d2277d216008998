"""Inputs for the operators' cases."""

from __future__ import annotations

import math

import numpy as np

from opatlas.core import dtypes
from opatlas.core.shapes import Shape

# Kernels work in blocks, and go wrong in a last block that is just full or nearly empty.
BLOCK_EDGES = (15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257)
LONG_SIZES = (512, 1023, 1024, 1025, 4097, 65537)


def random_shape(rng: np.random.Generator, largest: int = 5) -> Shape:
    """From one to four sizes, none of them 0."""
    return tuple(rng.integers(1, largest + 1, rng.integers(1, 5)).tolist())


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
