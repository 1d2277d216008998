"""Copying a block, and summing its copies. Each is the other's gradient.

Tiling and broadcasting are both `copy_to`, so both come back through `sum_to`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.int_array import IntArray
from opatlas.core.operator import Operator
from opatlas.core.samples import sample
from opatlas.core.shapes import Shape, Spec, pad_left
from opatlas.core.summation import accumulator, sum_axes
from opatlas.core.tensor import Tensor

Sizes = Sequence[int | Tensor]
_BLOCKS = [((), (3,)), ((2, 3), (4, 3)), ((1, 2), (2, 3, 4)), ((2,), (0,)), ((0, 2), (0, 4))]


def _split_axes(block: Shape, whole: Shape) -> tuple[list[int], tuple[int, ...]]:
    """View each axis of `whole` as (which copy, where in the block). Also gives the copy axes."""
    shape: list[int] = []
    copy_axes = []
    for size, total in zip(pad_left(block, len(whole)), whole):
        if total != size:
            copy_axes.append(len(shape))
            shape.append(total // size)
        if size != 1:
            shape.append(size)
    return shape, tuple(copy_axes)


def fill_with_copies(x: np.ndarray, shape: Shape) -> np.ndarray:
    out = np.empty(shape, x.dtype)
    if out.size:
        split, copy_axes = _split_axes(x.shape, shape)
        block = [1 if axis in copy_axes else size for axis, size in enumerate(split)]
        out.reshape(split)[...] = x.reshape(block)
    return out


def _sum_copies(g: np.ndarray, shape: Shape) -> np.ndarray:
    if not g.size:
        return np.zeros(shape, g.dtype)
    split, copy_axes = _split_axes(shape, g.shape)
    total = sum_axes(g.reshape(split), copy_axes, accumulator(g.dtype))
    return dtypes.cast(total, g.dtype).reshape(shape)


COPY_TO = Operator(
    "copy_to",
    forward=fill_with_copies,
    infer=lambda x, shape: Spec(tuple(shape), x.dtype),
    gradient=lambda g, out, x, shape: [sum_like(g, x)],
    cases=lambda dtype: [(sample(block, dtype), whole) for block, whole in _BLOCKS],
)

SUM_TO = Operator(
    "sum_to",
    forward=_sum_copies,
    infer=lambda x, shape: Spec(tuple(shape), x.dtype),
    gradient=lambda g, out, x, shape: [copy_to(g, sizes(x))],
    cases=lambda dtype: [(sample(whole, dtype), block) for block, whole in _BLOCKS],
)

SIZE = Operator(
    "size",
    forward=lambda x, axis: np.int64(x.shape[axis]),
    infer=lambda x, axis: Spec((), dtypes.INT64),
    cases=lambda dtype: [(sample((2, 3), dtype), 1)],
)


@COPY_TO.entry
def copy_to(x: Tensor, shape: Sizes) -> Tensor:
    """Fill `shape`, whose sizes are multiples of x's, with copies of x."""
    return COPY_TO(x, IntArray(shape))


@SUM_TO.entry
def sum_to(x: Tensor, shape: Sizes) -> Tensor:
    """Cut x into blocks of `shape`, and add them up."""
    return SUM_TO(x, IntArray(shape))


@SIZE.entry
def size(x: Tensor, axis: int) -> Tensor:
    """The size of one axis, as a tensor that a static program computes when it runs."""
    return SIZE(x, axis)


def sizes(x: Tensor) -> list[Any]:
    """x's shape for use in a gradient rule: ints where they are known, otherwise tensors."""
    return [size(x, axis) if n == -1 else n for axis, n in enumerate(x.shape)]


def sum_like(g: Tensor, x: Tensor) -> Tensor:
    """The gradient of x, given the gradient g of any number of copies of it."""
    if g.shape == x.shape and -1 not in x.shape:
        return g
    return sum_to(g, sizes(x))
