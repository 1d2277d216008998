"""`x[key]`, as in NumPy. Integers and slices cut out a box; arrays and masks pick elements."""

import operator
from functools import partial, reduce
from typing import Any

import numpy as np

from opatlas.core.operator import Primitive
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.declare.readers import read_ids
from opatlas.ops.origins import send_back
from opatlas.ops.primitives import index, index_shape
from opatlas.values.arrays import SEQUENCES, shape_of
from opatlas.values.messages import brief, describe
from opatlas.values.places import positions
from opatlas.values.shapes import UNKNOWN, Shape, Spec, broadcast, clash, require_not_derived


def subscript(x: Tensor, key: Any) -> Tensor:
    parts = [_read_part(part) for part in (key if isinstance(key, tuple) else (key,))]
    gaps = [k for k, part in enumerate(parts) if part is ...] or [len(parts)]
    spare = x.ndim - sum(map(_axes_used, parts))
    if spare < 0 or len(gaps) > 1 or len(parts) > 64:  # NumPy's own limit
        rule = f"must name each axis of shape {x.shape} at most once"
        raise IndexError(f"index: the key {rule}, got {brief(key)}")
    before, after = [*parts[: gaps[0]], *[slice(None)] * spare], parts[gaps[0] + 1 :]
    if not any(isinstance(part, Tensor) for part in parts):
        return index(x, (*before, *after))
    # Beside an array, an integer is an array too. A `...` keeps two apart even if it is empty.
    parts = [*before, ..., *after]
    return pick(x, *(as_tensor(p, "index: the key") if type(p) is int else p for p in parts))


def _axes_used(part: Any) -> int:
    is_mask = getattr(part, "dtype", None) == np.bool_
    return len(part.shape) if is_mask else part is not None and part is not ...


def _read_part(part: Any) -> Any:
    if isinstance(part, slice):
        bounds = [n if n is None else _read_position(n) for n in (part.start, part.stop, part.step)]
        if bounds[2] == 0:
            raise ValueError(f"index: a slice's step must not be 0, got {brief(part)}")
        return slice(*bounds)
    if isinstance(part, (bool, *SEQUENCES)) or hasattr(part, "dtype"):
        array = as_tensor(part, "index: the key")
        if array.dtype == bool:
            return array
        ids = read_ids(array if array.size else part, "index: the key")
        return ids if ids.ndim or ids.program is not None else ids.item()
    return part if part is None or part is ... else _read_position(part)


def _read_position(value: Any) -> int:
    require_not_derived(value, "index: the key")
    try:
        if not isinstance(value, bool):
            return operator.index(value[0] if shape_of(value) == (1,) else value)  # as in Paddle
    except TypeError:
        pass
    rule = "must hold integers, slices of known integers, arrays, masks, None or ..."
    raise TypeError(f"index: the key {rule}, got {describe(value)}")


def _pick_shape(x: Spec, *key: Any) -> Spec:
    """The arrays are broadcast, and their axes stand where they did, or first if they are apart."""
    shape, arrays, axis = list[int](), [], 0
    for k, part in enumerate(key):
        end = axis + _axes_used(part)
        used, axis = x.shape[axis:end], end
        if hasattr(part, "dtype"):
            arrays.append((k, len(shape), _picked_by(part, used)))
        elif part is not ...:
            shape += index_shape(Spec(used, x.dtype), (part,)).shape
    places, starts, shapes = zip(*arrays)
    try:
        picked = reduce(partial(broadcast, name="index: the arrays in the key"), shapes)
    except ValueError as error:
        raise IndexError(*error.args) from None  # as in NumPy
    start = starts[0] if places[-1] - places[0] < len(places) else 0
    return Spec((*shape[:start], *picked, *shape[start:]), x.dtype)


def _picked_by(part: Any, axes: Shape) -> Shape:
    """The shape of an array of places, or of a mask's list of them. A Spec has no values yet."""
    if part.dtype != bool:
        if not isinstance(part, Spec):
            positions(np.asarray(part), axes[0], "index: an array in the key")
        return tuple(part.shape)
    if clash(part.shape, axes):
        raise IndexError(f"index: a mask in the key must have shape {axes}, got {part.shape}")
    return (UNKNOWN if isinstance(part, Spec) else int(np.count_nonzero(part)),)


def _pick_gradient(g: Tensor, out: Tensor, x: Tensor, *key: Any) -> list[Tensor]:
    return [send_back(g, x, lambda x: pick(x, *key))]


pick = Primitive("index", lambda x, *key: x[key], _pick_shape, _pick_gradient)
