"""Readers for the arguments that many operators share: axes, indices, words and fill values."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.arrays import SEQUENCES, describe, is_array_like, length, read_array
from opatlas.core.int_array import IntArray, read_shape, require_known
from opatlas.core.shapes import Shape
from opatlas.core.tensor import Tensor, as_tensor


def read_numbers(value: Any, most: int, name: str) -> IntArray:
    """An IntArray. One with more than `most` entries is refused before it is read."""
    shape = getattr(value, "shape", ()) if is_array_like(value) else ()
    if (count := length(value) if isinstance(value, SEQUENCES) else math.prod(shape)) > most:
        raise ValueError(f"{name} has {count:,} entries, above the limit of {most:,}")
    return IntArray(value, name=name)


def read_ints(value: Any, name: str) -> Shape:
    return require_known(read_shape(value, name), name)


def read_int(value: Any, name: str) -> int:
    if isinstance(value, SEQUENCES) or len(numbers := read_ints(value, name)) != 1:
        raise TypeError(f"{name} must be a single integer, got {describe(value)}")
    return numbers[0]


def read_axis(value: Any, rank: int, name: str) -> int:
    """An axis, counted from the front even if it was given from the back."""
    if not -rank <= (axis := read_int(value, name)) < rank:
        rule = f"must be from {-rank} to {rank - 1}" if rank else "cannot name an axis of shape ()"
        raise IndexError(f"{name} {rule}, got {axis}")
    return axis % rank


def read_axes(value: Any, rank: int, name: str) -> Shape:
    axes = tuple(read_axis(axis, rank, name) for axis in read_ints(value, name))
    if len(set(axes)) != len(axes):
        raise ValueError(f"{name} must name each axis once, got {list(read_ints(value, name))}")
    return axes


def read_word(value: Any, choices: Collection[str], name: str) -> str:
    if not isinstance(value, str) or value not in choices:
        error = ValueError if isinstance(value, str) else TypeError
        raise error(f"{name} must be {' or '.join(map(repr, choices))}, got {describe(value)}")
    return value


def read_number(value: Any, dtype: np.dtype, name: str) -> Any:
    """A Python number that `dtype` can hold, at its full precision."""
    if is_array_like(value) and (array := read_array(value, name)).size == 1:
        value = array.item()
    if not isinstance(value, int | float | complex):
        raise TypeError(f"{name} must be a number, got {describe(value)}")
    dtypes.exact_scalar(value, dtype, name)
    return value


def read_like(value: Any, like: Tensor, name: str) -> Tensor:
    """A tensor of like's dtype. Python numbers and lists have none of their own, and take it."""
    if not is_array_like(value):
        return Tensor(read_array(value, name, like.dtype))
    if (tensor := as_tensor(value, name)).dtype != like.dtype:
        rule = f"must have the dtype of the other elements, {like.dtype}"
        raise TypeError(f"{name} {rule}, got {tensor.dtype}")
    return tensor


def read_ids(value: Any, name: str) -> Tensor:
    ids = as_tensor(value, name)
    if isinstance(value, SEQUENCES) and not ids.size:
        ids = ids.astype(dtypes.INT64)  # an empty list has no dtype of its own
    if ids.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, got {describe(ids)}")
    return ids


def positions(index: np.ndarray, size: int, name: str, from_end: bool = True) -> np.ndarray:
    """Indices into an axis, as int64 from 0 to size - 1. A negative one may count `from_end`."""
    if not index.size:
        return index.astype(np.int64)
    low, high, lowest = int(index.min()), int(index.max()), -size * from_end
    if low < lowest or high >= size:
        rule = f"must be from {lowest} to {size - 1}" if size else "must be empty, as its axis is"
        raise IndexError(f"{name} {rule}, got {low if low < lowest else high}")
    index = index.astype(np.int64, copy=False)
    return np.asarray(index + size * (index < 0)) if low < 0 else index


def with_size(shape: Shape, axis: int, *sizes: Any) -> Shape:
    """The shape with one axis replaced by none, one or several."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])
