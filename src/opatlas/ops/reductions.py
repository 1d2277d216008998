"""Sums and means. The gradient of a sum is a copy, as the gradient of a copy is a sum."""

import math
from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.operator import Case, Operator
from opatlas.core.samples import sample
from opatlas.core.shapes import Shape, Spec
from opatlas.core.summation import accumulator, sum_axes
from opatlas.core.tensor import Tensor, as_tensor, read_flag
from opatlas.ops.arguments import read_axes
from opatlas.ops.arithmetic import as_float
from opatlas.ops.casting import converted, same_spec
from opatlas.ops.copies import copy_to, sizes


def _infer(x: Spec, axes: Shape) -> Spec:
    return Spec(tuple(n for axis, n in enumerate(x.shape) if axis not in axes), x.dtype)


def _sum(x: np.ndarray, axes: Shape) -> np.ndarray:
    return dtypes.cast(sum_axes(x, axes, accumulator(x.dtype)), x.dtype)


def _mean(x: np.ndarray, axes: Shape) -> np.ndarray:
    count = math.prod(x.shape[axis] for axis in axes)
    return dtypes.cast(np.asarray(sum_axes(x, axes, accumulator(x.dtype)) / count), x.dtype)


def _restore_axes(x: Tensor, axes: Shape) -> Tensor:
    """Put an axis of size 1 where each summed axis was."""
    return x[tuple(None if axis in axes else slice(None) for axis in range(x.ndim + len(axes)))]


def _spread(g: Tensor, x: Tensor, axes: Shape) -> Tensor:
    return copy_to(_restore_axes(g, axes) if g.ndim else g, sizes(x))


def _mean_gradient(g: Tensor, out: Tensor, x: Tensor, axes: Shape) -> list[Tensor]:
    count = math.prod(size for axis, size in enumerate(sizes(x)) if axis in axes)
    share = converted(g, accumulator(g.dtype)) / count  # the count may be too large for float16
    return [_spread(converted(share, g.dtype), x, axes)]


def _cases(dtype: np.dtype) -> list[Case]:
    axes = [((), None), ((2, 3), None), ((2, 3), (0,)), ((2, 3, 4), (-1, 0)), ((0, 2), (1,))]
    return [(sample(shape, dtype), axis) for shape, axis in axes]


_REJECTED = [(IndexError, (np.ones(2), 1)), (ValueError, (np.ones(2), (0, -1)))]
SUM = Operator(
    "sum", _sum, _infer, lambda g, out, x, axes: [_spread(g, x, axes)], _cases, _REJECTED
)
MEAN = Operator("mean", _mean, _infer, _mean_gradient, _cases, _REJECTED)
ADD_N = Operator(
    "add_n",
    forward=lambda *terms: _sum(np.stack(terms), (0,)),
    infer=same_spec,
    gradient=lambda g, out, *terms: [g] * len(terms),
    cases=lambda dtype: [tuple(sample((2, 3), dtype, seed) for seed in range(3))],
)
ADD_N.entry(ADD_N)


def _reduce(operator: Operator, x: Tensor, axis: Any, keepdim: Any) -> Tensor:
    given = () if axis is None else read_axes(axis, x.ndim, f"{operator.name}: axis")
    axes = tuple(sorted(given) or range(x.ndim))  # as in Paddle, an empty list means every axis
    out = operator(x, axes)
    return _restore_axes(out, axes) if read_flag(keepdim, f"{operator.name}: keepdim") else out


@SUM.entry
def sum(x: Any, axis: Any = None, dtype: Any = None, keepdim: bool = False) -> Tensor:
    """Add up the elements along ``axis``, or all of them. Integers and bools add in 64 bits.

    >>> oa.sum([[1, 2], [3, 4]], axis=0)
    Tensor([4, 6], dtype=int64)
    """
    x = as_tensor(x, "sum: x")
    default = x.dtype if x.dtype in dtypes.INEXACT else dtypes.widest(x.dtype)
    x = converted(x, dtypes.read_dtype(dtype, "sum: dtype", default), "sum: x")
    return _reduce(SUM, x, axis, keepdim)


@MEAN.entry
def mean(x: Any, axis: Any = None, keepdim: bool = False) -> Tensor:
    """The average of the elements along ``axis``, or of all of them.

    >>> oa.mean([[1, 2], [3, 4]], axis=1)
    Tensor([1.5, 3.5], dtype=float32)
    """
    x = as_tensor(x, "mean: x")
    return _reduce(MEAN, converted(x, as_float(x.dtype), "mean: x"), axis, keepdim)
