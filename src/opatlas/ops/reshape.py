"""reshape and expand: new ways to index the same elements."""

import math
from typing import Annotated, Any

import numpy as np

from opatlas.core.int_array import IntArray, read_shape
from opatlas.core.tensor import Tensor
from opatlas.declare import Data, Kind, Parts, Sizes, composite, one_of, operator
from opatlas.ops.primitives import sizes, sum_like
from opatlas.values.shapes import UNKNOWN, Shape, Spec, pad_left, with_plain_unknowns


def _read_new_shape(value: Any, name: str, before: list[Any]) -> IntArray:
    # Here the -1 of a size that is not known yet does no harm: it is worked out at the run.
    return read_shape(with_plain_unknowns(value), name)


NewShape = Annotated[Any, Kind("ints", _read_new_shape)]


def _reshaped(x: Spec | np.ndarray, shape: Shape) -> Spec:
    def refuse(rule: str) -> ValueError:
        return ValueError(f"reshape: shape {rule}, got {list(shape)} for x of shape {x.shape}")

    if any(n < -1 for n in shape) or sum(n == -1 for n in shape) > 1:
        raise refuse("must hold no negative number but a single -1")
    is_empty = any(n == 0 for n in x.shape)
    out, before = list(shape), list(x.shape)
    for axis, n in enumerate(shape):
        if n == 0 and not is_empty:
            if axis >= len(x.shape) and math.prod(x.shape) > 0:
                raise refuse("may hold a 0, which keeps a size, only on an axis that x has")
            # If x may yet turn out to be empty, the 0 may yet turn out to mean 0.
            out[axis] = UNKNOWN if math.prod(x.shape) is UNKNOWN else x.shape[axis]
    others = [n for n in out if not n == -1]  # noqa: SIM201 (an unknown size is not != -1 either)
    if len(others) == len(out):
        if math.prod(out) != math.prod(before):
            raise refuse(f"must hold as many elements as x does, {math.prod(before)}")
        return Spec(tuple(out), x.dtype)
    if is_empty and others.count(0) == before.count(0):  # Paddle cancels the zeros
        before, others = [n for n in before if n], [n for n in others if n]
    if math.prod(others) == 0 or math.prod(before) % math.prod(others) != 0:
        raise refuse("must leave a whole number for the -1")
    missing = math.prod(before) // math.prod(others)
    return Spec(tuple(missing if n == -1 else n for n in out), x.dtype)


@operator(shape=_reshaped, vjp=lambda g, x, shape: reshape(g, sizes(x)))
def reshape(x: Data, shape: NewShape) -> np.ndarray:
    """The same elements, in the same reading order, in another shape.

    One size may be -1, to be worked out from the rest. As in Paddle, a 0 keeps the size that
    ``x`` has on that axis, unless ``x`` is empty.

    >>> oa.reshape([1, 2, 3, 4, 5, 6], [2, -1])
    Tensor([[1, 2, 3],
            [4, 5, 6]], dtype=int64)
    """
    return x.reshape(_reshaped(x, shape).shape if 0 in shape else shape)


def _expanded(x: Spec | np.ndarray, shape: Shape) -> Spec:
    def refuse(rule: str) -> ValueError:
        return ValueError(f"expand: shape {rule}, got {list(shape)} for x of shape {x.shape}")

    new_axes = len(shape) - len(x.shape)
    if new_axes < 0:
        raise refuse("must have at least as many axes as x")
    if any(n < -1 for n in shape) or any(n == -1 for n in shape[:new_axes]):
        raise refuse("must hold no negative number but -1, which keeps the size of an axis of x")
    pairs = list(zip(pad_left(x.shape, len(shape)), shape))
    if any(old != 1 and new != -1 and new != old for old, new in pairs):
        raise refuse("may only change sizes that are 1")
    kept = (old if new == -1 or (new is UNKNOWN and old != 1) else new for old, new in pairs)
    return Spec(tuple(kept), x.dtype)


@operator(shape=_expanded, vjp=lambda g, x, shape: sum_like(g, x))
def expand(x: Data, shape: Sizes) -> np.ndarray:
    """Broadcast: stretch axes of size 1, and add new axes in front. A -1 keeps a size.

    >>> oa.expand([[1], [2]], [-1, 3])
    Tensor([[1, 1, 1],
            [2, 2, 2]], dtype=int64)
    """
    return np.broadcast_to(x, _expanded(x, shape).shape)


@composite
def broadcast_to(x: Data, shape: Sizes) -> Tensor:
    """Another name for :func:`expand`.

    >>> oa.broadcast_to([1, 2], [2, 2]).tolist()
    [[1, 2], [1, 2]]
    """
    return expand(x, shape)


@composite
def meshgrid(args: Parts, *, indexing: Annotated[str, one_of("ij", "xy")] = "ij") -> list[Tensor]:
    """Lay vector k along axis k, and broadcast them all. ``"xy"`` swaps the first two axes.

    >>> [grid.tolist() for grid in oa.meshgrid([[0, 1], [5, 6, 7]])]
    [[[0, 0, 0], [1, 1, 1]], [[5, 6, 7], [5, 6, 7]]]
    """
    if wide := [line.shape for line in args if line.ndim > 1]:
        raise ValueError(f"meshgrid: args must be vectors, got one of shape {wide[0]}")
    axes = [1, 0, *range(2, len(args))] if indexing == "xy" and args[1:] else range(len(args))
    shape = [(*args[k].sizes, 1)[0] for k in axes]
    columns = (line[(..., *[None] * (len(args) - 1 - k))] for line, k in zip(args, axes))
    return [expand(column, shape) for column in columns]
