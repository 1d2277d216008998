"""max and its kin. The gradient goes to the winner, and those that tie share it, as in Paddle."""

from typing import Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Axis, Data, DType, Flag, Template, composite, operator, primitive
from opatlas.ops.arithmetic import read_operands
from opatlas.ops.casting import converted
from opatlas.ops.primitives import sum_like
from opatlas.ops.reductions import ReducedAxes, reduced_shape, restore_axes
from opatlas.ops.where import Operand, where
from opatlas.values.dtypes import INT64
from opatlas.values.shapes import Shape, Spec, broadcast
from opatlas.values.sums import accumulator


def _require_order(x: Spec, name: str) -> None:
    if x.dtype.kind == "c":
        raise TypeError(
            f"{name}: x must be real, since complex numbers have no order, got {x.dtype}"
        )


def _shape(x: Spec, axes: Shape, name: str) -> Spec:
    _require_order(x, name)
    if any(x.shape[axis] == 0 for axis in axes):
        rule = "must have an element along each axis that is reduced"
        raise ValueError(f"{name}: x {rule}, got shape {x.shape}")
    return reduced_shape(x, axes)


def _to_the_winners(g: Tensor, x: Tensor, axes: Shape, name: str, out: Tensor) -> Tensor:
    has_won: Any = x == restore_axes(out, axes)
    wide = accumulator(g.dtype)  # the count may be too large for float16
    winners = converted(has_won, wide).sum(axes, keepdim=True)
    share = converted(restore_axes(g, axes), wide) / where(winners == 0, 1, winners)
    return where(has_won, converted(share, g.dtype), 0)


@primitive(shape=_shape, vjp=_to_the_winners)
def _max(x: Data, axes: Shape, name: str) -> np.ndarray:
    return np.asarray(x.max(axes))


@primitive(shape=_shape, vjp=_to_the_winners)
def _min(x: Data, axes: Shape, name: str) -> np.ndarray:
    return np.asarray(x.min(axes))


@composite
def max(x: Data, axis: ReducedAxes = None, keepdim: Flag = False) -> Tensor:
    """The largest element along ``axis``, or of all. Those that tie share the gradient evenly.

    >>> oa.max([[1, 5], [7, 2]], axis=1)
    Tensor([5, 7], dtype=int64)
    """
    out = _max(x, axis, "max")
    return restore_axes(out, axis) if keepdim else out


@composite
def min(x: Data, axis: ReducedAxes = None, keepdim: Flag = False) -> Tensor:
    """The smallest element along ``axis``, or of all. Those that tie share the gradient evenly.

    >>> oa.min([[1, 5], [7, 2]], axis=1)
    Tensor([1, 2], dtype=int64)
    """
    out = _min(x, axis, "min")
    return restore_axes(out, axis) if keepdim else out


@primitive(shape=lambda x, axis: Spec(_shape(x, (axis,), "argmax").shape, INT64))
def _argmax(x: Data, axis: int) -> np.ndarray:
    return np.asarray(x.argmax(axis), INT64)


@composite
def argmax(
    x: Template, axis: Axis | None = None, keepdim: Flag = False, dtype: DType = "int64"
) -> Tensor:
    """The position of the first largest element along ``axis``, or else in reading order.

    >>> oa.argmax([[1, 5, 5], [7, 2, 3]], axis=1)
    Tensor([1, 0], dtype=int64)
    """
    if dtype not in (np.int32, np.int64):
        raise TypeError(f"argmax: dtype must be int32 or int64, got {dtype}")
    if axis is None:
        out, axes = _argmax(x.flatten(), 0), tuple(range(x.ndim))
    else:
        out, axes = _argmax(x, axis), (axis,)
    return converted(restore_axes(out, axes) if keepdim else out, dtype)


def _pair_shape(x: Spec, y: Spec) -> Spec:
    _require_order(x, "maximum")
    return Spec(broadcast(x.shape, y.shape, "maximum: x and y"), x.dtype)


def _share(g: Tensor, mine: Tensor, other: Tensor) -> Tensor:
    on_a_tie = where(mine == other, g / 2, 0)
    return sum_like(where(mine > other, g, on_a_tie), mine)


@primitive(shape=_pair_shape, vjp={"x": _share, "y": lambda g, x, y: _share(g, y, x)})
def _maximum(x: Data, y: Data) -> np.ndarray:
    return np.maximum(x, y)


@composite
def maximum(x: Operand, y: Operand) -> Tensor:
    """The larger of each pair. Both are broadcast, and on a tie each gets half of the gradient.

    >>> oa.maximum([-1, 2, -3], 0)
    Tensor([0, 2, 0], dtype=int64)
    """
    return _maximum(*read_operands("maximum", x, y, np.dtype))


def _size_shape(x: Spec) -> Spec:
    return Spec(x.shape, np.finfo(x.dtype).dtype if x.dtype.kind == "c" else x.dtype)


def _abs_vjp(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    if x.dtype.kind == "c":
        return x * (g / where(out > 0, out, 1))
    return where(x > 0, g, where(x < 0, -g, 0))


@operator(shape=_size_shape, vjp=_abs_vjp)
def abs(x: Data) -> np.ndarray:
    """The size of each element, without its sign. At 0 the gradient is 0.

    >>> oa.abs([-1, 2])
    Tensor([1, 2], dtype=int64)
    """
    return np.abs(x)
