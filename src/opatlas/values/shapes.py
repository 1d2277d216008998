"""What a shape rule works with: specs, sizes that are not known yet, and the stated limits."""

import math
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, NoReturn

import numpy as np

from opatlas.values.messages import brief

MAX_RANK = 32
MAX_BYTES = 16 * 2**30
MAX_PLACES = MAX_BYTES // 8  # in a list of indices, which are int64
MAX_PARTS = 1_000_000  # of a list of tensors, and of a list of sizes
# A far lower limit on one tensor, which an explorer sets while it draws.
element_limit: ContextVar[int | None] = ContextVar("element_limit", default=None)

Shape = tuple[int, ...]


class Spec(NamedTuple):
    """A tensor without its values."""

    shape: Shape
    dtype: np.dtype


class ListLikeShape(tuple[int, ...]):
    """A tuple of sizes that may be used as Paddle's are, which are lists."""

    def __eq__(self, other: object) -> bool:
        return tuple.__eq__(self, tuple(other) if isinstance(other, list) else other)

    __ne__ = object.__ne__  # which asks __eq__, where tuple's would not
    __hash__ = tuple.__hash__

    def __getitem__(self, key: Any) -> Any:
        found = tuple.__getitem__(self, key)
        return ListLikeShape(found) if type(key) is slice else found

    def __add__(self, other: Any) -> Any:
        is_sizes = isinstance(other, (list, tuple))
        return ListLikeShape((*self, *other)) if is_sizes else NotImplemented

    def __radd__(self, other: Any) -> Any:
        return [*other, *self] if isinstance(other, list) else NotImplemented

    def __setitem__(self, key: Any, size: Any) -> NoReturn:
        raise TypeError("shape: changing one in place is not offered; use list(x.shape)")

    def __getattr__(self, name: str) -> NoReturn:
        remedy = "x.numel()" if name == "numel" else "list(x.shape)"
        raise AttributeError(f"shape: {name} is not offered, as it is a tuple; use {remedy}")

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)  # so that it can be unpickled without opatlas


class CallableSize(int):
    """A number of elements that may be called, as in Paddle: `x.size(0)` is `x.shape[0]`."""

    _shape: Shape

    @classmethod
    def of(cls, shape: Shape) -> "CallableSize":
        size = cls(math.prod(shape))
        size._shape = shape
        return size

    def __call__(self, dim: int | None = None) -> Any:
        if dim is None:
            return ListLikeShape(self._shape)
        if not -len(self._shape) <= dim < len(self._shape):
            raise IndexError(f"size: dim must be an axis of shape {self._shape}, got {dim}")
        return self._shape[dim]

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


class _Open(int):
    """A size that a static program learns only when it runs. It prints as -1.

    Like NaN, it spreads through arithmetic.
    """

    def _spread(self, *others: Any) -> Any:
        return UNKNOWN if any(size is UNKNOWN for size in (self, *others)) else DERIVED

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __pow__ = __rpow__ = _spread
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __neg__ = _spread
    __truediv__ = __rtruediv__ = __lshift__ = __rshift__ = _spread

    def __reduce__(self) -> str:
        return "OPEN" if self is OPEN else "DERIVED" if self is DERIVED else "UNKNOWN"


class _Unknown(_Open):
    """The same size as a shape rule sees it: every comparison with it is false.

    So one rule serves both modes. It asks "is this wrong?", and that is put off until the run.
    """

    def _never(self, other: Any) -> bool:
        return False

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _never
    __hash__ = int.__hash__


OPEN: int = _Open(-1)  # in a variable's shape
DERIVED: int = _Open(-1)  # worked out from that
UNKNOWN: int = _Unknown(-1)


def is_derived(size: Any) -> bool:
    return size is DERIVED or size is UNKNOWN


def with_plain_unknowns(shape: Any) -> Any:
    """A list of sizes in which each that was worked out from an unknown one is a plain -1."""
    if type(shape) in (list, tuple, ListLikeShape) and any(map(is_derived, shape[:MAX_RANK])):
        return [-1 if is_derived(size) else size for size in shape]
    return shape


def require_not_derived(size: Any, name: str, nor_open: bool = False) -> None:
    """As an argument its -1 would mean something else, such as the last place on an axis."""
    if is_derived(size) or (nor_open and size is OPEN):
        raise ValueError(
            f"{name} must not come from the -1 of a size that is not known yet, got one that "
            "does; compute with x.sizes in place of x.shape"
        )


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
    if (limit := element_limit.get()) and math.prod(filter(None, shape)) > limit:
        raise ValueError(
            f"{name} of shape {brief(tuple(shape))} is above the limit of {limit:,} elements here"
        )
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


def part_limit() -> int:
    """The most tensors in one list. Each costs about as much time as a hundred elements."""
    return limit // 100 if (limit := element_limit.get()) else MAX_PARTS


def same_spec(x: Spec, *others: Any) -> Spec:
    """The shape rule of an operator whose result has the shape and the dtype of x."""
    return Spec(x.shape, x.dtype)


def with_size(shape: Shape, axis: int, *sizes: Any) -> Shape:
    """The shape with one axis replaced by none, one or several."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def require_places(count: int, operator: str) -> None:
    """Narrow elements can be within the limit when a list of their int64 places is not."""
    if count > MAX_PLACES:
        raise ValueError(
            f"{operator}: the result needs a list of {count:,} places, "
            f"above the limit of {MAX_PLACES:,}"
        )
