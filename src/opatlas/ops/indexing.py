"""Basic indexing, `x[1:, ::2]`, and its gradient: putting the piece back among zeros."""

import operator
from typing import Any

import numpy as np

from opatlas.core.arrays import describe
from opatlas.core.int_array import IntArray
from opatlas.core.messages import brief
from opatlas.core.operator import Operator
from opatlas.core.samples import sample
from opatlas.core.shapes import UNKNOWN, Shape, Spec
from opatlas.core.tensor import Tensor
from opatlas.ops.copies import Sizes, sizes

Key = tuple[int | slice | None, ...]  # one int or slice for each axis, and None for a new axis


def _infer(x: Spec, key: Key) -> Spec:
    shape, axes = [], iter(enumerate(x.shape))
    for part in key:
        if part is None:
            shape.append(1)
            continue
        axis, size = next(axes)
        if isinstance(part, slice):
            shape.append(size if size is UNKNOWN else len(range(size)[part]))
        elif part >= size or part + size < 0:
            raise IndexError(f"index: axis {axis} of shape {x.shape} has no position {brief(part)}")
    return Spec(tuple(shape), x.dtype)


def _place(piece: np.ndarray, key: Key, shape: Shape) -> np.ndarray:
    out = np.zeros(shape, piece.dtype)
    out[key] = piece
    return out


INDEX = Operator(
    "index",
    forward=lambda x, key: x[key],
    infer=_infer,
    gradient=lambda g, out, x, key: [place(g, key, sizes(x))],
    cases=lambda dtype: [
        (sample((3, 4), dtype), key) for key in [(1,), (-1, 2), (..., None), np.s_[1:9, ::-2], ()]
    ],
    rejected=[
        (IndexError, (np.ones(2), 2)),
        (IndexError, (np.ones(2), (0, 0))),
        (TypeError, (np.ones(2), 0.5)),
        (ValueError, (np.ones(2), slice(0, 1, 0))),
    ],
)

PLACE = Operator(
    "place",
    forward=_place,
    infer=lambda piece, key, shape: Spec(tuple(shape), piece.dtype),
    gradient=lambda g, out, piece, key, shape: [INDEX(g, key)],
    cases=lambda dtype: [(sample((2,), dtype), (1, slice(0, 4, 2)), (3, 4))],
)


@INDEX.entry
def index(x: Tensor, key: Any) -> Tensor:
    parts = [_read_part(part) for part in (key if isinstance(key, tuple) else (key,))]
    spare = x.ndim - sum(part is not None and part is not ... for part in parts)
    if spare < 0 or parts.count(...) > 1:
        rule = f"must name each axis of shape {x.shape} at most once"
        raise IndexError(f"index: the key {rule}, got {brief(key)}")
    gap = parts.index(...) if ... in parts else len(parts)
    return INDEX(x, (*parts[:gap], *[slice(None)] * spare, *parts[gap + 1 :]))


@PLACE.entry
def place(piece: Tensor, key: Key, shape: Sizes) -> Tensor:
    return PLACE(piece, key, IntArray(shape))


def _read_part(part: Any) -> Any:
    if isinstance(part, slice):
        bounds = [n if n is None else _read_position(n) for n in (part.start, part.stop, part.step)]
        if bounds[2] == 0:
            raise ValueError(f"index: a slice's step must not be 0, got {brief(part)}")
        return slice(*bounds)
    return part if part is None or part is ... else _read_position(part)


def _read_position(value: Any) -> int:
    try:
        if not isinstance(value, bool):
            return operator.index(value)
    except TypeError:
        pass
    raise TypeError(
        f"index: the key must hold integers, slices, None or ..., got {describe(value)}"
    )
