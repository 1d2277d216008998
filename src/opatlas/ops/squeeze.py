"""squeeze, unsqueeze and flatten: reshapes that are told which axes change, and not the sizes."""

import math
from typing import Annotated, Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Data, Kind, composite, operator
from opatlas.declare.readers import read_axis, read_ints
from opatlas.ops.reshape import reshape
from opatlas.values.shapes import UNKNOWN, Shape, Spec


def _read_axis(value: Any, name: str, before: list[Any]) -> int:
    return read_axis(value, max(before[0].ndim, 1), name)  # as in Paddle, 0-d counts as one axis


def _read_old_axes(value: Any, name: str, before: list[Any]) -> Shape:
    return tuple(_read_axis(axis, name, before) for axis in read_ints(value, name))


def _read_new_axes(value: Any, name: str, before: list[Any]) -> Shape:
    axes = enumerate(read_ints(value, name), before[0].ndim + 1)
    return tuple(read_axis(axis, rank, name) for rank, axis in axes)


OldAxis = Annotated[Any, Kind("int", _read_axis, is_axis=True)]
OldAxes = Annotated[Any, Kind("ints", _read_old_axes, is_axis=True)]
NewAxes = Annotated[Any, Kind("ints", _read_new_axes, is_axis=True)]


def _squeezed(x: Spec | np.ndarray, axes: Shape | None) -> Spec:
    ones = [k for k, n in enumerate(x.shape) if n == 1 or (axes and n is UNKNOWN)]
    gone = set(ones) & set(axes or ones)
    return Spec(tuple(n for k, n in enumerate(x.shape) if k not in gone), x.dtype)


@operator(shape=_squeezed, vjp=lambda g, x, axis: reshape(g, x.sizes))
def squeeze(x: Data, axis: OldAxes | None = None) -> np.ndarray:
    """Drop the axes of size 1: all of them, or those among ``axis``. One of another size stays.

    In a static program an unknown size goes only if it is named, and must then be 1 at the run.

    >>> oa.squeeze([[[1], [2]]]).shape, oa.squeeze([[[1], [2]]], [0, 1]).shape
    ((2,), (2, 1))
    """
    return x.reshape(_squeezed(x, axis).shape)


@composite
def unsqueeze(x: Data, axis: NewAxes) -> Tensor:
    """Put in an axis of size 1, as the result's ``axis``. A list is put in one after another.

    >>> oa.unsqueeze([1, 2, 3], -1).shape, oa.unsqueeze([1, 2, 3], [0, 0]).shape
    ((3, 1), (1, 1, 3))
    """
    sizes = x.sizes
    for place in axis:
        sizes.insert(place, 1)
    return reshape(x, sizes)


@composite
def flatten(x: Data, start_axis: OldAxis = 0, stop_axis: OldAxis = -1) -> Tensor:
    """Merge the axes from ``start_axis`` to ``stop_axis``, both included, into one.

    >>> oa.flatten(oa.ones([2, 3, 4]), 1).shape
    (2, 12)
    """
    if start_axis > stop_axis:
        rule = f"must not come after stop_axis, {stop_axis}"
        raise ValueError(f"flatten: start_axis {rule}, got {start_axis}")
    sizes, merged = x.sizes, slice(start_axis, stop_axis + 1)
    sizes[merged] = [math.prod(sizes[merged])]
    return reshape(x, sizes)
