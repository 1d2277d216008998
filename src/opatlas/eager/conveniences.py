"""Paddle's everyday names for things that the operators and the signs already do."""

import math
from typing import Any

from opatlas import exported as ops
from opatlas.core import tensor
from opatlas.core.operator import identity
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.declare.decorators import raised_within
from opatlas.declare.habits import with_habits
from opatlas.ops import arithmetic, casting
from opatlas.values.arrays import read_flag
from opatlas.values.dtypes import read_dtype

to_tensor = with_habits(tensor.to_tensor)
to_tensor.__module__ = __name__  # which is where pickle looks for it


@with_habits
def cast(x: Any, dtype: Any) -> Tensor:
    """Another name for :meth:`Tensor.astype`.

    >>> oa.cast([1.5, -1.5], oa.int32)
    Tensor([ 1, -1], dtype=int32)
    """
    return casting.astype(as_tensor(x, "cast: x"), read_dtype(dtype, "cast: dtype"))


@with_habits
def clone(x: Any) -> Tensor:
    """A new tensor with the same values. Its gradient goes back to ``x``.

    >>> oa.clone([1, 2])
    Tensor([1, 2], dtype=int64)
    """
    return identity(as_tensor(x, "clone: x"))


@with_habits
def expand_as(x: Any, y: Any) -> Tensor:
    """:func:`expand` to the shape of ``y``.

    >>> oa.expand_as([7], [1, 2, 3])
    Tensor([7, 7, 7], dtype=int64)
    """
    x, y = as_tensor(x, "expand_as: x"), as_tensor(y, "expand_as: y")
    try:
        return ops.expand(x, y.sizes)
    except ValueError as error:
        raised_within("expand_as", error)
        raise


@with_habits
def matmul(x: Any, y: Any, transpose_x: bool = False, transpose_y: bool = False) -> Tensor:
    """``x @ y``. Either may have its last two axes swapped first.

    >>> oa.matmul([[1, 2]], [[3, 4]], transpose_y=True)
    Tensor([[11]], dtype=int64)
    """

    def read(value: Any, flag: Any, name: str) -> Tensor:
        operand = as_tensor(value, f"matmul: {name}")
        is_swapped = read_flag(flag, f"matmul: transpose_{name}") and operand.ndim > 1
        return operand.mT if is_swapped else operand

    return arithmetic.matmul(read(x, transpose_x, "x"), read(y, transpose_y, "y"))


@with_habits
def shape(x: Any) -> Tensor:
    """The sizes as a tensor. In a static program it holds those of the run.

    >>> oa.shape([[1, 2, 3]])
    Tensor([1, 3], dtype=int64)
    """
    sizes = as_tensor(x, "shape: x").sizes
    return ops.stack(sizes) if sizes else ops.zeros([0], "int64")


@with_habits
def numel(x: Any) -> Tensor:
    """How many elements there are, as a 0-d tensor.

    >>> oa.numel([[1, 2, 3]])
    Tensor(3, dtype=int64)
    """
    return math.prod(as_tensor(x, "numel: x").sizes, start=to_tensor(1))


def _reversed_axes(self: Tensor) -> Tensor:
    """The tensor with the order of all its axes reversed."""
    return ops.transpose(self, range(self.ndim)[::-1])


def _matrices_transposed(self: Tensor) -> Tensor:
    """The tensor with its last two axes swapped."""
    if self.ndim < 2:
        raise ValueError(f"mT: the tensor must have two axes or more, got shape {self.shape}")
    return ops.transpose(self, [*range(self.ndim - 2), -1, -2])


def dim(self: Tensor) -> int:
    """Another name for ``ndim``."""
    return self.ndim


MEMBERS: dict[str, Any] = {
    **{method.__name__: method for method in (cast, clone, expand_as, matmul, numel, dim)},
    "__pos__": clone,
    "T": property(_reversed_axes),
    "mT": property(_matrices_transposed),
}
