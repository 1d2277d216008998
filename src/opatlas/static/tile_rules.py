"""What only a static program needs to know of tile: how to rewrite it, and what Paddle refuses."""

from typing import Any

from opatlas.core.int_array import IntArray
from opatlas.core.registry import OPERATORS
from opatlas.core.tensor import Tensor
from opatlas.ops.reshape import expand, reshape
from opatlas.ops.tile import aligned


def by_broadcasting(x: Tensor, repeat_times: IntArray) -> Tensor:
    """Put a new axis before each repeated one, broadcast along it, and merge the two."""
    opened, spread, merged = [], [], []
    counts = _entries(repeat_times)
    for size, count in aligned(x.sizes, counts):
        once = isinstance(count, int) and count == 1
        opened += [size] if once else [1, size]
        spread += [size] if once else [count, size]
        merged += [size if once else count * size]
    return reshape(expand(reshape(x, opened), spread), merged)


def _entries(numbers: IntArray) -> list[Any]:
    """Each number as an int, or as the 0-d tensor that it comes from."""
    entries: Any = numbers if numbers.source is None else numbers.source
    if isinstance(entries, Tensor):
        return [reshape(entries, [-1])[k] for k in range(len(numbers))]
    return [reshape(n, [-1])[0] if isinstance(n, Tensor) and n.shape else n for n in entries]


def as_in_paddle(x: Tensor, repeat_times: IntArray) -> None:
    """A program that Paddle could not run is no use to a porter."""
    if x.program is None:
        return
    if x.dtype.name in ("uint8", "int8", "int16"):
        raise TypeError(f"tile: x must not be uint8, int8 or int16 in a static program, got {x}")
    if x.dtype == bool and not x.stop_gradient:
        raise ValueError(f"tile: x must have stop_gradient=True if it is bool, got {x}")


OPERATORS["tile"].decompose = by_broadcasting
OPERATORS["tile"].static_rule = as_in_paddle
