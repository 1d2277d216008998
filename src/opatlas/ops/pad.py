"""pad: a border round x, filled with a constant or with copies of x's own elements."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Data, Flag, Kind, Number, Sizes, one_of, operator, primitive
from opatlas.declare.readers import read_numbers
from opatlas.ops.origins import send_back
from opatlas.ops.primitives import given_shape, sizes
from opatlas.values.dtypes import exact_scalar
from opatlas.values.messages import brief
from opatlas.values.places import among_zeros, take
from opatlas.values.shapes import MAX_RANK, Shape, Spec, require_places

Pairs = list[tuple[int, int]]

# For each mode but "constant": which of an axis's n places stands in for place i, off its ends.
STAND_IN: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "reflect": lambda i, n: n - 1 - abs(n - 1 - i % max(2 * n - 2, 1)),
    "replicate": lambda i, n: i.clip(0, n - 1),
    "circular": lambda i, n: i % n,
}
Mode = Annotated[str, one_of("constant", *STAND_IN)]
Amounts = Annotated[Any, Kind("ints", lambda pad, name, _: read_numbers(pad, 2 * MAX_RANK, name))]


def pairs_of(pad: Shape, rank: int, from_left: bool) -> Pairs:
    """(before, after) for every axis, first axis first."""
    if len(pad) % 2 or len(pad) > 2 * rank:
        rule = f"must hold a pair of numbers for each of up to {rank} axes"
        raise ValueError(f"pad: pad {rule}, got {brief(list(pad))}")
    pairs = list(zip(pad[::2], pad[1::2]))
    if from_left and len(pairs) == rank:
        return pairs
    return [(0, 0)] * (rank - len(pairs)) + pairs[::-1]


def _shape(x: Spec | np.ndarray, pad: Shape, mode: str, value: Any, from_left: bool) -> Spec:
    shape = []
    for axis, (before, after) in enumerate(pairs_of(pad, len(x.shape), from_left)):
        size = x.shape[axis]
        got = f"got {[before, after]} for axis {axis} of shape {x.shape}"
        if before + size + after < 0:
            raise ValueError(f"pad: pad must not cut off more than there is, {got}")
        if before < -(2**62):  # the places after it would wrap round
            raise ValueError(f"pad: pad must be at least -2**62, {got}")
        if mode != "constant" and size == 0 and (before > 0 or after > 0):
            raise ValueError(f"pad: pad must be 0 for an empty axis in mode {mode!r}, {got}")
        shape.append(before + size + after)
    return Spec(tuple(shape), x.dtype)


def _overlap(shape: Shape, pairs: Pairs) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """The part of x that is not cut off, and where that part lies in the result."""
    kept = [range(n)[max(-a, 0) : max(n + b, 0)] for n, (a, b) in zip(shape, pairs)]
    inside = [slice(r.start + a, r.stop + a) for r, (a, _) in zip(kept, pairs)]
    return tuple(slice(r.start, r.stop) for r in kept), tuple(inside)


def _vjp(g: Tensor, x: Tensor, amounts: Shape, mode: str, value: Any, from_left: bool) -> Tensor:
    if mode == "constant":
        return unpad(g, amounts, from_left, sizes(x))
    return send_back(g, x, lambda x: pad(x, amounts, mode, pad_from_left_axis=from_left))


@operator(shape=_shape, vjp=_vjp, method=False)
def pad(
    x: Data,
    pad: Amounts,
    mode: Mode = "constant",
    value: Number = 0.0,
    *,
    pad_from_left_axis: Flag = True,
) -> np.ndarray:
    """Put a border round ``x``. ``pad`` holds a pair, before and after, for each padded axis.

    The pairs start from the **last** axis, unless there is one for every axis and
    ``pad_from_left_axis`` is true. A negative number cuts instead. The border holds ``value``, or
    by ``mode`` the mirror image (``"reflect"``), the edge (``"replicate"``) or the other end
    (``"circular"``). A border that is wider than ``x`` is mirrored or wrapped again.

    >>> oa.pad([1, 2, 3], [2, 1], "reflect").tolist()
    [3, 2, 1, 2, 3, 2]
    """
    shape = _shape(x, pad, mode, value, pad_from_left_axis).shape
    pairs = pairs_of(pad, x.ndim, pad_from_left_axis)
    if mode == "constant" or 0 in shape:
        out = np.full(shape, exact_scalar(value, x.dtype, "pad: value"))
        kept, inside = _overlap(x.shape, pairs)
        out[inside] = x[kept]
        return out
    for axis in sorted(range(x.ndim), key=lambda axis: sum(pairs[axis])):  # shrink, then grow
        if any(pairs[axis]):
            require_places(shape[axis], "pad")
            places = np.arange(shape[axis]) - pairs[axis][0]
            x = take(x, STAND_IN[mode](places, x.shape[axis]), axis)
    return x


@primitive(
    shape=given_shape,
    vjp=lambda g, padded, amounts, from_left, shape: pad(g, amounts, pad_from_left_axis=from_left),
)
def unpad(padded: Data, amounts: Amounts, from_left: bool, shape: Sizes) -> np.ndarray:
    """Take a constant border off again. Where the padding was a cut, put zeros."""
    kept, inside = _overlap(shape, pairs_of(amounts, len(shape), from_left))
    return among_zeros(padded[inside], kept, shape)
