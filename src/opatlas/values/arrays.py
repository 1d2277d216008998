"""Turning what a user passes as data into a NumPy array that nobody else holds."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from opatlas.values import dtypes
from opatlas.values.libraries import is_array_like, to_host
from opatlas.values.messages import brief, describe
from opatlas.values.nesting import each_array, map_leaves
from opatlas.values.shapes import (
    MAX_BYTES,
    MAX_RANK,
    OPEN,
    Shape,
    require_not_derived,
    require_within_limits,
)

SEQUENCES = (list, tuple, range)
_NUMBERS: frozenset[type] = frozenset(dtypes.OF_NUMBERS)
_OF_PYTHON = (*_NUMBERS, *SEQUENCES)


def plain_number(value: Any, name: str) -> Any:
    """Python's own number for one of a subclass, such as `x.size`. All else is left as it is."""
    is_subclass = isinstance(value, (int, float, complex)) and type(value) not in _NUMBERS
    if not is_subclass or isinstance(value, np.generic):
        return value
    require_not_derived(value, name, nor_open=True)
    return next(kind for kind in _NUMBERS if isinstance(value, kind))(value)


def unboxed(value: Any) -> Any:
    """A NumPy scalar as a Python number, for where Paddle takes no notice of its width."""
    is_scalar = isinstance(value, np.generic) and value.dtype in dtypes.SUPPORTED
    return value.item() if is_scalar else value


def read_array(data: Any, name: str, dtype: np.dtype | None = None) -> np.ndarray:
    """Copy an array, a number or nested lists. An array keeps its dtype unless one is given."""
    if isinstance(data, _OF_PYTHON) and not isinstance(data, np.generic):
        array, natural = _read_nested(plain_number(data, name), name, dtype)
    else:
        array = view_array(data, name)
        natural = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    if natural not in dtypes.SUPPORTED:
        raise _not_a_tensor(data, name)
    dtype = natural if dtype is None else dtype
    require_within_limits(array.shape, dtype, name)
    if array.size > 4096 and 0 in array.strides:  # a broadcast stays one, and costs no memory
        once = array[tuple(slice(None if stride else 1) for stride in array.strides)]
        if once.size < array.size:
            return np.broadcast_to(read_array(once, name, dtype), array.shape)
    if array.dtype == dtype:
        return array.copy()
    if array.dtype.kind == "c" and dtype.kind not in "cb" and array.imag.any():
        raise ValueError(f"{name} must be real to be held in {dtype}, got {describe(data)}")
    if dtype.kind in "iu" and array.size:
        with np.errstate(invalid="ignore"):
            for extreme in (array.min(), array.max()):
                dtypes.exact_scalar(extreme.item(), dtype, name)
    return dtypes.cast(array, dtype)


def view_array(data: Any, name: str) -> np.ndarray:
    """`to_host` for an argument, which may be anything."""
    if type(data) is np.ndarray:
        return data
    if not is_array_like(data):
        raise _not_a_tensor(data, name)
    if hasattr(data, "mask") and isinstance(data, np.ndarray):
        raise TypeError(f"{name} must not be a masked array, since the mask would be lost, got one")
    dtype = getattr(data, "dtype", None)
    if isinstance(dtype, np.dtype):  # it may be sparse
        require_within_limits(tuple(getattr(data, "shape", ())), dtype, name)
    try:
        return to_host(data)
    except (TypeError, BufferError) as error:
        raise TypeError(f"{name} must have values to read, got none: {error}") from None


def read_flag(value: Any, name: str) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError(f"{name} must be True or False, got {describe(value)}")
    return bool(value)


