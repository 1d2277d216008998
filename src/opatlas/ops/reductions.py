"""Sums and means. The gradient of a sum is a copy, as the gradient of a copy is a sum."""

import math
from typing import Annotated, Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Data, DType, Flag, Kind, composite, primitive
from opatlas.declare.readers import read_axes
from opatlas.ops.casting import converted
from opatlas.ops.functions import read_floats
from opatlas.ops.primitives import copy_to, sizes
from opatlas.values import dtypes
from opatlas.values.shapes import Shape, Spec, same_spec
from opatlas.values.sums import accumulator, rounded_sum, sum_axes


def _read_reduced_axes(value: Any, name: str, before: list[Any]) -> Shape:
    [x] = before
    given = () if value is None else read_axes(value, x.ndim, name)
    return tuple(sorted(given) or range(x.ndim))  # as in Paddle, an empty list means every axis


ReducedAxes = Annotated[Any, Kind("ints", _read_reduced_axes)]


def reduced_shape(x: Spec, axes: Shape) -> Spec:
    return Spec(tuple(n for axis, n in enumerate(x.shape) if axis not in axes), x.dtype)


def restore_axes(x: Tensor, axes: Shape) -> Tensor:
    """Put an axis of size 1 where each summed axis was."""
    return x[tuple(None if axis in axes else slice(None) for axis in range(x.ndim + len(axes)))]


def _sum_vjp(g: Tensor, x: Tensor, axes: Shape) -> Tensor:
    return copy_to(restore_axes(g, axes) if g.ndim else g, sizes(x))


@primitive(shape=reduced_shape, vjp=_sum_vjp)
def _sum(x: Data, axes: Shape) -> np.ndarray:
    return rounded_sum(x, axes)


@composite
def sum(
    x: Data, axis: ReducedAxes = None, dtype: DType | None = None, keepdim: Flag = False
) -> Tensor:
    """Add up the elements along ``axis``, or all of them. Integers and bools add as int64.

    >>> oa.sum([[1, 2], [3, 4]], axis=0)
    Tensor([4, 6], dtype=int64)
    """
    if dtype is None:
        dtype = x.dtype if x.dtype in dtypes.INEXACT or x.dtype == np.uint64 else dtypes.INT64
    out = _sum(converted(x, dtype, "sum: x"), axis)
    return restore_axes(out, axis) if keepdim else out


def _mean_vjp(g: Tensor, x: Tensor, axes: Shape) -> Tensor:
    count = math.prod(size for axis, size in enumerate(sizes(x)) if axis in axes)
    share = converted(g, accumulator(g.dtype)) / count  # the count may be too large for float16
    return _sum_vjp(converted(share, g.dtype), x, axes)


@primitive(shape=reduced_shape, vjp=_mean_vjp)
def _mean(x: Data, axes: Shape) -> np.ndarray:
    count = math.prod(x.shape[axis] for axis in axes)
    return dtypes.cast(np.asarray(sum_axes(x, axes, accumulator(x.dtype)) / count), x.dtype)


def _read_averaged(value: Any, name: str, before: list[Any]) -> Tensor:
    if isinstance(value, Tensor) and value.dtype not in dtypes.INEXACT:
        raise TypeError(
            f"{name} must be floating-point, got {value.dtype}. Paddle would drop the fraction, "
            "and NumPy would keep it; use x.sum() // x.size, or x.astype('float32').mean()"
        )
    return read_floats(value, name, before)


Averaged = Annotated[Any, Kind("tensor", _read_averaged, "moved")]


@composite
def mean(x: Averaged, axis: ReducedAxes = None, keepdim: Flag = False) -> Tensor:
    """The average of the elements along ``axis``, or of all. A tensor of integers is refused.

    >>> oa.mean([[1, 2], [3, 4]], axis=1)
    Tensor([1.5, 3.5], dtype=float32)
    """
    out = _mean(x, axis)
    return restore_axes(out, axis) if keepdim else out


# Not Parts, since a tensor may be used more often than the limit on those.
Terms = Annotated[Any, Kind("parts", lambda terms, name, before: terms, "moved")]


@primitive(shape=lambda terms: same_spec(terms[0]), vjp=lambda g, terms: [g] * len(terms))
def add_n(terms: Terms) -> np.ndarray:
    """One sum of all the terms. A running total would round at every addition."""
    return rounded_sum(np.stack(terms), (0,))
