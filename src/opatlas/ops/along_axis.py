"""take_along_axis and put_along_axis: each element has an index of its own, along one axis."""

from typing import Annotated, Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Axis, Data, Flag, Kind, Updates, composite, one_of, operator, primitive
from opatlas.declare.readers import read_ids
from opatlas.ops.combining import combine
from opatlas.ops.origins import send_back
from opatlas.ops.primitives import numbered
from opatlas.ops.reshape import expand, reshape
from opatlas.ops.slice import slice as box
from opatlas.values import dtypes, shapes
from opatlas.values.places import positions
from opatlas.values.shapes import Spec, pad_left, require_places, with_size


def _read_indices(value: Any, name: str, before: list[Any]) -> Tensor:
    [arr], indices = before, read_ids(value, name)
    if arr.ndim != indices.ndim:
        rule = f"must have as many axes as arr, which has shape {arr.shape}"
        raise ValueError(f"{name} {rule}, got shape {indices.shape}")
    return indices


Indices = Annotated[Any, Kind("ids", _read_indices, "steers")]
Reduce = Annotated[str, one_of("assign", "add", "mul", "multiply", "amin", "amax")]


def _taken(arr: Any, indices: Any, axis: int, broadcast: bool, name: str = "take") -> Spec:
    others = with_size(arr.shape, axis, indices.shape[axis])
    if broadcast:
        name = f"{name}_along_axis: arr and indices, apart from axis {axis},"
        return Spec(shapes.broadcast(others, indices.shape, name), arr.dtype)
    if any(m > n for m, n in zip(indices.shape, others)):
        rule = f"must be no larger than arr, {arr.shape}, apart from axis {axis}"
        raise ValueError(f"{name}_along_axis: indices {rule}, got shape {indices.shape}")
    return Spec(indices.shape, arr.dtype)


@operator(shape=_taken, vjp=lambda g, x, *how: send_back(g, x, lambda x: take_along_axis(x, *how)))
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
        return np.empty(*_taken(arr, indices, axis, broadcast))
    require_places(max(with_size(arr.shape, axis, 1)), "take_along_axis")
    return np.take_along_axis(arr, places, axis)


def _writes(arr: Spec, indices: Spec, values: Spec, axis: int, broadcast: bool) -> Spec:
    writes, used = with_size(arr.shape, axis, indices.shape[axis]), values.shape
    if not broadcast:  # of larger values, only a corner is used
        writes = _taken(arr, indices, axis, False, "put").shape
        used = tuple(map(min, used, writes)) if len(used) == len(writes) else used
    for name, shape in [("indices", indices.shape), ("values", used)]:
        pairs = zip(pad_left(shape, len(writes)), writes)
        if len(shape) > len(writes) or any(m != 1 and m != n for m, n in pairs):
            rule = f"must broadcast to {writes}"
            raise ValueError(f"put_along_axis: {name} {rule}, got shape {shape}")
    shapes.require_within_limits(writes, dtypes.INT64, "put_along_axis: indices, once broadcast,")
    return Spec(writes, dtypes.INT64)


@primitive(shape=_writes)
def places_of(arr: Data, indices: Indices, values: Data, axis: int, broadcast: bool) -> np.ndarray:
    """The number of the element of arr that each write goes to."""
    along = positions(indices, arr.shape[axis], "put_along_axis: indices")
    require_places(arr.size, "put_along_axis")
    return take_along_axis(numbered(arr.shape), along, axis, broadcast)._array


@composite
def put_along_axis(
    arr: Data,
    indices: Indices,
    values: Updates,
    axis: Axis,
    reduce: Reduce = "assign",
    include_self: Flag = True,
    broadcast: Flag = True,
) -> Tensor:
    """A copy of ``arr`` with ``values`` written where :func:`take_along_axis` would read.

    Of several writes to one place the last wins, and the others get a gradient of zero. With
    ``reduce`` as ``"add"``, ``"mul"``, ``"amin"`` or ``"amax"``, the place gets their sum, product,
    least or greatest, and what was there takes part if ``include_self``. Those that tie for least
    or greatest share the gradient evenly. ``indices`` and ``values`` are broadcast by default.

    >>> oa.put_along_axis([[1, 2, 3], [4, 5, 6]], [[2], [0]], 0, axis=1).tolist()
    [[1, 2, 0], [0, 5, 6]]
    """
    places = places_of(arr, indices, values, axis, broadcast)
    if not broadcast and values.ndim == arr.ndim:
        values = box(values, range(arr.ndim), [0] * arr.ndim, places.sizes)
    line, at, values = [reshape(part, [-1]) for part in (arr, places, expand(values, places.sizes))]
    how = "mul" if reduce == "multiply" else reduce
    return reshape(combine(line, at, values, how, include_self), arr.sizes)
