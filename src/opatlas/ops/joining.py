"""concat and stack join tensors, and split cuts one apart. A join's gradient is a cut."""

import itertools
from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.arrays import SEQUENCES, describe, is_array_like, shape_of
from opatlas.core.int_array import IntArray
from opatlas.core.operator import Case, Gradients, Operator
from opatlas.core.samples import and_sized, sample, samples
from opatlas.core.shapes import MAX_PARTS, UNKNOWN, Shape, Spec, clash
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.ops.arguments import (
    on_axis,
    read_axis,
    read_int,
    read_like,
    read_numbers,
    read_parts,
    require_part_count,
    with_size,
)
from opatlas.ops.copies import sizes
from opatlas.ops.full import zeros_like

_SECTIONS = "split: num_or_sections"


def _common(shapes: list[Shape], rule: str, parts: list[Spec]) -> Shape:
    """The one shape that all of `shapes` must be, with each size that any of them knows."""
    known = shapes[0]
    for k, shape in enumerate(shapes):
        if clash(shape, known):
            raise ValueError(f"{rule}, got {parts[0].shape} and, as x[{k}], {parts[k].shape}")
        known = tuple(n if m is UNKNOWN else m for m, n in zip(known, shape))
    return known


def _infer_concat(*args: Any) -> Spec:
    *parts, axis = args
    rule = f"concat: x must hold tensors that differ in shape only on axis {axis}"
    masked = [tuple(0 if k == axis else n for k, n in enumerate(part.shape)) for part in parts]
    shape = _common(masked, rule, parts)
    return Spec(with_size(shape, axis, sum(part.shape[axis] for part in parts)), parts[0].dtype)


def _infer_stack(*args: Any) -> Spec:
    *parts, axis = args
    shape = _common([part.shape for part in parts], "stack: x must hold one shape", parts)
    return Spec((*shape[:axis], len(parts), *shape[axis:]), parts[0].dtype)


