"""Inputs for the operators' cases."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from opatlas.values import dtypes
from opatlas.values.shapes import Shape

# Kernels work in blocks, and go wrong in a last block that is just full or nearly empty.
BLOCK_EDGES = (15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257)
LONG_SIZES = (512, 1023, 1024, 1025, 4097, 65537)
KERNEL_SIZES = (5, 17, 32, 33, 65, 129, 257, 1025, 4097, 65537)  # a few of each


def random_shape(rng: np.random.Generator, largest: int = 5) -> Shape:
    """From one to four sizes, none of them 0."""
    return tuple(rng.integers(1, largest + 1, rng.integers(1, 5)).tolist())


def sample(shape: Shape, dtype: np.dtype, seed: int = 0, most: int = 120) -> np.ndarray:
    """Small positive values in a seeded order, so that a misplaced element shows.

    They are distinct up to `most` elements, and every dtype but bool holds them exactly.
    """
    shuffled = np.random.default_rng(seed).permutation(math.prod(shape))
    values = (shuffled % most + 1).reshape(shape)
    if dtype == dtypes.BOOL:
        return np.asarray(values % 2 == 1)
    if dtype.kind == "c":
        return np.asarray((values + 1j * (values % 7)) / 32, dtype)
    return np.asarray(values / 32 if dtype in dtypes.INEXACT else values).astype(dtype)


def samples(shapes: Sequence[Shape], dtype: np.dtype, most: int = 120) -> list[np.ndarray]:
    """One sample, cut into these shapes, so that they have no value in common."""
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    lines = np.split(sample((ends[-1],), dtype, most=most), ends[:-1])
    return [line.reshape(shape) for line, shape in zip(lines, shapes)]


def and_sized(
    small: Callable[[np.dtype], Iterable[Any]], sized: Callable[..., Iterable[Any]]
) -> Callable[[np.dtype, np.random.Generator], list[Any]]:
    """Kernel cases: the `small` ones, then `sized(n, dtype, rng)` for n where kernels go wrong."""
    return lambda dtype, rng: [
        *small(dtype),
        *(case for n in KERNEL_SIZES for case in sized(n, dtype, rng)),
    ]


def ints(values: Any, dtype: str = "int64") -> np.ndarray:
    return np.array(values, dtype)
