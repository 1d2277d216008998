"""The primitives, in pairs. In each pair, either one is the other's gradient.

    copy_to    sum_to      tile, expand, broadcasting, sum and mean
    index      place       x[key]
    take_rows  add_rows    whatever goes by an index, and through `send_back` whatever only copies

Public operators make three more: reshape and transpose, each with itself, and concat with split.
"""

import math
from typing import Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Data, Index, Sizes, primitive
from opatlas.values.dtypes import INT64
from opatlas.values.messages import brief
from opatlas.values.places import among_zeros, fill_with_copies, sum_of_copies, take
from opatlas.values.shapes import UNKNOWN, Spec
from opatlas.values.sums import sum_rows

Key = tuple[int | slice | None, ...]  # one int or slice for each axis, and None for a new axis


def given_shape(x: Spec, *rest: Any) -> Spec:
    """The shape rule of a primitive whose last argument is the shape of its result."""
    return Spec(tuple(rest[-1]), x.dtype)


@primitive(shape=given_shape, vjp=lambda g, x, shape: sum_like(g, x))
def copy_to(x: Data, shape: Sizes) -> np.ndarray:
    """Fill `shape`, whose sizes are multiples of x's, with copies of x."""
    return fill_with_copies(x, shape)


@primitive(shape=given_shape, vjp=lambda g, x, shape: copy_to(g, sizes(x)))
def sum_to(x: Data, shape: Sizes) -> np.ndarray:
    """Cut x into blocks of `shape`, and add them up."""
    return sum_of_copies(x, shape)


def sum_like(g: Tensor, x: Tensor) -> Tensor:
    """The gradient of x, given the gradient g of any number of copies of it."""
    return g if is_known_alike(g, x) else sum_to(g, sizes(x))


def is_known_alike(a: Tensor, b: Tensor) -> bool:
    """Whether two tensors have one shape, without waiting for a program to run."""
    if a.program is None and b.program is None:
        return a._array.shape == b._array.shape
    return a.shape == b.shape and -1 not in a.shape


def index_shape(x: Spec, key: Key) -> Spec:
    shape, axes = [], iter(enumerate(x.shape))
    for part in key:
        if part is None:
            shape.append(1)
            continue
        axis, size = next(axes)
        if isinstance(part, slice):
            shape.append(size if size is UNKNOWN else len(range(size)[part]))
        elif part >= size or part + size < 0:
            raise IndexError(f"index: axis {axis} of shape {x.shape} has no position {brief(part)}")
    return Spec(tuple(shape), x.dtype)


@primitive(shape=index_shape, vjp=lambda g, x, key: place(g, key, sizes(x)))
def index(x: Data, key: Key) -> np.ndarray:
    """Cut a piece out of x."""
    return x[key]


@primitive(shape=given_shape, vjp=lambda g, piece, key, shape: index(g, key))
def place(piece: Data, key: Key, shape: Sizes) -> np.ndarray:
    """Put the piece back, among zeros."""
    return among_zeros(piece, key, shape)


@primitive(
    shape=lambda x, rows: Spec(rows.shape + x.shape[1:], x.dtype),
    vjp=lambda g, x, rows: add_rows(g, rows, sizes(x)[0]),
)
def take_rows(x: Data, rows: Index) -> np.ndarray:
    """Pick rows by number. A number of -1 stands for no row, and picks zeros."""
    if not len(x):
        return np.zeros(rows.shape + x.shape[1:], x.dtype)
    out = take(x, rows, 0)
    out[rows < 0] = 0
    return out


@primitive(
    shape=lambda values, rows, height: Spec((*height, *values.shape[1:]), values.dtype),
    vjp=lambda g, values, rows, height: take_rows(g, rows),
)
def add_rows(values: Data, rows: Index, height: Sizes) -> np.ndarray:
    """Add each value to its row, starting from zeros. What is added to row -1 is dropped."""
    return sum_rows(values, rows, height[0])


@primitive(shape=lambda shape, first: Spec(tuple(shape), INT64))
def numbered(shape: Sizes, first: int = 0) -> np.ndarray:
    """A constant in which each element holds its own number, in reading order."""
    return np.arange(first, first + math.prod(shape), dtype=INT64).reshape(shape)


@primitive(shape=lambda x, axis: Spec((), INT64))
def size(x: Data, axis: int) -> np.int64:
    """The size of one axis, as a tensor that a static program computes when it runs."""
    return np.int64(x.shape[axis])


def sizes(x: Tensor) -> list[Any]:
    """The sizes to compute with: ints where they are known, and otherwise 0-d tensors.

    In a static program, ``x.shape`` has only a -1 for a size that is learnt at the run.

    >>> with oa.static.program_guard(oa.static.Program()):
    ...     oa.static.data("x", [-1, 4]).sizes
    [Variable('size_0', shape=(), dtype=int64), 4]
    """
    if x.program is None:
        return list(x._array.shape)
    return [size(x, axis) if n == -1 else n for axis, n in enumerate(x.shape)]
