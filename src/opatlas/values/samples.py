"""Inputs for the operators' cases."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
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
    values: np.ndarray = np.arange(1, most + 1)
    if dtype == dtypes.BOOL:
        values = values % 2
    elif dtype in dtypes.INEXACT:
        values = (values + 1j * (values % 7) if dtype.kind == "c" else values) / 32
    return values.astype(dtype).take(_shuffled(math.prod(shape), seed, most)).reshape(shape)


@functools.lru_cache(32)  # shuffling takes longer than most kernels do
def _shuffled(count: int, seed: int, most: int) -> np.ndarray:
    return (np.random.default_rng(seed).permutation(count) % most).astype(np.min_scalar_type(most))


def samples(shapes: Sequence[Shape], dtype: np.dtype, most: int = 120) -> list[np.ndarray]:
    """One sample, cut into these shapes, so that they have no value in common."""
    return cut(sample((sum(map(math.prod, shapes)),), dtype, most=most), shapes)


def cut(line: np.ndarray, shapes: Sequence[Shape]) -> list[np.ndarray]:
    ends = itertools.pairwise(itertools.accumulate(map(math.prod, shapes), initial=0))
    return [line[start:end].reshape(shape) for (start, end), shape in zip(ends, shapes)]


def hard_values(like: np.ndarray, start: int) -> np.ndarray:
    """Values that change if they pass through another type, or through arithmetic."""
    dtype = like.dtype
    values: list[Any]
    if dtype.kind in "iu":
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        values = [0, -1, 2**11 + 1, 2**24 + 1, 2**32 + 5, 2**53 + 1, -(2**53) - 1, low, high]
        values = [n for n in values if low <= n <= high]
    else:
        limits = dtypes.float_limits(dtype)
        values = [0.1, -1 / 3, 1 + float(limits.eps), float(limits.max), 0.0, -0.0]
        values += [float(limits.smallest_subnormal), math.inf, -math.inf, math.nan]
        if dtype.kind == "c":
            values = [complex(*pair) for pair in zip(values, values[1:] + values[:1])]
    cycle = np.roll(np.array(values, dtype), -start)
    return np.tile(cycle, like.size // len(cycle) + 1)[: like.size].reshape(like.shape).copy()


def whole_numbers(rng: np.random.Generator, like: np.ndarray) -> np.ndarray:
    """A cotangent whose elements differ, so that routing shows, and whose short sums are exact."""
    values = rng.integers(1, 30, like.shape, np.int8) * np.int8(2) - np.int8(21)
    return np.asarray(values * (1 - 2j) if like.dtype.kind == "c" else values).astype(like.dtype)


def fractions(rng: np.random.Generator, like: np.ndarray) -> np.ndarray:
    """A cotangent that uses every bit, and may be very small or very large."""
    reach = min(dtypes.float_limits(like.dtype).maxexp // 4, 24)
    scale = 2.0 ** rng.integers(-reach, reach)
    return np.asarray(rng.uniform(-1, 2, like.shape) * scale).astype(like.dtype)


def ints(values: Any, dtype: str = "int64") -> np.ndarray:
    return np.array(values, dtype)
