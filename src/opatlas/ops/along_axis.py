"""take_along_axis and put_along_axis: each element has an index of its own, along one axis."""

from typing import Annotated, Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Axis, Data, Flag, Kind, Updates, one_of, operator
from opatlas.declare.readers import read_ids
from opatlas.ops.full import zeros_like
from opatlas.ops.origins import send_back
from opatlas.ops.primitives import sum_like
from opatlas.values import dtypes, shapes
from opatlas.values.places import positions
from opatlas.values.shapes import Shape, Spec, pad_left, require_places, with_size
from opatlas.values.sums import accumulator, sum_rows


def _read_indices(value: Any, name: str, before: list[Any]) -> Tensor:
    [arr], indices = before, read_ids(value, name)
    if arr.ndim != indices.ndim:
        rule = f"must have as many axes as arr, which has shape {arr.shape}"
        raise ValueError(f"{name} {rule}, got shape {indices.shape}")
    return indices


Indices = Annotated[Any, Kind("ids", _read_indices, "steers")]
Reduce = Annotated[str, one_of("assign", "add")]


def _take_shape(arr: Spec | np.ndarray, indices: Spec, axis: int, broadcast: bool) -> Spec:
    others = with_size(arr.shape, axis, indices.shape[axis])
    if broadcast:
        name = f"take_along_axis: arr and indices, apart from axis {axis},"
        return Spec(shapes.broadcast(others, indices.shape, name), arr.dtype)
    if any(m > n for m, n in zip(indices.shape, others)):
        rule = f"must be no larger than arr, {arr.shape}, apart from axis {axis}"
        raise ValueError(f"take_along_axis: indices {rule}, got shape {indices.shape}")
    return Spec(indices.shape, arr.dtype)


@operator(
    shape=_take_shape,
    vjp=lambda g, arr, *how: send_back(g, arr, lambda arr: take_along_axis(arr, *how)),
)
def take_along_axis(arr: Data, indices: Indices, axis: Axis, broadcast: Flag = True) -> np.ndarray:
    """Pick elements, each by its own index. Along axis 1, ``out[i, j] = arr[i, indices[i, j]]``.

    ``indices`` has the rank of ``arr``, and its entries follow the rules of :func:`gather`. On the
    other axes the two are broadcast; with ``broadcast=False`` the result has the shape of
    ``indices``, as in ``torch.gather``.

    >>> oa.take_along_axis([[1, 2, 3], [4, 5, 6]], [[2], [0]], axis=1).tolist()
    [[3], [4]]
    """
    places = positions(indices, arr.shape[axis], "take_along_axis: indices")
    if not broadcast:
        arr = arr[tuple(map(slice, with_size(indices.shape, axis, None)))]
    if not (arr.size and places.size):  # NumPy would still list the places of the other axes
        return np.empty(*_take_shape(arr, indices, axis, broadcast))
    require_places(max(with_size(arr.shape, axis, 1)), "take_along_axis")
    return np.take_along_axis(arr, places, axis)


def _stretches(shape: Shape, to: Shape) -> bool:
    pairs = zip(pad_left(shape, len(to)), to)
    return len(shape) <= len(to) and not any(m != 1 and m != n for m, n in pairs)


def _put_shape(arr: Spec, indices: Spec, values: Spec, axis: int, reduce: str) -> Spec:
    writes = with_size(arr.shape, axis, indices.shape[axis])
    for name, shape in [("indices", indices.shape), ("values", values.shape)]:
        if not _stretches(shape, writes):
            rule = f"must broadcast to {writes}"
            raise ValueError(f"put_along_axis: {name} {rule}, got shape {shape}")
    shapes.require_within_limits(writes, dtypes.INT64, "put_along_axis: indices, once broadcast,")
    return Spec(arr.shape, arr.dtype)


def _arr_vjp(
    g: Tensor, arr: Tensor, indices: Tensor, values: Tensor, axis: int, reduce: str
) -> Tensor:
    return g if reduce == "add" else put_along_axis(g, indices, zeros_like(values), axis)


def _values_vjp(
    g: Tensor, arr: Tensor, indices: Tensor, values: Tensor, axis: int, reduce: str
) -> Tensor:
    if reduce == "add":
        return sum_like(take_along_axis(g, indices, axis), values)
    return send_back(
        g, values, lambda v: put_along_axis(zeros_like(arr, "int64"), indices, v, axis)
    )


@operator(shape=_put_shape, vjp={"arr": _arr_vjp, "values": _values_vjp})
def put_along_axis(
    arr: Data, indices: Indices, values: Updates, axis: Axis, reduce: Reduce = "assign"
) -> np.ndarray:
    """A copy of ``arr`` with ``values`` written where :func:`take_along_axis` would read.

    Of several writes to one place the last wins, and the others get a gradient of zero. With
    ``reduce="add"`` all are added to what was there. ``indices`` and ``values`` are broadcast.

    >>> oa.put_along_axis([[1, 2, 3], [4, 5, 6]], [[2], [0]], 0, axis=1).tolist()
    [[1, 2, 0], [0, 5, 6]]
    """
    along = positions(indices, arr.shape[axis], "put_along_axis: indices")
    if not arr.size:
        return arr
    require_places(arr.size, "put_along_axis")
    places = np.take_along_axis(np.arange(arr.size).reshape(arr.shape), along, axis)
    values = np.broadcast_to(values, places.shape).ravel()
    out, places = arr.flatten(), places.ravel()
    if reduce == "add":
        wide = accumulator(arr.dtype)
        totals = sum_rows(dtypes.cast(values, wide), places, arr.size)
        values = dtypes.cast(dtypes.cast(out[places], wide) + totals[places], arr.dtype)
    out[places] = values  # NumPy writes in order, so the last of several stays
    return out.reshape(arr.shape)
