"""gather and gather_nd: an index picks whole slices of x. Gradients of a slice picked twice add."""

from functools import partial
from typing import Annotated, Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Axis, Data, Index, Kind, Sizes, operator, primitive
from opatlas.declare.readers import read_axis
from opatlas.ops.origins import send_back
from opatlas.ops.primitives import add_rows, sizes
from opatlas.ops.transpose import moveaxis
from opatlas.values.dtypes import INT64
from opatlas.values.places import on_axis, positions, take
from opatlas.values.shapes import UNKNOWN, Shape, Spec, clash, with_size

_PICKS = "along the axis: out[i] = x[index[i]]"


def count_ids(ids: Spec, name: str) -> int:
    """How many ids there are. They stand in a line or in a column."""
    if len(ids.shape) != 1 and clash(ids.shape[1:], (1,)):
        raise ValueError(f"{name} must have shape (N,) or (N, 1), got {ids.shape}")
    return ids.shape[0]


def ids_shape(index: Spec, name: str) -> Shape:
    """What an index puts in the place of its axis: nothing if it is 0-d, or else its length."""
    return (count_ids(index, name),) if index.shape else ()


@primitive(shape=lambda index, size: Spec(index.shape[:1] or (1,), INT64))
def as_rows(index: Index, size: Sizes) -> np.ndarray:
    """A valid index as one line of int64, with none counted from the end."""
    return positions(index.ravel(), size[0], "index")


def add_along(g: Tensor, rows: Tensor, axis: int, size: Any) -> Tensor:
    """add_rows, along any axis."""
    out = add_rows(moveaxis(g, axis, 0) if axis else g, rows, size)
    return moveaxis(out, 0, axis) if axis else out


def _read_axis_or_first(value: Any, name: str, before: list[Any]) -> int:
    return read_axis(0 if value is None else value, before[0].ndim, name)


AxisOrFirst = Annotated[Any, Kind("int", _read_axis_or_first)]


def _shape(name: str, x: Spec, index: Spec, axis: int) -> Spec:
    return Spec(with_size(x.shape, axis, *ids_shape(index, f"{name}: index")), x.dtype)


def _gather(name: str, x: np.ndarray, index: np.ndarray, axis: int) -> np.ndarray:
    index = index.ravel() if index.ndim else index
    return take(x, positions(index, x.shape[axis], f"{name}: index"), axis)


def _vjp(g: Tensor, x: Tensor, index: Tensor, axis: int) -> Tensor:
    size, g = sizes(x)[axis], g if index.ndim else g[on_axis(axis, None)]
    return add_along(g, as_rows(index, size), axis, size)


@operator(shape=partial(_shape, "gather"), vjp=_vjp, equation=_PICKS)
def gather(x: Data, index: Index, axis: AxisOrFirst = None) -> np.ndarray:
    """Pick whole slices of ``x`` along ``axis``, the first by default: ``out[i] = x[index[i]]``.

    ``index`` has shape (N,) or (N, 1), or is 0-d, which drops the axis. An entry may come more
    than once, and a negative one counts from the end. One out of range is an IndexError.

    >>> oa.gather([[1, 2], [3, 4], [5, 6]], [2, 0, 2]).tolist()
    [[5, 6], [1, 2], [5, 6]]
    """
    return _gather("gather", x, index, axis)


@operator(shape=partial(_shape, "index_select"), vjp=_vjp, equation=_PICKS)
def index_select(x: Data, index: Index, axis: Axis = 0) -> np.ndarray:
    """Another name for :func:`gather`.

    >>> oa.index_select([[1, 2], [3, 4]], [1, 1], axis=1).tolist()
    [[2, 2], [4, 4]]
    """
    return _gather("index_select", x, index, axis)


def addressed(x: Spec, index: Spec, name: str = "gather_nd") -> Spec:
    if not index.shape or index.shape[-1] is UNKNOWN or index.shape[-1] > len(x.shape):
        rule = f"must have a last axis of known size, at most the rank of x, {len(x.shape)}"
        raise ValueError(f"{name}: index {rule}, got shape {index.shape}")
    return Spec((*index.shape[:-1], *x.shape[index.shape[-1] :]), x.dtype)


def addresses(index: np.ndarray, shape: Shape, name: str) -> tuple[np.ndarray, ...]:
    axes = enumerate(shape[: index.shape[-1]])
    return tuple(positions(index[..., k], n, f"{name}: index, for axis {k},") for k, n in axes)


@operator(
    shape=addressed,
    vjp=lambda g, x, index: send_back(g, x, lambda x: gather_nd(x, index)),
    equation="each row of index is an address: out[i] = x[*index[i]]",
)
def gather_nd(x: Data, index: Index) -> np.ndarray:
    """Look up addresses. Each lies along the last axis of ``index``, and indexes x's first axes.

    A short address picks a whole slice. The entries follow the rules of :func:`gather`.

    >>> oa.gather_nd([[1, 2], [3, 4]], [[1, 0], [0, 1]]).tolist()
    [3, 2]
    """
    key = addresses(index, x.shape, "gather_nd")
    return np.broadcast_to(x[key], index.shape[:-1] + x.shape[len(key) :])
