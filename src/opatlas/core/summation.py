"""Sums that stay accurate however many terms they have.

A running total rounds at every step, and in float16 stops growing at 2048. Adding in pairs keeps
the error near log2(n) roundings, and 16-bit floats are added in float64 and rounded once.
"""

import math

import numpy as np

from opatlas.core import dtypes


def accumulator(dtype: np.dtype) -> np.dtype:
    """The dtype in which to add up terms of `dtype`."""
    return dtypes.FLOAT64 if dtype in dtypes.INEXACT and dtype.itemsize == 2 else dtype


def sum_axes(array: np.ndarray, axes: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Sum over `axes` in `dtype`, pairwise. NumPy itself does that only along the last axis."""
    shape = array.shape
    for axis in sorted(axes):  # outermost first: the longest unbroken runs of memory
        before, after = math.prod(array.shape[:axis]), math.prod(array.shape[axis + 1 :])
        kept = (*array.shape[:axis], 1, *array.shape[axis + 1 :])
        array = _sum_middle(array.reshape(before, shape[axis], after), dtype).reshape(kept)
    remaining = [size for axis, size in enumerate(shape) if axis not in axes]
    return dtypes.cast(array, dtype).reshape(remaining)


def _sum_middle(terms: np.ndarray, dtype: np.dtype) -> np.ndarray:
    count = terms.shape[1]
    if count == 1:
        return terms
    if count == 0 or (terms.shape[2] == 1 and count > 8):
        return np.ascontiguousarray(dtypes.cast(terms, dtype)).sum(axis=1, dtype=dtype)
    while count > 1:
        half = count // 2
        pairs = np.add(terms[:, :half], terms[:, half : 2 * half], dtype=dtype)
        if count % 2:
            pairs[:, -1] += terms[:, -1]
        terms, count = pairs, half
    return terms


def sum_rows(values: np.ndarray, rows: np.ndarray, height: int) -> np.ndarray:
    """`height` rows, of which row r is the sum of the values whose entry in `rows` is r.

    An entry of -1 stands for no row, and its value is left out.
    """
    if rows.size and rows.min() < 0:
        values, rows = values[rows >= 0], rows[rows >= 0]
    out = np.zeros((height, *values.shape[1:]), values.dtype)
    if values.size:
        order = np.argsort(rows, kind="stable")
        rows = rows[order]
        starts = np.flatnonzero(np.r_[True, rows[1:] != rows[:-1]])
        terms = dtypes.cast(values[order], accumulator(values.dtype))
        # reduceat adds each run pairwise; add.at would keep a running total.
        sums = np.add.reduceat(terms, starts, axis=0, dtype=terms.dtype)
        out[rows[starts]] = dtypes.cast(sums, values.dtype)
    return out