def _lengths(size: int, sections: int | Shape) -> list[int]:
    def refuse(rule: str) -> ValueError:
        got = sections if isinstance(sections, int) else describe(list(sections))
        return ValueError(f"{_SECTIONS} {rule}, got {got}")

    if isinstance(sections, int):
        if size % sections != 0:
            raise refuse(f"must divide the size of the axis, {size}")
        return [size // sections] * sections
    if any(n < -1 for n in sections) or sum(n == -1 for n in sections) > 1:
        raise refuse("must hold no negative number but a single -1")
    rest = size - sum(0 if n == -1 else n for n in sections)
    if rest < 0 or (rest > 0 and -1 not in sections):
        raise refuse(f"must add up to the size of the axis, {size}")
    return [rest if n == -1 else n for n in sections]


def _split(x: np.ndarray, sections: int | Shape, axis: int) -> list[np.ndarray]:
    cuts = itertools.accumulate(_lengths(x.shape[axis], sections), initial=0)
    return [x[on_axis(axis, slice(*cut))] for cut in itertools.pairwise(cuts)]


def _concat_gradient(g: Tensor, out: Tensor, *args: Any) -> Gradients:
    *parts, axis = args
    return SPLIT(g, IntArray([sizes(part)[axis] for part in parts]), axis)


def _stack_gradient(g: Tensor, out: Tensor, *args: Any) -> Gradients:
    *parts, axis = args
    return [piece[on_axis(axis, 0)] for piece in SPLIT(g, len(parts), axis)]


def _split_gradient(g: dict[int, Tensor], out: Tensor, x: Tensor, *how: Any) -> Gradients:
    def joined() -> Tensor:
        pieces = enumerate(SPLIT(x, *how))
        return CONCAT(*[g[k] if k in g else zeros_like(piece) for k, piece in pieces], how[-1])

    return [joined]


def _concat_cases(dtype: np.dtype) -> list[Case]:
    joins: list[tuple[list[Shape], int]] = [([(2,)], 0), ([(2,), (1,)], 0), ([(1, 2), (2, 2)], 0)]
    joins += [([(2, 1), (2, 3), (2, 2)], -1), ([(2, 2), (2, 0), (2, 1)], 1)]
    joins += [([(0, 2), (0, 1)], 1), ([(2, 1, 3), (2, 2, 3)], -2)]
    return [(samples(shapes, dtype), axis) for shapes, axis in joins]


def _stack_cases(dtype: np.dtype) -> list[Case]:
    return [
        (samples([shape] * count, dtype), axis)
        for shape, count, axis in [
            *[((), 2, 0), ((2,), 1, 0), ((2,), 2, 1), ((3,), 2, 0), ((2, 3), 2, -1)],
            *[((2, 3), 4, 1), ((2, 0), 3, -3)],
        ]
    ]


def _split_cases(dtype: np.dtype) -> list[Case]:
    return [
        (sample(shape, dtype), sections, axis)
        for shape, sections, axis in [
            *[((2,), 1, 0), ((6,), 2, 0), ((6,), (2, 4), 0), ((2, 4), 2, -1), ((0, 2), 2, 1)],
            *[((2, 3), (1, 0, 2), 1), ((2, 3, 2), (2, 1), -2)],
        ]
    ]


_PAIR = [np.ones((2, 2)), np.ones((2, 3))]
_NOT_JOINED = [
    (ValueError, ([], 0)),
    (ValueError, (_PAIR, 0)),
    (ValueError, ([np.ones((2, 2)), np.ones(0)], 0)),
    (TypeError, ([np.ones(2), np.ones(2, np.float32)], 0)),
    (IndexError, (_PAIR[:1], 3)),
]
_END_TO_END = "lays the inputs end to end in memory, which is right only along the first axis"

CONCAT = Operator(
    "concat",
    forward=lambda *args: np.concatenate(args[:-1], args[-1]),
    infer=_infer_concat,
    gradient=_concat_gradient,
    cases=_concat_cases,
    rejected=_NOT_JOINED,
    kernel_cases=and_sized(
        _concat_cases,
        lambda n, dtype, rng: [(samples([(2, n)] + [(2, 1)] * (n % 128 + 1), dtype), 1)],
    ),
    lookalikes={
        _END_TO_END: lambda x, axis: np.concatenate(x, None).reshape(np.concatenate(x, axis).shape),
        "adds a new axis, as stack does": np.stack,
    },
    moves=("x",),
)

STACK = Operator(
    "stack",
    forward=lambda *args: np.stack(args[:-1], args[-1]),
    infer=_infer_stack,
    gradient=_stack_gradient,
    cases=_stack_cases,
    rejected=_NOT_JOINED,
    kernel_cases=and_sized(
        _stack_cases, lambda n, dtype, rng: [(samples([(n,)] * (n if n < 40 else 2), dtype), 1)]
    ),
    lookalikes={
        _END_TO_END: lambda x, axis: np.stack(x).reshape(np.stack(x, axis).shape),
        "joins along an axis that is there already, as concat does": np.concatenate,
        "counts a negative axis in the inputs; it is an axis of the result": (
            lambda x, axis: np.stack(x, axis + x[0].ndim if axis < 0 else axis)
        ),
    },
    moves=("x",),
)

SPLIT = Operator(
    "split",
    forward=_split,
    infer=lambda x, sections, axis: [
        Spec(with_size(x.shape, axis, n), x.dtype) for n in _lengths(x.shape[axis], sections)
    ],
    gradient=_split_gradient,
    cases=lambda dtype: [*_split_cases(dtype), (sample((6,), dtype), (1, -1, 2), 0)],
    rejected=[
        (ValueError, (np.ones(6), sections, 0)) for sections in [4, 0, -1, (2, 3), (-1, -1), ()]
    ],
    kernel_cases=and_sized(
        _split_cases, lambda n, dtype, rng: [(sample((2, n), dtype), (1, n - 3, 2), 1)]
    ),
    lookalikes={
        "reads the list as places to cut; it gives the sizes of the parts": np.split,
        "reads the number as the size of a part; it is how many there are": (
            lambda x, size, axis: np.split(x, range(size, x.shape[axis], size), axis)
        ),
    },
    moves=("x",),
)


def _read_parts(x: Any, name: str) -> list[Tensor]:
    """Tensors of one dtype. Python lists take that of the first real tensor, or else their own."""
    parts = read_parts(x, name)
    like = next((part for part, given in zip(parts, x) if is_array_like(given)), None)
    if like is None:
        like = max(parts, key=lambda p: (p.size > 0, p.dtype in dtypes.INEXACT, p.dtype.itemsize))
    return [
        part if part.dtype == like.dtype else read_like(x[k], like, f"{name}[{k}]")
        for k, part in enumerate(parts)
    ]


@CONCAT.entry
def concat(x: Any, axis: Any = 0) -> Tensor:
    """Join a list of tensors end to end along ``axis``. They share a dtype and their other sizes.

    >>> oa.concat([[1, 2], [3]]).tolist()
    [1, 2, 3]
    """
    parts = _read_parts(x, "concat: x")
    return CONCAT(*parts, read_axis(axis, parts[0].ndim, "concat: axis"))


@STACK.entry
def stack(x: Any, axis: Any = 0) -> Tensor:
    """Join a list of tensors of one shape and dtype along a new axis, the result's ``axis``.

    >>> oa.stack([[1, 2], [3, 4]], axis=1).tolist()
    [[1, 3], [2, 4]]
    """
    parts = _read_parts(x, "stack: x")
    return STACK(*parts, read_axis(axis, parts[0].ndim + 1, "stack: axis"))


@SPLIT.entry
def split(x: Any, num_or_sections: Any, axis: Any = 0) -> list[Tensor]:
    """Cut ``x`` along ``axis``, into that number of equal parts or into parts of the listed sizes.

    One listed size may be -1, for what is left over.

    >>> [part.tolist() for part in oa.split([1, 2, 3, 4], [1, -1])]
    [[1], [2, 3, 4]]
    """
    x, given = as_tensor(x, "split: x"), num_or_sections
    axis = read_axis(axis, x.ndim, "split: axis")
    if isinstance(given, SEQUENCES) or shape_of(given):
        sections = read_numbers(given, MAX_PARTS, _SECTIONS)
        require_part_count(len(sections), _SECTIONS)
        return SPLIT(x, sections, axis)
    require_part_count(count := read_int(given, _SECTIONS), _SECTIONS)
    return SPLIT(x, count, axis)