def _read_nested(data: Any, name: str, dtype: np.dtype | None) -> tuple[np.ndarray, np.dtype]:
    """Python data at full precision, and the dtype that it gets by default."""
    sizes, first = first_leaf(data)
    shape = (*sizes, *shape_of(first))
    require_within_limits(shape, first.dtype if type(first) is np.ndarray else dtypes.FLOAT64, name)
    if 0 in shape:
        require_readable([data], name)
    if isinstance(data, range) and data and max(abs(data[0]), abs(data[-1])) < 2**63:
        return np.fromiter(data, np.int64, len(data)), dtypes.INT64  # with no list on the way
    try:
        kinds = _leaf_types(data, shape)
        if not kinds <= _NUMBERS:
            data = map_leaves(lambda leaf: _read_leaf(leaf, name), data)
    except _Ragged:
        raise TypeError(f"{name} must have rows of equal length, got {describe(data)}") from None
    array = np.array(data)
    if array.dtype.kind in "iu" and kinds <= _NUMBERS and array.dtype.itemsize < 8:
        array = array.astype(dtypes.INT64)  # in a browser, NumPy's own choice has 32 bits
    if array.dtype.kind not in "fcO":
        return array, array.dtype
    # An integer array has no say in the width of floats, and must not be rounded to one.
    if not kinds <= _NUMBERS and array.size:
        data = each_array(lambda leaf: leaf.tolist() if leaf.dtype.kind in "biu" else leaf, data)
        kinds = _leaf_types(data, shape)
    if not kinds <= _NUMBERS:
        return array, array.dtype
    if kinds and kinds <= {bool, int} and dtype not in dtypes.INEXACT:
        try:  # NumPy gave up on integers, since one is beyond int64
            return np.array(data, np.uint64), np.dtype(np.uint64)
        except OverflowError:
            rule = "must hold integers that all fit int64, or all fit uint64"
            raise ValueError(f"{name} {rule}, got {describe(data)}") from None
    natural = dtypes.COMPLEX64 if complex in kinds else dtypes.FLOAT32
    if array.dtype == object:
        wide = [dtypes.exact_scalar(n, dtypes.widest(natural), name) for n in array.flat]
        array = np.reshape(wide, array.shape)
    return array, natural


def first_leaf(data: Any) -> tuple[list[int], Any]:
    """The first entry of nested lists, and the lengths of the lists on the way to it."""
    sizes: list[int] = []
    while isinstance(data, SEQUENCES) and len(sizes) <= MAX_RANK:
        sizes.append(length(data))
        data = data[0] if data else None
    return sizes, data


def require_readable(parts: Iterable[Any], name: str) -> None:
    """A range, or a list that repeats one row, can stand for far more than fits in memory."""
    total = 0
    for sizes, first in map(first_leaf, parts):
        nbytes = math.prod(shape_of(first)) * (first.itemsize if type(first) is np.ndarray else 1)
        total += math.prod(filter(None, sizes)) * max(nbytes, 8)  # even an empty row takes time
    if total > MAX_BYTES:
        raise ValueError(
            f"{name} lists {brief(total)} bytes, above the limit of {MAX_BYTES >> 30} GiB"
        )


def shape_of(value: Any) -> Shape:
    """The shape of an array or a tensor, without reading it if that can be helped, or else ()."""
    if not is_array_like(value):
        return ()
    return tuple(value.shape if hasattr(value, "shape") else to_host(value).shape)


def length(sequence: list | tuple | range) -> int:
    """len(), which also copes with a range too long for it."""
    if isinstance(sequence, range) and sequence:
        return sequence.index(sequence[-1]) + 1
    return len(sequence)


class _Ragged(Exception):
    pass


def _leaf_types(data: Any, shape: Shape) -> set[type]:
    """It stops at the first row that is not of `shape`, which may be endless or hold itself."""
    if not isinstance(data, SEQUENCES):
        if shape_of(data) != shape:
            raise _Ragged
        return {type(data)}
    if (length(data),) != shape[:1]:
        raise _Ragged
    if len(shape) == 1 and (kinds := set(map(type, data))) <= _NUMBERS:
        return kinds
    return set().union(*(_leaf_types(row, shape[1:]) for row in data))


def _read_leaf(leaf: Any, name: str) -> Any:
    if leaf is OPEN:  # `to_tensor(x.shape)` holds a -1 there, as in Paddle
        return -1
    leaf = plain_number(leaf, name)
    if type(leaf) in (*_NUMBERS, range):
        return leaf
    array = view_array(leaf, name)
    if array.dtype.newbyteorder("=") not in dtypes.SUPPORTED:
        raise _not_a_tensor(leaf, name)
    return array


def _not_a_tensor(data: Any, name: str) -> TypeError:
    return TypeError(
        f"{name} must be a tensor, an array or nested lists of numbers, got {describe(data)}"
    )
