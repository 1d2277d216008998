"""repeat_interleave: each element is repeated where it stands."""

from typing import Annotated, Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Axis, Data, Kind, alone, composite, primitive
from opatlas.declare.readers import read_ids
from opatlas.ops.full import zeros_like
from opatlas.ops.gather import add_along
from opatlas.ops.primitives import numbered, sizes
from opatlas.ops.reshape import reshape
from opatlas.values.shapes import UNKNOWN, Spec, with_size

Counts = Annotated[Any, Kind("ids", alone(read_ids))]


def _shape(x: Spec | np.ndarray, repeats: Any, axis: int) -> Spec:
    size, given = x.shape[axis], (*repeats.shape, 1)[0]
    if len(repeats.shape) > 1 or (given != 1 and given != size):
        rule = f"must be one count, or one for each of the {size} places on axis {axis}"
        raise ValueError(f"repeat_interleave: repeats {rule}, got shape {repeats.shape}")
    total = UNKNOWN
    if not isinstance(repeats, Spec):  # its values are known
        counts = np.asarray(repeats)
        lowest = counts.min(initial=0)
        if lowest < 0:
            raise ValueError(f"repeat_interleave: repeats must not be negative, got {lowest}")
        rough = counts.sum(dtype=float)  # floats cannot wrap
        total = int(rough if rough < 2**53 else counts.sum(dtype=object))
        if given == 1:
            total *= size
    return Spec(with_size(x.shape, axis, total), x.dtype)


def _vjp(g: Tensor, x: Tensor, repeats: Tensor, axis: int) -> Tensor:
    if 0 in x.shape:  # its axis may be too long to number
        return zeros_like(x)
    size = sizes(x)[axis]
    return add_along(g, _repeat_interleave(numbered([size]), repeats, 0), axis, size)


@primitive(shape=_shape, vjp=_vjp)
def _repeat_interleave(x: Data, repeats: Counts, axis: int) -> np.ndarray:
    if not x.size:  # NumPy would count its way through the copies of nothing
        return np.empty(*_shape(x, repeats, axis))
    return x.repeat(repeats.astype(np.intp), axis)


@composite
def repeat_interleave(x: Data, repeats: Counts, axis: Axis | None = None) -> Tensor:
    """Repeat each element along ``axis``, keeping its copies together. NumPy calls it ``repeat``.

    ``repeats`` is one count, or a count for each place on the axis; 0 drops an element. With no
    ``axis``, ``x`` is flattened first.

    >>> oa.repeat_interleave([1, 2, 3], [2, 0, 3]).tolist()
    [1, 1, 3, 3, 3]
    """
    if axis is None:
        x, axis = reshape(x, [-1]), 0
    return _repeat_interleave(x, repeats, axis)
