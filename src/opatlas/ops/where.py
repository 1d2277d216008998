"""where, masked_fill and masked_select: a mask of True and False chooses the elements."""

from functools import partial
from typing import Annotated, Any

import numpy as np

from opatlas.core.tensor import Tensor, as_tensor
from opatlas.declare import Data, Kind, Mask, Updates, alone, composite, primitive
from opatlas.declare.readers import read_mask
from opatlas.ops.arithmetic import read_operand, read_operands
from opatlas.ops.casting import converted
from opatlas.ops.primitives import sum_like
from opatlas.ops.reshape import expand
from opatlas.values.dtypes import BOOL, FLOAT32, INT64, promote
from opatlas.values.shapes import UNKNOWN, Spec, broadcast

Operand = Annotated[Any, Kind("tensor", alone(read_operand), "moved")]
AnyMask = Annotated[Any, Kind("mask", alone(as_tensor), "steers")]


def _shape(mask: Spec, x: Spec, y: Spec, name: str) -> Spec:
    return Spec(broadcast(mask.shape, broadcast(x.shape, y.shape, name), name), x.dtype)


# The side that is not chosen gets a true 0, where g * mask would let a NaN in g through.
@primitive(
    shape=_shape,
    vjp={
        "x": lambda g, mask, x, y, name: sum_like(where(mask, g, 0), x),
        "y": lambda g, mask, x, y, name: sum_like(where(mask, 0, g), y),
    },
)
def _where(mask: Mask, x: Data, y: Data, name: str) -> np.ndarray:
    return np.asarray(np.where(mask, x, y))


@primitive(shape=lambda mask: [Spec((UNKNOWN,), INT64)] * len(mask.shape))
def nonzero(mask: AnyMask) -> list[np.ndarray]:
    return [places.astype(INT64) for places in np.nonzero(mask)]


@composite(equation=lambda _, x, y: "" if x is None else "out[i] = x[i] if condition[i] else y[i]")
def where(condition: AnyMask, x: Operand | None = None, y: Operand | None = None) -> Tensor:
    """Take ``x`` where ``condition`` is True, and ``y`` elsewhere. All three are broadcast.

    With neither ``x`` nor ``y``, it gives the True places: a tuple, with a tensor for each axis.

    >>> oa.where([True, False, True], [1, 2, 3], 0).tolist()
    [1, 0, 3]
    """
    if x is None and y is None and condition.ndim:
        return tuple(nonzero(condition))  # type: ignore[return-value]
    if x is None or y is None:
        raise ValueError("where: x and y must both be given, or neither for a mask, got None")
    least = FLOAT32 if float in (type(x), type(y)) else BOOL  # Paddle's Python float is a float32
    x, y = read_operands("where", x, y, partial(promote, least))
    return _where(read_mask(condition, "where: condition"), x, y, "where: condition, x and y")


@composite(equation="out[i] = value if mask[i] else x[i]")
def masked_fill(x: Data, mask: AnyMask, value: Updates) -> Tensor:
    """``where(mask, value, x)``, in the dtype of ``x``. In a mask of numbers, all but 0 are True.

    >>> oa.masked_fill([[1.0, 2.0], [3.0, 4.0]], [False, True], float("-inf")).tolist()
    [[1.0, -inf], [3.0, -inf]]
    """
    return _where(converted(mask, BOOL), value, x, "masked_fill: x, mask and value")


@composite
def masked_select(x: Data, mask: Mask) -> Tensor:
    """The elements at which ``mask`` is True, as one line in reading order. Both are broadcast.

    >>> oa.masked_select([[1, 2], [3, 4]], [False, True]).tolist()
    [2, 4]
    """
    stretched = _where(mask, x, x, "masked_select: x and mask")
    return stretched[expand(mask, stretched.sizes)]
