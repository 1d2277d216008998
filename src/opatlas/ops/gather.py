"""gather and gather_nd: an index picks whole slices of x. Gradients of a slice picked twice add."""

from typing import Any

import numpy as np

from opatlas.core.dtypes import INT64
from opatlas.core.int_array import IntArray
from opatlas.core.operator import Case, Gradients, Operator
from opatlas.core.samples import and_sized, ints, sample
from opatlas.core.shapes import UNKNOWN, Spec
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.ops.arguments import on_axis, positions, read_axis, read_ids, take, with_size
from opatlas.ops.copies import sizes
from opatlas.ops.origins import send_back
from opatlas.ops.rows import add_rows, count_ids
from opatlas.ops.transpose import swap_axes


def index_shape(index: Spec, name: str) -> tuple[int, ...]:
    """What an index puts in the place of its axis: nothing if it is 0-d, or else its length."""
    return (count_ids(index, name),) if index.shape else ()


AS_ROWS = Operator(
    "as_rows",
    forward=lambda index, size: positions(index.ravel(), size[0], "index"),
    infer=lambda index, size: Spec(index.shape[:1] or (1,), INT64),
    cases=lambda dtype: [(ints([[2], [-1]], "int32"), 3), (ints(1), 3)],
)


@AS_ROWS.entry
def as_rows(index: Tensor, size: Any) -> Tensor:
    """A valid index as one line of int64, with none counted from the end."""
    return AS_ROWS(index, IntArray(size))


def add_along(g: Tensor, rows: Tensor, axis: int, size: Any) -> Tensor:
    """add_rows, along any axis."""
    return swap_axes(add_rows(swap_axes(g, 0, axis), rows, size), 0, axis)


def _gather(x: np.ndarray, index: np.ndarray, axis: int) -> np.ndarray:
    index = index.ravel() if index.ndim else index
    return take(x, positions(index, x.shape[axis], "gather: index"), axis)


def _gather_gradient(g: Tensor, out: Tensor, x: Tensor, index: Tensor, axis: int) -> Gradients:
    size, g = sizes(x)[axis], g if index.ndim else g[on_axis(axis, None)]
    return [add_along(g, as_rows(index, size), axis, size)]


def _infer_nd(x: Spec, index: Spec) -> Spec:
    if not index.shape or index.shape[-1] is UNKNOWN or index.shape[-1] > len(x.shape):
        rule = f"must have a last axis of known size, at most the rank of x, {len(x.shape)}"
        raise ValueError(f"gather_nd: index {rule}, got shape {index.shape}")
    return Spec(index.shape[:-1] + x.shape[index.shape[-1] :], x.dtype)


def _gather_nd(x: np.ndarray, index: np.ndarray) -> np.ndarray:
    key = [
        positions(index[..., axis], x.shape[axis], f"gather_nd: index, for axis {axis},")
        for axis in range(index.shape[-1])
    ]
    return np.broadcast_to(x[tuple(key)], index.shape[:-1] + x.shape[len(key) :])


def _gather_cases(dtype: np.dtype) -> list[Case]:
    return [
        (sample(shape, dtype), index, axis)
        for shape, index, axis in [
            *[((2,), ints([0, 0]), 0), ((3,), ints([2, 0]), 0), ((3,), ints([-1, 2, -3]), 0)],
            *[((3, 2), ints([2, 0, 2], "int32"), 0), ((2, 3), ints([1, 1, 0, 2]), -1)],
            *[((2, 3), ints(1), 1), ((3, 2), ints([]), 0), ((2, 3, 2), ints([2, 0, 0]), 1)],
        ]
    ]


def _gather_sized(n: int, dtype: np.dtype, rng: np.random.Generator) -> list[Case]:
    one_row = [(sample((2, 1), dtype), np.ones(4096, np.int64), 0)] * (n == 4097)
    wide = [(sample((3, n), dtype), ints([2, 0, 2]), 0)] * (n in (33, 1025))
    return [(sample((n, 2), dtype), rng.integers(0, n, n + 1), 0), *one_row, *wide]


