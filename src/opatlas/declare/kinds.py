"""What a parameter can be. Where a kind depends on a tensor, that is the first one moved."""

from typing import Annotated, Any

import numpy as np

from opatlas.core.int_array import read_shape, read_size
from opatlas.core.registry import Kind
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.declare import readers
from opatlas.values.arrays import read_flag, unboxed
from opatlas.values.dtypes import FLOAT32, read_dtype


def first(before: list[Any]) -> Tensor:
    """The first argument, or the first of its parts."""
    return before[0][0] if isinstance(before[0], list) else before[0]


def _updates(value: Any, name: str, before: list[Any]) -> Tensor:
    return readers.read_like(unboxed(value), first(before), name)


def _number(value: Any, name: str, before: list[Any]) -> Any:
    return readers.read_number(value, first(before).dtype, name)


def _dtype(value: Any, name: str, before: list[Any]) -> np.dtype:
    return read_dtype(value, name, getattr(before[0], "dtype", FLOAT32))


def alone(read: Any) -> Any:
    """A reader that has no use for the arguments before it."""
    return lambda value, name, before: read(value, name)


def with_rank(read: Any, new_axes: int = 0) -> Any:
    """A reader of axes, which is told how many the first argument has."""
    return lambda value, name, before: read(value, first(before).ndim + new_axes, name)


def one_of(*words: str) -> Kind:
    """The kind of a mode: ``Annotated[str, one_of("assign", "add")]``."""
    return Kind("word", lambda value, name, _: readers.read_word(value, words, name), words=words)


# Tensors whose elements go into the result: any one, a list of one dtype, one of the first's dtype.
Data = Annotated[Any, Kind("tensor", alone(as_tensor), "moved")]
Parts = Annotated[Any, Kind("parts", alone(readers.read_alike), "moved")]
Updates = Annotated[Any, Kind("tensor", _updates, "moved")]
# A tensor that gives only its shape and dtype.
Template = Annotated[Any, Kind("tensor", alone(as_tensor), "shown")]
# Tensors that say where the elements go.
Index = Annotated[Any, Kind("ids", alone(readers.read_ids), "steers")]
Mask = Annotated[Any, Kind("mask", alone(readers.read_mask), "steers")]
# Numbers that a static program may learn only when it runs. Each comes as a tuple.
Sizes = Annotated[Any, Kind("ints", alone(read_shape))]
Size = Annotated[Any, Kind("int", alone(read_size))]
# Settings, which must be known when a program is built. An axis comes counted from the front.
Axis = Annotated[Any, Kind("int", with_rank(readers.read_axis), is_axis=True)]
Axes = Annotated[Any, Kind("ints", with_rank(readers.read_axes), is_axis=True)]
Int = Annotated[Any, Kind("int", alone(readers.read_int))]
Flag = Annotated[Any, Kind("flag", alone(read_flag))]
Number = Annotated[Any, Kind("number", _number)]
# None stands for the first argument's dtype, or for float32 if that is no tensor.
DType = Annotated[Any, Kind("dtype", _dtype)]
