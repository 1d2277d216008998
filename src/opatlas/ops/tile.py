"""tile: out[i, j] = x[i % rows, j % columns]."""

from __future__ import annotations

from collections.abc import Iterator
from operator import mul
from typing import Any

import numpy as np

from opatlas.core.int_array import IntArray, read_shape
from opatlas.core.operator import Case, Operator
from opatlas.core.samples import BLOCK_EDGES, LONG_SIZES, random_shape, sample
from opatlas.core.shapes import Shape, Spec, pad_left, require_sizes
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.ops.copies import fill_with_copies, sizes, sum_like
from opatlas.ops.reshape import expand, reshape


def _aligned(shape: Any, repeats: Any) -> list[tuple[Any, Any]]:
    """Each axis's size with its count. The shorter of the two is padded with 1s on the left."""
    return list(zip(pad_left(shape, len(repeats)), pad_left(repeats, len(shape))))


def _tiled(shape: Shape, repeats: Shape) -> Shape:
    return tuple(map(mul, pad_left(shape, len(repeats)), pad_left(repeats, len(shape))))


def _infer(x: Spec | np.ndarray, repeats: Shape) -> Spec:
    require_sizes(repeats, "tile: repeat_times")
    return Spec(_tiled(x.shape, repeats), x.dtype)


def _decompose(x: Tensor, repeats: IntArray) -> Tensor:
    """Put a new axis before each repeated one, broadcast along it, and merge the two."""
    counts: Any = repeats if repeats.source is None else repeats.source
    if isinstance(counts, Tensor):
        counts = [reshape(counts, [-1])[axis] for axis in range(len(repeats))]
    counts = [reshape(n, [-1])[0] if isinstance(n, Tensor) and n.shape else n for n in counts]
    opened, spread, merged = [], [], []
    for size, count in _aligned(sizes(x), counts):
        once = isinstance(count, int) and count == 1
        opened += [size] if once else [1, size]
        spread += [size] if once else [count, size]
        merged += [size if once else count * size]
    return reshape(expand(reshape(x, opened), spread), merged)


def _static_rule(x: Tensor, repeats: IntArray) -> None:
    # Paddle's static tile refuses these, and a program that it could not run is no use to a porter.
    if x.program is None:
        return
    if x.dtype.name in ("uint8", "int8", "int16"):
        raise TypeError(f"tile: x must not be uint8, int8 or int16 in a static program, got {x}")
    if x.dtype == bool and not x.stop_gradient:
        raise ValueError(f"tile: x must have stop_gradient=True if it is bool, got {x}")


def _equation(x: Any = None, repeat_times: Any = None, **aliases: Any) -> str:
    shape = np.shape(aliases["input"] if x is None else x)
    repeats = IntArray(aliases["dims"] if repeat_times is None else repeat_times)
    rank = max(len(shape), len(repeats))
    letters = list("ijklmn"[:rank]) if rank <= 6 else [f"i{axis}" for axis in range(rank)]
    terms = [
        letter if count == 1 else f"{letter} % {size}"
        for letter, (size, count) in zip(letters, _aligned(shape, repeats))
    ]
    return f"out[{', '.join(letters) or '()'}] = x[{', '.join(terms[rank - len(shape) :]) or '()'}]"


def _cases(dtype: np.dtype) -> Iterator[Case]:
    for shape, repeats in [
        *[((), repeats) for repeats in [(), (2,), (3,), (2, 3)]],
        *[((2, 3), repeats) for repeats in [(), (2,), (2, 3), (2, 1, 2), (0, 2)]],
        ((3,), (1, 0, 2)),
        ((2, 0), (1,)),
        ((2, 100), (0,)),
        ((100,), (2,)),
        ((120,), (2, 2)),
        ((12, 14), (1, 1)),
        ((12, 14), (2, 3)),
        ((2, 10, 5), (1, 1, 1)),
        ((2, 10, 5), (2, 2)),
        ((2, 4, 15), (2, 1, 4)),
        ((2, 4, 5, 7), (3, 2, 1, 2)),
        ((1, 2, 3, 4, 5), (1, 1, 1, 2, 1, 2, 1)),
        ((1, 2, 3, 4, 5, 1, 2), (3, 2, 2, 1, 1, 2, 1)),
    ]:
        yield sample(shape, dtype), repeats