def _nd_cases(dtype: np.dtype) -> list[Case]:
    return [
        (sample(shape, dtype), index)
        for shape, index in [
            *[((2, 3), ints([1, 2])), ((2, 3), ints([[0, 1], [1, 0], [0, 1]], "int32"))],
            *[((2, 3), ints([[-1, -3]])), ((3, 2), ints([[2], [0], [2]]))],
            *[((2, 3, 2), ints([[[1, 2]], [[0, 1]]])), ((2, 3), np.zeros((0, 1), np.int64))],
        ]
    ]


GATHER = Operator(
    "gather",
    forward=_gather,
    infer=lambda x, index, axis: Spec(
        with_size(x.shape, axis, *index_shape(index, "gather: index")), x.dtype
    ),
    gradient=_gather_gradient,
    cases=lambda dtype: [*_gather_cases(dtype), (sample((3,), dtype), ints([[0], [2]]), None)],
    rejected=[
        (IndexError, (np.ones(3), ints([3]), 0)),
        (IndexError, (np.ones(3), ints([-4]), 0)),
        (IndexError, (np.ones(3), ints([0]), 1)),
        (ValueError, (np.ones(3), ints([[0, 1]]), 0)),
        (TypeError, (np.ones(3), np.ones(1), 0)),
    ],
    kernel_cases=and_sized(_gather_cases, _gather_sized),
    lookalikes={
        "clamps a negative index to 0; it counts from the end": (
            lambda x, index, axis: x.take(index, axis, mode="clip")
        ),
        "ignores axis": lambda x, index, axis: x[index],
    },
    moves=("x",),
    equation="along the axis: out[i] = x[index[i]]",
)

GATHER_ND = Operator(
    "gather_nd",
    forward=_gather_nd,
    infer=_infer_nd,
    gradient=lambda g, out, x, index: [send_back(g, x, lambda x: GATHER_ND(x, index))],
    cases=lambda dtype: [*_nd_cases(dtype), (sample((2,), dtype), np.zeros((3, 0), np.int64))],
    rejected=[
        (IndexError, (np.ones((2, 3)), ints([[0, 3]]))),
        (ValueError, (np.ones((2, 3)), ints([[0, 0, 0]]))),
        (ValueError, (np.ones((2, 3)), ints(0))),
    ],
    kernel_cases=and_sized(
        _nd_cases, lambda n, dtype, rng: [(sample((2, n), dtype), rng.integers(0, [2, n], (n, 2)))]
    ),
    lookalikes={
        "reads an address down the first axis of index; it lies along the last": (
            lambda x, index: x[tuple(index)]
        ),
        "reads each address backwards": lambda x, index: _gather_nd(x, index[..., ::-1]),
    },
    moves=("x",),
    equation="each row of index is an address: out[i] = x[*index[i]]",
)


@GATHER.entry
def gather(x: Any, index: Any, axis: Any = None) -> Tensor:
    """Pick whole slices of ``x`` along ``axis``, the first by default: ``out[i] = x[index[i]]``.

    ``index`` has shape (N,) or (N, 1), or is 0-d, which drops the axis. An entry may come more
    than once, and a negative one counts from the end. One out of range is an IndexError.

    >>> oa.gather([[1, 2], [3, 4], [5, 6]], [2, 0, 2]).tolist()
    [[5, 6], [1, 2], [5, 6]]
    """
    x, index = as_tensor(x, "gather: x"), read_ids(index, "gather: index")
    return GATHER(x, index, read_axis(0 if axis is None else axis, x.ndim, "gather: axis"))


@GATHER_ND.entry
def gather_nd(x: Any, index: Any) -> Tensor:
    """Look up addresses. Each lies along the last axis of ``index``, and indexes x's first axes.

    A short address picks a whole slice. The entries follow the rules of :func:`gather`.

    >>> oa.gather_nd([[1, 2], [3, 4]], [[1, 0], [0, 1]]).tolist()
    [3, 2]
    """
    return GATHER_ND(as_tensor(x, "gather_nd: x"), read_ids(index, "gather_nd: index"))
