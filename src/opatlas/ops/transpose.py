"""transpose: axis k of the result is axis perm[k] of x."""

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Axes, Data, composite, operator
from opatlas.values.shapes import Shape, Spec


def _shape(x: Spec, perm: Shape) -> Spec:
    if len(perm) != len(x.shape):
        raise ValueError(f"transpose: perm must list every axis of {x.shape}, got {list(perm)}")
    return Spec(tuple(x.shape[axis] for axis in perm), x.dtype)


def _vjp(g: Tensor, x: Tensor, perm: Shape) -> Tensor:
    return transpose(g, [perm.index(axis) for axis in range(len(perm))])  # each axis goes back


@operator(shape=_shape, vjp=_vjp)
def transpose(x: Data, perm: Axes) -> np.ndarray:
    """Reorder the axes: axis k of the result is axis ``perm[k]`` of ``x``.

    >>> oa.transpose([[1, 2, 3], [4, 5, 6]], [1, 0]).tolist()
    [[1, 4], [2, 5], [3, 6]]
    """
    return np.transpose(x, perm)


@composite
def moveaxis(x: Data, source: Axes, destination: Axes) -> Tensor:
    """Move each axis of ``source`` to its place in ``destination``. The others keep their order.

    >>> oa.moveaxis(oa.ones([2, 3, 4]), 0, -1).shape
    (3, 4, 2)
    """
    if len(source) != len(destination):
        rule = f"must have one entry for each of source, {list(source)}"
        raise ValueError(f"moveaxis: destination {rule}, got {list(destination)}")
    perm = [axis for axis in range(x.ndim) if axis not in source]
    for place, axis in sorted(zip(destination, source)):
        perm.insert(place, axis)
    return transpose(x, perm)
