"""Readers for the arguments that many operators share. `name` starts each error."""

from collections.abc import Collection
from typing import Any

import numpy as np

from opatlas.core.int_array import IntArray, read_shape, read_single, require_at_most, require_known
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.values import dtypes
from opatlas.values.arrays import SEQUENCES, read_array, require_readable, shape_of
from opatlas.values.libraries import is_array_like
from opatlas.values.messages import describe
from opatlas.values.shapes import MAX_PLACES, Shape, part_limit, require_within_limits


def read_numbers(value: Any, most: int, name: str) -> IntArray:
    """An IntArray. One with more than `most` entries is refused before it is read."""
    require_at_most(value, most, name)
    return IntArray(value, name=name)


def read_ints(value: Any, name: str) -> Shape:
    if type(value) is int:
        return (read_int(value, name),)
    return require_known(read_shape(value, name), name)


def read_int(value: Any, name: str) -> int:
    if type(value) is int and abs(value) < 2**63:  # the usual case, kept quick
        return value
    return require_known(read_single(value, name), name)[0]


def read_axis(value: Any, rank: int, name: str) -> int:
    """An axis, counted from the front even if it was given from the back."""
    axis = read_int(value, name)
    if not -rank <= axis < rank:
        rule = f"must be from {-rank} to {rank - 1}" if rank else "cannot name an axis of shape ()"
        raise IndexError(f"{name} {rule}, got {axis}")
    return axis % rank


def read_axes(value: Any, rank: int, name: str) -> Shape:
    given = read_ints(value, name)
    axes = tuple([read_axis(axis, rank, name) for axis in given])
    if len(set(axes)) != len(axes):
        raise ValueError(f"{name} must name each axis once, got {list(given)}")
    return axes


def read_word(value: Any, choices: Collection[str], name: str) -> str:
    if not isinstance(value, str) or value not in choices:
        error = ValueError if isinstance(value, str) else TypeError
        raise error(f"{name} must be {' or '.join(map(repr, choices))}, got {describe(value)}")
    return value


def read_number(value: Any, dtype: np.dtype, name: str) -> Any:
    """A Python number that `dtype` can hold, at its full precision."""
    if is_array_like(value) and set(shape_of(value)) <= {1}:
        value = read_array(value, name).item()
    if not isinstance(value, int | float | complex):
        raise TypeError(f"{name} must be a number, got {describe(value)}")
    dtypes.exact_scalar(value, dtype, name)
    return value


def read_like(value: Any, like: Tensor, name: str) -> Tensor:
    """A tensor of like's dtype. Python numbers and lists have none of their own, and take it."""
    if not is_array_like(value):
        return Tensor(read_array(value, name, like.dtype))
    tensor = as_tensor(value, name)
    if tensor.dtype != like.dtype:
        rule = f"must have the dtype of the other elements, {like.dtype}"
        raise TypeError(f"{name} {rule}, got {tensor.dtype}")
    return tensor


def read_parts(value: Any, name: str) -> list[Tensor]:
    if not isinstance(value, list | tuple):
        raise TypeError(f"{name} must be a list of tensors, got {describe(value)}")
    require_part_count(len(value), name)
    if unread := [part for part in value if not isinstance(part, Tensor)]:
        require_readable(unread, name)
    return [as_tensor(part, f"{name}[{k}]") for k, part in enumerate(value)]


def read_alike(value: Any, name: str) -> list[Tensor]:
    """Tensors of one dtype. Python lists take that of the first real tensor, or else their own."""
    parts = read_parts(value, name)
    like = next((part for part, given in zip(parts, value) if is_array_like(given)), None)
    if like is None:
        like = max(parts, key=lambda p: (p.size > 0, p.dtype in dtypes.INEXACT, p.dtype.itemsize))
    return [
        part if part.dtype == like.dtype else read_like(value[k], like, f"{name}[{k}]")
        for k, part in enumerate(parts)
    ]


def require_part_count(count: int, name: str) -> None:
    limit = part_limit()
    if not 1 <= count <= limit:
        rule = f"must have from 1 to the limit of {limit:,} parts"
        raise ValueError(f"{name} {rule}, got {count}")


def read_ids(value: Any, name: str) -> Tensor:
    ids = as_tensor(value, name)
    size = ids.size
    if size == 0 or size > MAX_PLACES:
        require_within_limits(ids.shape, dtypes.INT64, name)  # as they will be read
        if isinstance(value, SEQUENCES):  # an empty list has no dtype of its own
            ids = Tensor(dtypes.cast(ids._array, dtypes.INT64))
    if ids.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, got {describe(ids)}")
    return ids


def read_mask(value: Any, name: str) -> Tensor:
    mask = as_tensor(value, name)
    if isinstance(value, SEQUENCES) and not mask.size:
        return Tensor(np.zeros(mask.shape, bool))
    if mask.dtype != dtypes.BOOL:
        raise TypeError(f"{name} must hold True and False, got {describe(mask)}")
    return mask
