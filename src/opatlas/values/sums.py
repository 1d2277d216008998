"""Sums that stay accurate however many terms they have.

A running total rounds at every step, and in float16 stops growing at 2048. Adding in pairs keeps
the error near log2(n) roundings, and 16-bit floats are added in float64 and rounded once. Nothing
is left to BLAS or einsum, whose order of addition depends on the processor.
"""

import math
from typing import Literal

import numpy as np

from opatlas.values import dtypes
from opatlas.values.shortcuts import plain


def accumulator(dtype: np.dtype) -> np.dtype:
    """The dtype in which to add up terms of `dtype`."""
    return dtypes.FLOAT64 if dtype.itemsize == 2 and dtype in dtypes.INEXACT else dtype


def sum_axes(array: np.ndarray, axes: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Sum over `axes` in `dtype`, pairwise. NumPy itself does that only along the last axis."""
    if not array.size:  # one axis at a time, a sum of nothing could pass through a huge shape
        return np.zeros([n for axis, n in enumerate(array.shape) if axis not in axes], dtype)
    shape = list(array.shape)
    for gone, axis in enumerate(sorted(axes)):  # outermost first: the longest runs of memory
        count = shape.pop(axis - gone)
        before, after = math.prod(shape[: axis - gone]), math.prod(shape[axis - gone :])
        array = sum_middle(array.reshape(before, count, after), dtype)
    return dtypes.cast(array, dtype).reshape(shape)


def rounded_sum(array: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """The sum over `axes`, in the array's own dtype."""
    return dtypes.cast(sum_axes(array, axes, accumulator(array.dtype)), array.dtype)


@plain
def sum_middle(terms: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Add up the middle one of three axes."""
    return add_pairs(terms, dtype)


def add_pairs(terms: np.ndarray, dtype: np.dtype, order: Literal["K", "F"] = "K") -> np.ndarray:
    """Add the second half of axis 1 to the first, until one term is left."""
    while (count := terms.shape[1]) > 2:
        half = count // 2
        pairs = np.add(terms[:, :half], terms[:, half : 2 * half], dtype=dtype, order=order)
        if count % 2:
            pairs[:, -1] += terms[:, -1]
        terms = pairs
    return terms[:, 0] if count == 1 else np.add(terms[:, 0], terms[:, 1], dtype=dtype, order=order)


def sum_rows(values: np.ndarray, rows: np.ndarray, height: int) -> np.ndarray:
    """`height` rows, of which row r is the sum of the values whose entry in `rows` is r.

    An entry of -1 stands for no row, and its value is left out.
    """
    out = np.zeros((height, *values.shape[1:]), values.dtype)
    if out.size and values.size:
        sum_rows_into(out.reshape(height, -1), values.reshape(len(values), -1), rows)
    return out


@plain
def sum_rows_into(sums: np.ndarray, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
    for row in np.unique(rows[rows >= 0]):
        sums[row] = rounded_sum(terms[rows == row], (0,))
    return sums


@plain
def stable_sort(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts `keys` and leaves equal ones as they stood, and the sorted keys."""
    order = np.argsort(keys, kind="stable")
    return order, keys[order]
