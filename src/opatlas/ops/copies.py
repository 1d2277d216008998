"""Copying a block, and summing its copies. Each is the other's gradient.

Tiling and broadcasting are both `copy_to`, so both come back through `sum_to`.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.int_array import IntArray
from opatlas.core.operator import Operator
from opatlas.core.samples import sample
from opatlas.core.shapes import Shape, Spec, pad_left
from opatlas.core.summation import BLOCK_BYTES, accumulator, sum_axes
from opatlas.core.tensor import Tensor

Sizes = Sequence[int | Tensor]
_BLOCKS = [((), (3,)), ((2, 3), (4, 3)), ((1, 2), (2, 3, 4)), ((2,), (0,)), ((0, 2), (0, 4))]


@lru_cache(maxsize=256)
def _split_axes(block: Shape, whole: Shape) -> tuple[Shape, Shape, tuple[int, ...]]:
    """View each axis of `whole` as (which copy, where in the block).

    Gives the shapes of the whole and of the block in that view, and the axes that count copies.
    """
    axes = []
    for size, total in zip(pad_left(block, len(whole)), whole):
        axes += [(total // size, 1)] * (total != size) + [(size, size)] * (size != 1)
    copy_axes = tuple(axis for axis, (_, size) in enumerate(axes) if size == 1)
    return tuple(total for total, _ in axes), tuple(size for _, size in axes), copy_axes


def fill_with_copies(x: np.ndarray, shape: Shape) -> np.ndarray:
    out = np.empty(shape, x.dtype)
    if out.size:
        whole, block, _ = _split_axes(x.shape, out.shape)
        _spread(x.reshape(block), out.reshape(whole))
    return out


def _spread(x: np.ndarray, out: np.ndarray) -> None:
    """`out[...] = x`. NumPy pays for each row, so short rows take a way round through the cache."""
    if out.size < 4096 or out.shape[-1] * out.itemsize >= 128:
        out[...] = x
    elif out.nbytes > BLOCK_BYTES and len(out) > 1:
        half = (len(out) + 1) // 2
        _spread(x[:half], out[:half])
        if len(x) == 1:
            out[half:] = out[: len(out) - half]
        else:
            _spread(x[half:], out[half:])
    elif len(out) == 1:
        _spread(x[0], out[0])
    elif out[0].size <= 8:
        x = np.broadcast_to(x, out.shape)
        for column in np.ndindex(out.shape[1:]):
            out[:, *column] = x[:, *column]
    else:
        for axis in reversed(range(x.ndim)):
            x = x if x.shape[axis] > 1 else x.repeat(out.shape[axis], axis)
        out[...] = x


def _sum_copies(g: np.ndarray, shape: Shape) -> np.ndarray:
    if not g.size:
        return np.zeros(shape, g.dtype)
    whole, _, copy_axes = _split_axes(tuple(shape), g.shape)
    total = sum_axes(g.reshape(whole), copy_axes, accumulator(g.dtype))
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
