"""Sums that stay accurate however many terms they have.

A running total rounds at every step, and in float16 stops growing at 2048. Adding in pairs keeps
the error near log2(n) roundings, and 16-bit floats are added in float64 and rounded once. Nothing
is left to BLAS or einsum, whose order of addition depends on the processor.
"""

import math
from typing import Literal

import numpy as np

from opatlas.core import dtypes

BLOCK_BYTES = 2**19  # this much at a time stays in the processor's cache


def accumulator(dtype: np.dtype) -> np.dtype:
    """The dtype in which to add up terms of `dtype`."""
    return dtypes.FLOAT64 if dtype.itemsize == 2 and dtype in dtypes.INEXACT else dtype


def blocks(count: int, item_bytes: int) -> list[slice]:
    """Cut `count` items into stretches that fit the cache."""
    step = max(1, BLOCK_BYTES // item_bytes)
    return [slice(start, start + step) for start in range(0, count, step)]


def sum_axes(array: np.ndarray, axes: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Sum over `axes` in `dtype`, pairwise. NumPy itself does that only along the last axis."""
    if not array.size:  # one axis at a time, a sum of nothing could pass through a huge shape
        return np.zeros([n for axis, n in enumerate(array.shape) if axis not in axes], dtype)
    shape = list(array.shape)
    for gone, axis in enumerate(sorted(axes)):  # outermost first: the longest runs of memory
        count = shape.pop(axis - gone)
        before, after = math.prod(shape[: axis - gone]), math.prod(shape[axis - gone :])
        array = _sum_middle(array.reshape(before, count, after), dtype)
    return dtypes.cast(array, dtype).reshape(shape)


def _sum_middle(terms: np.ndarray, dtype: np.dtype) -> np.ndarray:
    before, count, after = terms.shape
    if not terms.size or (after == 1 and count > 16):
        return np.ascontiguousarray(dtypes.cast(terms, dtype)).sum(axis=1, dtype=dtype)
    if before > 1024 and after < 8 and 2 < count < 64 // after:
        # NumPy pays for each short row, so walk down the columns instead.
        parts = blocks(before, terms[0].nbytes)
        return np.concatenate([_add_pairs(terms[part], dtype, "F") for part in parts])
    if 3 < count < 8 and after >= 256:  # NumPy's own pairwise sum also adds so few in turn
        return terms.sum(axis=1, dtype=dtype)
    if count >= 32:
        # Start as NumPy's own pairwise sum does, with 8 or more totals of up to 16 terms.
        totals = max(8, -(-count // 16))
        run, spare = divmod(count, totals)
        # A long row is added to its neighbours while in cache; short ones go side by side.
        split, axis = ((totals, run), 2) if after >= 256 else ((run, totals), 1)
        sums = terms[:, spare:].reshape(before, *split, after).sum(axis, dtype)
        sums[:, :spare] += terms[:, :spare]
        terms = sums
    return _add_pairs(terms, dtype)


def _add_pairs(terms: np.ndarray, dtype: np.dtype, order: Literal["K", "F"] = "K") -> np.ndarray:
    while (count := terms.shape[1]) > 1:
        half = count // 2
        pairs = np.add(terms[:, :half], terms[:, half : 2 * half], dtype=dtype, order=order)
        if count % 2:
            pairs[:, -1] += terms[:, -1]
        terms = pairs
    return terms


def sum_rows(values: np.ndarray, rows: np.ndarray, height: int) -> np.ndarray:
    """`height` rows, of which row r is the sum of the values whose entry in `rows` is r.

    An entry of -1 stands for no row, and its value is left out.
    """
    out = np.zeros((height, *values.shape[1:]), values.dtype)
    if not (out.size and values.size):
        return out
    terms, sums = values.reshape(len(values), -1), out.reshape(height, -1)
    if out.dtype in dtypes.FLOATS[:3] and terms.shape[1] <= 4 and height <= 8 * len(rows):
        # Running totals, but in float64, where they lose less than pairs would in float32.
        for column, total in zip(terms.T, sums.T):
            wide = np.zeros(height + 1)  # the spare place at the end takes the rows of -1
            for part in blocks(len(rows), 16):
                np.add.at(wide, rows[part], column[part].astype(np.float64))
            total[:] = dtypes.cast(wide[:-1], out.dtype)
        return out
    # The rows that have equally many terms make a rectangle, which is added up all at once.
    terms, row = np.ascontiguousarray(terms), np.dtype(f"V{sums[0].nbytes}")
    order, starts, counts = _sort_into_runs(rows)
    by_count, firsts, _ = _sort_into_runs(counts)
    for alike in np.split(by_count, firsts)[1:]:
        steps = np.arange(counts[alike[0]])[:, None]
        for part in blocks(len(alike), len(steps) * row.itemsize):
            places = order[starts[alike[part]] + steps]
            total = sum_axes(terms.take(places, axis=0), (0,), accumulator(out.dtype))
            sums.view(row).put(rows[places[0]], dtypes.cast(total, out.dtype).view(row))
    return out


def _sort_into_runs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The stable order of `keys`, and the start and length there of each key's run, bar -1's."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)) << bits < 2**62:
        # With its place in the low bits, a key can take NumPy's fastest sort, which is not stable.
        packed = keys << bits | np.arange(len(keys))
        packed.sort()
        order, keys = packed & (1 << bits) - 1, packed >> bits
    else:
        keys = keys[order := np.argsort(keys, kind="stable")]
    edges = np.flatnonzero(np.concatenate([keys[:1] >= 0, keys[1:] != keys[:-1], [True]]))
    return order, edges[:-1], edges[1:] - edges[:-1]
