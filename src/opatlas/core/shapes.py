"""What a shape rule works with: specs, sizes that are not known yet, and the stated limits."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from opatlas.core.messages import brief

MAX_RANK = 32
MAX_BYTES = 16 * 2**30
MAX_PLACES = MAX_BYTES // 8  # in a list of indices, which are int64
MAX_PARTS = 1_000_000  # of a list of tensors, and of a list of sizes

Shape = tuple[int, ...]


class Spec(NamedTuple):
    """A tensor without its values."""

    shape: Shape
    dtype: np.dtype


class _Unknown(int):
    """A size that a static program learns only when it runs. It prints as -1.

    Like NaN, it spreads through arithmetic and makes every comparison false. So one shape rule
    serves both modes: it asks "is this wrong?", and an unknown size puts that off until the run.
    """

    def _spread(self, other: Any) -> Any:
        return self

    def _never(self, other: Any) -> bool:
        return False

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _spread
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _spread
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _never
    __hash__ = int.__hash__


UNKNOWN: int = _Unknown(-1)


def clash(a: Shape, b: Shape) -> bool:
    """Whether two shapes differ, whatever their unknown sizes turn out to be."""
    return len(a) != len(b) or any(m != n for m, n in zip(a, b))


def pad_left(shape: Sequence[Any], rank: int) -> tuple[Any, ...]:
    """Bring a shape up to a rank with leading 1s, which adds no element."""
    return (1,) * (rank - len(shape)) + tuple(shape)


def broadcast(a: Shape, b: Shape, name: str) -> Shape:
    """The shape that a and b both stretch to."""
    pairs = list(zip(pad_left(a, len(b)), pad_left(b, len(a))))
    if any(m != n and m != 1 and n != 1 for m, n in pairs):
        raise ValueError(
            f"{name} must have sizes that are equal or 1, counting from the last axis, "
            f"got shapes {a} and {b}"
        )
    return tuple(m if m != 1 or n == 1 else n for m, n in pairs)


def require_sizes(sizes: Shape, name: str) -> None:
    for size in sizes:
        if size < 0:
            raise ValueError(f"{name} must not hold a negative number, got {list(sizes)}")


def require_within_limits(shape: Shape, dtype: np.dtype, name: str) -> None:
    """Refuse a tensor past the stated limits, before it is allocated."""
    if len(shape) > MAX_RANK:
        raise ValueError(f"{name} has rank {len(shape)}, above the limit of {MAX_RANK}")
    nbytes = math.prod(shape) * dtype.itemsize
    if nbytes > MAX_BYTES:
        needed = f"{nbytes:,}" if nbytes < 2**128 else brief(nbytes)
        raise ValueError(
            f"{name} of shape {brief(tuple(shape))} and dtype {dtype} needs {needed} bytes, "
            f"above the limit of {MAX_BYTES >> 30} GiB"
        )
    if nbytes == 0 and math.prod(filter(None, shape)) * dtype.itemsize >= 2**63:
        rule = "is empty, but too large for a 64-bit index"
        raise ValueError(f"{name} of shape {brief(tuple(shape))} {rule}")
