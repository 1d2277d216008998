"""transpose: axis k of the result is axis perm[k] of x."""

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Axes, Data, operator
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


def swap_axes(x: Tensor, a: int, b: int) -> Tensor:
    perm = list(range(x.ndim))
    perm[a], perm[b] = perm[b], perm[a]
    return x if a == b else transpose(x, perm)
