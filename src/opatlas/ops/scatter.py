"""scatter replaces rows of x by updates, and scatter_nd_add adds updates to what is there."""

import math

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Data, Flag, Index, Updates, operator
from opatlas.ops.combining import combine, last_writes
from opatlas.ops.full import full, zeros_like
from opatlas.ops.gather import addressed, addresses, as_rows, gather_nd, ids_shape
from opatlas.ops.primitives import sizes, take_rows
from opatlas.ops.reshape import expand
from opatlas.values.places import positions
from opatlas.values.shapes import Spec, clash
from opatlas.values.sums import sum_rows


def _shape(x: Spec, index: Spec, updates: Spec, overwrite: bool) -> Spec:
    if not x.shape:
        raise ValueError("scatter: x must have an axis of rows, got shape ()")
    if clash(updates.shape, shape := ids_shape(index, "scatter: index") + x.shape[1:]):
        rule = f"must have one row of x for each index, so shape {shape}"
        raise ValueError(f"scatter: updates {rule}, got {updates.shape}")
    return Spec(x.shape, x.dtype)


def _x_vjp(g: Tensor, x: Tensor, index: Tensor, updates: Tensor, overwrite: bool) -> Tensor:
    """A row that was replaced gets zero."""
    return scatter(g, index, expand(full([], 0, g.dtype), sizes(updates)))


def _updates_vjp(g: Tensor, x: Tensor, index: Tensor, updates: Tensor, overwrite: bool) -> Tensor:
    if 0 in updates.shape:  # x may have too many rows to number
        return zeros_like(updates)
    rows = as_rows(index, sizes(x)[0])
    share = last_writes(g, rows) if overwrite else take_rows(g, rows)
    return share if index.ndim else share[0]


@operator(shape=_shape, vjp={"x": _x_vjp, "updates": _updates_vjp})
def scatter(x: Data, index: Index, updates: Updates, overwrite: Flag = True) -> np.ndarray:
    """A copy of ``x`` in which row ``index[i]`` is replaced by ``updates[i]``.

    Of several updates to one row the last wins, and the others get a gradient of zero. With
    ``overwrite=False`` the row becomes their sum; its old value is still lost. ``index`` follows
    the rules of :func:`gather`.

    >>> oa.scatter([1, 2, 3], [1, 1], [10, 20], overwrite=False).tolist()
    [1, 30, 3]
    """
    rows = positions(index.ravel(), len(x), "scatter: index")
    if not x.size:  # it may have more rows than could be marked
        return x
    updates = updates.reshape(len(rows), *x.shape[1:])
    if overwrite:
        out = x.copy()
        out[rows] = updates  # NumPy writes in order, so the last of several stays
        return out
    out, untouched = sum_rows(updates, rows, len(x)), np.ones(len(x), bool)
    untouched[rows] = False
    kept = np.flatnonzero(untouched)
    out[kept] = x[kept]
    return out


def _added_shape(x: Spec, index: Spec, updates: Spec) -> Spec:
    if clash(updates.shape, shape := addressed(x, index, "scatter_nd_add").shape):
        rule = f"must have the shape of what index addresses, {shape}"
        raise ValueError(f"scatter_nd_add: updates {rule}, got {updates.shape}")
    return Spec(x.shape, x.dtype)


@operator(
    shape=_added_shape,
    vjp={"x": lambda g, x, index, _: g, "updates": lambda g, x, index, _: gather_nd(g, index)},
    equation="out = x, and then out[*index[i]] += updates[i]",
)
def scatter_nd_add(x: Data, index: Index, updates: Updates) -> np.ndarray:
    """A copy of ``x`` with all ``updates`` added where :func:`gather_nd` would read.

    >>> oa.scatter_nd_add([[1, 2], [3, 4]], [[1, 0], [1, 0]], [10, 20]).tolist()
    [[1, 2], [33, 4]]
    """
    key = addresses(index, x.shape, "scatter_nd_add")
    if not updates.size:
        return x
    rows = np.zeros(index.shape[:-1], np.int64)
    for places, size in zip(key, x.shape):
        rows = rows * size + places
    table, updates = x.reshape(math.prod(x.shape[: len(key)]), -1), updates.reshape(rows.size, -1)
    return combine(table, rows.ravel(), updates, "add", True).numpy().reshape(x.shape)