def _kernel_cases(dtype: np.dtype, rng: np.random.Generator) -> Iterator[Case]:
    yield from _cases(dtype)
    for shape, repeats in [
        *[((2,), (2,)), ((2, 2), (2,)), ((2, 1), (1, 3)), ((2, 3), (3, 1)), ((0, 3), (2, 2))],
        *[(shape, (2, 1, 4)) for shape in [(4, 4, 5), (2, 4, 5), (100, 4, 5)]],
        *[((2, 3), (1, 1, 1)), ((2, 3, 4), (3, 2, 1, 1, 1))],
        ((4, 2, 2, 2, 6), (2, 3, 4, 5, 7)),
        ((2, 2, 2, 2, 2, 6), (2, 2, 3, 4, 5, 7)),
        *[((size,), (2,)) for size in BLOCK_EDGES + LONG_SIZES],
        *[((2,), (count,)) for count in (9, 33, 65, 257, 4096)],
        *[((33, 65), (2, 3)), ((1025, 2), (2, 2)), ((2, 1025), (2, 2)), ((1, 2), (5000, 1))],
        *[(random_shape(rng), random_shape(rng, 3)) for _ in range(6)],
    ]:
        yield sample(shape, dtype), repeats


def _interleave(x: np.ndarray, repeats: Shape) -> np.ndarray:
    out = x.reshape(pad_left(x.shape, len(repeats)))
    for axis, count in enumerate(pad_left(repeats, x.ndim)):
        out = out.repeat(count, axis)
    return out


TILE = Operator(
    "tile",
    forward=lambda x, repeats: fill_with_copies(x, _tiled(x.shape, repeats)),
    infer=_infer,
    gradient=lambda g, out, x, repeats: [sum_like(g, x)],
    cases=_cases,
    rejected=[
        (ValueError, (np.ones(2), (-1,))),
        (ValueError, (np.ones((2, 3)), (0, -1))),
        (ValueError, (np.ones((2, 0)), (-1, 1))),
        (TypeError, (np.ones(2), (2.5,))),
        (TypeError, (np.ones(2), (True,))),
    ],
    kernel_cases=_kernel_cases,
    lookalikes={
        "repeats each element (repeat_interleave); tile repeats the whole block": _interleave,
        "matches short repeats with the first axes; they belong to the last": (
            lambda x, repeats: np.tile(x, repeats + (1,) * (x.ndim - len(repeats)))
        ),
        "has the axes of the repeats swapped": lambda x, repeats: np.tile(x, repeats[::-1]),
        "lays the copies end to end in memory, which is right only along the first axis": (
            lambda x, repeats: np.resize(x, _infer(x, repeats).shape)
        ),
        "treats 0 copies as 1": lambda x, repeats: np.tile(x, [n or 1 for n in repeats]),
    },
    moves=("x",),
    equation=_equation,
    decompose=_decompose,
    static_rule=_static_rule,
)


@TILE.entry
def tile(x: Any = None, repeat_times: Any = None, *, input: Any = None, dims: Any = None) -> Tensor:
    """Lay whole copies of ``x`` side by side, ``repeat_times[k]`` of them along axis k.

    The shorter of ``x.shape`` and ``repeat_times`` is padded with 1s on the left. A count of 0
    gives an empty result. ``input`` and ``dims`` are other names for the two arguments.

    >>> oa.tile([1, 2, 3], [2, 2])
    Tensor([[1, 2, 3, 1, 2, 3],
            [1, 2, 3, 1, 2, 3]], dtype=int64)
    """
    x = _either(x, input, "x", "input")
    repeat_times = _either(repeat_times, dims, "repeat_times", "dims")
    return TILE(as_tensor(x, "tile: x"), read_shape(repeat_times, "tile: repeat_times"))


def _either(value: Any, aliased: Any, name: str, alias: str) -> Any:
    if (value is None) == (aliased is None):
        got = "None" if value is None else "both"
        raise TypeError(f"tile: {name} must be given once, as {name} or as {alias}, got {got}")
    return aliased if value is None else value
