"""The one reader of every shape-like argument."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.values.arrays import SEQUENCES, length, shape_of, view_array
from opatlas.values.libraries import is_array_like
from opatlas.values.messages import brief, describe
from opatlas.values.shapes import (
    MAX_PARTS,
    MAX_RANK,
    UNKNOWN,
    ListLikeShape,
    Shape,
    require_not_derived,
)


class IntArray(ListLikeShape):
    """A tuple of ints, read from any of the ways in which people write a shape.

    ``value`` is an integer, an integer tensor (every element counts), or a list, tuple or range
    of these (the first element of each tensor counts, with a warning if the others differ).
    Arrays and other libraries' tensors serve as tensors. Floats and bools are refused.

    >>> oa.IntArray([2, np.int32(3), oa.to_tensor([4])])
    IntArray([2, 3, 4])
    """

    # A static program reads the tensors again at each run, so they are kept beside the numbers.
    source: Tensor | tuple[int | Tensor, ...] | None = None
    program: Any = None
    _name = ""

    def __new__(cls, value: Any, *, name: str = "IntArray: value") -> IntArray:
        if isinstance(value, IntArray):
            return value
        if type(value) in (list, tuple) and len(value) <= MAX_RANK:  # the usual case, kept quick
            for number in value:
                if type(number) is not int or abs(number) >= 2**63:
                    break
            else:
                return tuple.__new__(cls, value)
        source: Tensor | tuple[int | Tensor, ...] | None = None
        if isinstance(value, SEQUENCES):
            require_at_most(value, MAX_PARTS, name)
            numbers = [n if type(n) is int else _read_entry(n, name) for n in value]
            if any(isinstance(entry, Tensor) for entry in value):
                source = tuple(e if isinstance(e, Tensor) else n for e, n in zip(value, numbers))
        else:
            numbers = _read_all(value, name).tolist()
            source = value if isinstance(value, Tensor) else None
        for number in numbers:
            if number < -(2**63) or number >= 2**63:
                raise ValueError(f"{name} must hold numbers that fit int64, got {brief(number)}")
        self = super().__new__(cls, numbers)
        if source is not None:
            self.source, self._name = source, name
            self.program = next((t.program for t in self.tensors if t.program is not None), None)
        return self

    @property
    def tensors(self) -> list[Tensor]:
        parts = self.source if isinstance(self.source, tuple) else (self.source,)
        return [part for part in parts if isinstance(part, Tensor)]

    def declared(self) -> Shape:
        """What a static program takes as known: only the numbers that came from no tensor."""
        if isinstance(self.source, tuple):
            return tuple(UNKNOWN if isinstance(part, Tensor) else part for part in self.source)
        return tuple(self) if self.source is None else (UNKNOWN,) * len(self)

    def with_tensors(self, replace: Callable[[Tensor], Any]) -> IntArray:
        """Read the source again, with each of its tensors replaced."""
        if isinstance(self.source, tuple):
            parts = [replace(part) if isinstance(part, Tensor) else part for part in self.source]
            return IntArray(parts, name=self._name)
        return self if self.source is None else IntArray(replace(self.source), name=self._name)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple.__new__, (IntArray, tuple(self)), self.__dict__  # a copy is not read again

    def __repr__(self) -> str:
        return f"IntArray({list(self)})"


def read_shape(value: Any, name: str) -> IntArray:
    """An IntArray with one number per axis. A longer one is refused before it is read."""
    if not isinstance(value, (list, tuple)) or len(value) > MAX_RANK:
        require_at_most(value, MAX_RANK, name, "rank limit")
    return IntArray(value, name=name)


def read_single(value: Any, name: str) -> IntArray:
    """An IntArray of exactly one number."""
    if type(value) is int:
        return IntArray([value], name=name)
    if isinstance(value, SEQUENCES) or any(n not in (1, -1) for n in shape_of(value)):
        raise TypeError(f"{name} must be a single integer, got {describe(value)}")
    return IntArray(value, name=name)


def read_size(value: Any, name: str) -> IntArray:
    """An IntArray of exactly one number, which is not negative."""
    size = read_single(value, name)
    if size[0] < 0:
        raise ValueError(f"{name} must not be negative, got {size[0]}")
    return size


def require_known(numbers: IntArray, name: str) -> Shape:
    """The numbers of an argument that decides the form of a program, so cannot wait for a run."""
    if numbers.program is not None:
        raise TypeError(f"{name} must be known when the program is built, got {numbers.tensors[0]}")
    return tuple(numbers)


def require_at_most(value: Any, most: int, name: str, limit: str = "limit") -> None:
    """Refuse a list or a tensor with too many entries, before any is read."""
    count = length(value) if isinstance(value, SEQUENCES) else math.prod(shape_of(value))
    if count > most:
        raise ValueError(f"{name} has {brief(count)} entries, above the {limit} of {most:,}")


def _read_all(value: Any, name: str) -> np.ndarray:
    if isinstance(value, int | np.integer) and not isinstance(value, bool | np.timedelta64):
        require_not_derived(value, name)
        return np.array([int(value)], object)
    if is_array_like(value):
        require_at_most(value, MAX_PARTS, name)
        tensor = value if isinstance(value, Tensor) else Tensor(view_array(value, name))
        if tensor.dtype.kind in "iu":
            if -1 in tensor.shape:
                raise ValueError(f"{name} must have a known length, got {tensor}")
            if tensor.program is not None:
                return np.array([UNKNOWN] * tensor.size, object)
            return tensor._array.reshape(-1)
    raise TypeError(f"{name} must hold integers, got {describe(value)}")


def _read_entry(entry: Any, name: str) -> int:
    numbers = _read_all(entry, name)
    if not numbers.size:
        raise ValueError(f"{name} must not list an empty tensor, got {describe(entry)}")
    if numbers.min() != numbers.max():
        warnings.warn(
            f"{name} lists a tensor holding {numbers[:8].tolist()}; only its first element counts",
            stacklevel=4,
        )
    return numbers.item(0)
