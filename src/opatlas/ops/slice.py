"""slice: a box cut out of x, with corners that a static program may learn only when it runs."""

from typing import Any

import numpy as np

from opatlas.declare import Axes, Data, Sizes, operator, primitive
from opatlas.ops.primitives import given_shape, sizes
from opatlas.values.places import among_zeros
from opatlas.values.shapes import UNKNOWN, Shape, Spec


def _shape(x: Spec, axes: Shape, starts: Shape, ends: Shape) -> Spec:
    if not len(axes) == len(starts) == len(ends):
        got = f"{len(axes)}, {len(starts)} and {len(ends)}"
        raise ValueError(f"slice: axes, starts and ends must be equally long, got {got} entries")
    shape = list(x.shape)
    for axis, start, end in zip(axes, starts, ends):
        is_unknown = any(n is UNKNOWN for n in (shape[axis], start, end))
        shape[axis] = UNKNOWN if is_unknown else len(range(shape[axis])[start:end])
    return Spec(tuple(shape), x.dtype)


def _box(rank: int, axes: Shape, starts: Shape, ends: Shape) -> tuple[Any, ...]:
    key: list[Any] = [np.s_[:]] * rank
    for axis, start, end in zip(axes, starts, ends):
        key[axis] = np.s_[start:end]
    return tuple(key)


@operator(shape=_shape, vjp=lambda g, x, *box: unslice(g, *box, sizes(x)))
def slice(input: Data, axes: Axes, starts: Sizes, ends: Sizes) -> np.ndarray:
    """Keep the places from ``starts[k]`` up to, but not including, ``ends[k]`` on ``axes[k]``.

    As in Python, a negative bound counts from the end, and one that is out of range is moved to
    the nearest edge. For steps, index the tensor: ``x[1:, ::2]``.

    >>> oa.slice([[1, 2, 3], [4, 5, 6]], axes=[1], starts=[-2], ends=[99]).tolist()
    [[2, 3], [5, 6]]
    """
    return input[_box(input.ndim, axes, starts, ends)]


@primitive(shape=given_shape, vjp=lambda g, piece, *box_and_shape: slice(g, *box_and_shape[:-1]))
def unslice(piece: Data, axes: Shape, starts: Sizes, ends: Sizes, shape: Sizes) -> np.ndarray:
    """Put the box back where it was cut from, among zeros."""
    return among_zeros(piece, _box(piece.ndim, axes, starts, ends), shape)
