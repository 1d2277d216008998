"""Triangles and diagonals. Diagonal k is where column - row = k, so k > 0 is above the main one."""

from functools import partial
from typing import Any

import numpy as np

from opatlas.declare import Axis, Data, Int, Number, operator
from opatlas.ops.origins import send_back
from opatlas.values.dtypes import exact_scalar
from opatlas.values.shapes import UNKNOWN, Spec


def _triangle_shape(name: str, x: Spec, diagonal: int) -> Spec:
    if len(x.shape) < 2:
        raise ValueError(f"{name}: x must have at least 2 axes, got shape {x.shape}")
    return Spec(x.shape, x.dtype)


def _within(x: np.ndarray, diagonal: int) -> int:
    """A diagonal beyond a corner acts as the one just past it, and NumPy takes no larger."""
    return np.clip(diagonal, -x.shape[-2], x.shape[-1])


@operator(
    shape=partial(_triangle_shape, "tril"),
    vjp=lambda g, x, diagonal: tril(g, diagonal),
    equation="out[i, j] = x[i, j] if j - i <= diagonal else 0",
)
def tril(x: Data, diagonal: Int = 0) -> np.ndarray:
    """Keep what is on or below ``diagonal`` in the last two axes, and put zeros above it.

    Diagonal 0 starts at the top left corner, 1 is the next above, and -1 the next below.

    >>> oa.tril([[1, 2], [3, 4]]).tolist()
    [[1, 0], [3, 4]]
    """
    return np.tril(x, _within(x, diagonal)) if x.size else x


@operator(
    shape=partial(_triangle_shape, "triu"),
    vjp=lambda g, x, diagonal: triu(g, diagonal),
    equation="out[i, j] = x[i, j] if j - i >= diagonal else 0",
)
def triu(x: Data, diagonal: Int = 0) -> np.ndarray:
    """Keep what is on or above ``diagonal``, counted as in :func:`tril`, and put zeros below it.

    >>> oa.triu([[1, 2], [3, 4]], diagonal=1).tolist()
    [[0, 2], [0, 0]]
    """
    return np.triu(x, _within(x, diagonal)) if x.size else x


def _diagonal_shape(x: Spec, k: int, axis1: int, axis2: int) -> Spec:
    if axis1 == axis2:
        raise ValueError(f"diagonal: axis1 and axis2 must be two axes, got axis {axis1} twice")
    rows, columns = x.shape[axis1] + min(k, 0), x.shape[axis2] - max(k, 0)
    length = UNKNOWN if rows + columns is UNKNOWN else max(min(rows, columns), 0)
    return Spec((*(n for i, n in enumerate(x.shape) if i not in (axis1, axis2)), length), x.dtype)


@operator(shape=_diagonal_shape, vjp=lambda g, x, *at: send_back(g, x, lambda x: diagonal(x, *at)))
def diagonal(x: Data, offset: Int = 0, axis1: Axis = 0, axis2: Axis = 1) -> np.ndarray:
    """Read diagonal ``offset`` of each matrix on two axes. Both go, and the diagonal comes last.

    >>> oa.diagonal([[1, 2, 3], [4, 5, 6]], offset=1).tolist()
    [2, 6]
    """
    matrices = np.moveaxis(x, (axis1, axis2), (-2, -1))
    return matrices[..., max(-offset, 0) :, max(offset, 0) :].diagonal(0, -2, -1)


def _diag_shape(x: Spec, k: int, padding: Any) -> Spec:
    if len(x.shape) > 2:
        raise ValueError(f"diag: x must have 1 or 2 axes, got shape {x.shape}")
    if len(x.shape) < 2:
        return Spec(((*x.shape, 1)[0] + abs(k),) * 2, x.dtype)
    return _diagonal_shape(x, k, 0, 1)


@operator(shape=_diag_shape, vjp=lambda g, x, k, padding: send_back(g, x, lambda x: diag(x, k)))
def diag(x: Data, offset: Int = 0, padding_value: Number = 0) -> np.ndarray:
    """Lay a vector on diagonal ``offset`` of a square of ``padding_value``, or read a matrix's.

    >>> oa.diag([1, 2], offset=1).tolist(), oa.diag([[1, 2], [3, 4]]).tolist()
    ([[0, 1, 0], [0, 0, 2], [0, 0, 0]], [1, 4])
    """
    top, left = max(-offset, 0), max(offset, 0)
    if x.ndim == 2:
        return x[top:, left:].diagonal()
    padding = exact_scalar(padding_value, x.dtype, "diag: padding_value")
    out, steps = np.full((x.size + abs(offset),) * 2, padding), np.arange(x.size)
    out[top + steps, left + steps] = x
    return out
