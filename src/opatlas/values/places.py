"""Moving the elements of NumPy arrays: by index, as copies of a block, and into shards."""

from functools import lru_cache
from typing import Any

import numpy as np

from opatlas.values import dtypes
from opatlas.values.shapes import Shape, pad_left, require_within_limits
from opatlas.values.shortcuts import plain
from opatlas.values.sums import rounded_sum


def positions(index: np.ndarray, size: int, name: str, from_end: bool = True) -> np.ndarray:
    """Indices into an axis, as int64 from 0 to size - 1. A negative one may count `from_end`."""
    if not index.size:
        require_within_limits(index.shape, dtypes.INT64, name)
        return index.astype(np.int64)
    low, high = int(index.min()), int(index.max())
    lowest = -size if from_end else 0
    if low < lowest or high >= size:
        rule = f"must be from {lowest} to {size - 1}" if size else "must be empty, as its axis is"
        raise IndexError(f"{name} {rule}, got {low if low < lowest else high}")
    index = index.astype(np.int64, copy=False)
    return np.asarray(index + size * (index < 0)) if low < 0 else index


def on_axis(axis: int, part: Any) -> tuple[Any, ...]:
    """The key that indexes one axis by `part`, and keeps the whole of the others."""
    return (*[slice(None)] * axis, part)


@plain
def take(x: np.ndarray, places: np.ndarray, axis: int) -> np.ndarray:
    return x[on_axis(axis, places)]


def among_zeros(piece: np.ndarray, key: Any, shape: Shape) -> np.ndarray:
    out = np.zeros(shape, piece.dtype)
    out[key] = piece
    return out


@lru_cache(maxsize=256)
def _split_axes(block: Shape, whole: Shape) -> tuple[Shape, Shape, tuple[int, ...]]:
    """View each axis of `whole` as (which copy, where in the block).

    Gives the shapes of the whole and of the block in that view, and the axes that count copies.
    """
    axes = []
    for size, total in zip(pad_left(block, len(whole)), whole):
        if total != size:
            axes.append((total // size, 1))
        if size != 1:
            axes.append((size, size))
    copy_axes = tuple(axis for axis, (_, size) in enumerate(axes) if size == 1)
    return tuple(total for total, _ in axes), tuple(size for _, size in axes), copy_axes


def fill_with_copies(x: np.ndarray, shape: Shape) -> np.ndarray:
    """Fill `shape`, whose sizes are multiples of x's, with copies of x."""
    out = np.empty(shape, x.dtype)
    if out.size:
        whole, block, _ = _split_axes(x.shape, out.shape)
        broadcast_into(out.reshape(whole), x.reshape(block))
    return out


@plain
def broadcast_into(out: np.ndarray, x: np.ndarray) -> np.ndarray:
    out[...] = x
    return out


def sum_of_copies(g: np.ndarray, shape: Shape) -> np.ndarray:
    """Cut g into blocks of `shape`, and add them up."""
    if not g.size:
        return np.zeros(shape, g.dtype)
    whole, _, copy_axes = _split_axes(tuple(shape), g.shape)
    return rounded_sum(g.reshape(whole), copy_axes).reshape(shape)


@plain
def shard_of(ids: np.ndarray, num_shards: int) -> np.ndarray:
    shards = ids.astype(np.uint64) % num_shards  # as Paddle reads an id, so -1 is 2**64 - 1
    return shards.astype(np.min_scalar_type(num_shards - 1))  # NumPy radix-sorts narrow integers


@plain
def sort_by_shard(
    values: np.ndarray, ids: np.ndarray, num_shards: int
) -> tuple[np.ndarray, np.ndarray]:
    """A line of values, stably sorted by their ids' shards, and where each shard's values end."""
    shards = shard_of(ids, num_shards)
    ends = np.bincount(shards, minlength=num_shards).cumsum()
    return values[np.argsort(shards, kind="stable")], ends
