"""scatter replaces rows of x by updates, and scatter_nd_add adds updates to what is there."""

import math

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Data, Flag, Index, Template, Updates, composite, primitive
from opatlas.ops.combining import combine
from opatlas.ops.gather import addressed, addresses, ids_shape
from opatlas.ops.reshape import reshape
from opatlas.values.dtypes import INT64
from opatlas.values.places import positions
from opatlas.values.shapes import Spec, clash


def _rows_shape(x: Spec, index: Spec, updates: Spec) -> Spec:
    if not x.shape:
        raise ValueError("scatter: x must have an axis of rows, got shape ()")
    shape = ids_shape(index, "scatter: index") + x.shape[1:]
    if clash(updates.shape, shape):
        rule = f"must have one row of x for each index, so shape {shape}"
        raise ValueError(f"scatter: updates {rule}, got {updates.shape}")
    return Spec(index.shape[:1] or (1,), INT64)


@primitive(shape=_rows_shape)
def rows_of(x: Template, index: Index, updates: Template) -> np.ndarray:
    return positions(index.ravel(), len(x), "scatter: index")


@composite
def scatter(x: Data, index: Index, updates: Updates, overwrite: Flag = True) -> Tensor:
    """A copy of ``x`` in which row ``index[i]`` is replaced by ``updates[i]``.

    Of several updates to one row the last wins, and the others get a gradient of zero. With
    ``overwrite=False`` the row becomes their sum; its old value is still lost. ``index`` follows
    the rules of :func:`gather`.

    >>> oa.scatter([1, 2, 3], [1, 1], [10, 20], overwrite=False).tolist()
    [1, 30, 3]
    """
    rows, how = rows_of(x, index, updates), "assign" if overwrite else "add"
    return combine(x, rows, updates if index.ndim else updates[None], how, False)


def _slices_shape(x: Spec, index: Spec, updates: Spec) -> Spec:
    shape = addressed(x, index, "scatter_nd_add").shape
    if clash(updates.shape, shape):
        rule = f"must have the shape of what index addresses, {shape}"
        raise ValueError(f"scatter_nd_add: updates {rule}, got {updates.shape}")
    return Spec((math.prod(index.shape[:-1]),), INT64)


@primitive(shape=_slices_shape)
def slices_of(x: Template, index: Index, updates: Template) -> np.ndarray:
    """The number of the slice of x that each address names, in reading order."""
    rows = np.zeros(index.shape[:-1], INT64)
    for places, size in zip(addresses(index, x.shape, "scatter_nd_add"), x.shape):
        rows = rows * size + places
    return np.ravel(rows)


@composite(equation="out = x, and then out[*index[i]] += updates[i]")
def scatter_nd_add(x: Data, index: Index, updates: Updates) -> Tensor:
    """A copy of ``x`` with all ``updates`` added where :func:`gather_nd` would read.

    >>> oa.scatter_nd_add([[1, 2], [3, 4]], [[1, 0], [1, 0]], [10, 20]).tolist()
    [[1, 2], [33, 4]]
    """
    rows, sizes, depth = slices_of(x, index, updates), x.sizes, index.shape[-1]
    table = reshape(x, [math.prod(sizes[:depth]), *sizes[depth:]])
    updates = reshape(updates, [*rows.sizes, *sizes[depth:]])
    return reshape(combine(table, rows, updates, "add", True), sizes)
