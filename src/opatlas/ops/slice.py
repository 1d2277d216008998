"""slice: a box cut out of x, with corners that a static program may learn only when it runs."""

from typing import Any

import numpy as np

from opatlas.core.int_array import read_shape
from opatlas.core.operator import Case, Operator
from opatlas.core.samples import and_sized, sample
from opatlas.core.shapes import UNKNOWN, Shape, Spec
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.ops.arguments import read_axes
from opatlas.ops.origins import send_back


def _infer(x: Spec, axes: Shape, starts: Shape, ends: Shape) -> Spec:
    if not len(axes) == len(starts) == len(ends):
        got = f"{len(axes)}, {len(starts)} and {len(ends)}"
        raise ValueError(f"slice: axes, starts and ends must be equally long, got {got} entries")
    shape = list(x.shape)
    for axis, start, end in zip(axes, starts, ends):
        is_unknown = any(n is UNKNOWN for n in (shape[axis], start, end))
        shape[axis] = UNKNOWN if is_unknown else len(range(shape[axis])[start:end])
    return Spec(tuple(shape), x.dtype)


def _forward(x: np.ndarray, axes: Shape, starts: Any, ends: Any) -> np.ndarray:
    key = [np.s_[:]] * x.ndim
    for axis, start, end in zip(axes, starts, ends):
        key[axis] = np.s_[start:end]
    return x[tuple(key)]


def _cases(dtype: np.dtype) -> list[Case]:
    return [
        (sample(shape, dtype), *box)
        for shape, *box in [
            *[((4,), (0,), (start,), (end,)) for start, end in [(1, 3), (-3, -1), (-9, 9), (3, 1)]],
            *[((2, 3), (-1,), (1,), (2**31 - 1,)), ((3, 4), (1, 0), (1, 0), (3, 2))],
            *[((2, 3, 4), (0, 2), (1, -3), (2, 9)), ((0, 3), (1,), (0,), (2,))],
        ]
    ]


SLICE = Operator(
    "slice",
    forward=_forward,
    infer=_infer,
    gradient=lambda g, out, x, *box: [send_back(g, x, lambda x: SLICE(x, *box))],
    cases=_cases,
    rejected=[
        (IndexError, (np.ones((2, 3)), (2,), (0,), (1,))),
        (IndexError, (np.ones((2, 3)), (-3,), (0,), (1,))),
        (ValueError, (np.ones(5), (0, 0), (1, 2), (4, 3))),
        (ValueError, (np.ones(5), (0,), (1, 2), (4,))),
    ],
    kernel_cases=and_sized(
        _cases, lambda n, dtype, rng: [(sample((3, n + 3), dtype), (0, 1), (1, 2), (3, -1))]
    ),
    lookalikes={
        "includes the end; a slice stops before it": (
            lambda x, axes, starts, ends: _forward(x, axes, starts, [n + 1 or None for n in ends])
        ),
        "ignores axes, and cuts the first ones": (
            lambda x, axes, starts, ends: _forward(x, (*range(len(axes)),), starts, ends)
        ),
    },
    moves=("input",),
)


@SLICE.entry
def slice(input: Any, axes: Any, starts: Any, ends: Any) -> Tensor:
    """Keep the places from ``starts[k]`` up to, but not including, ``ends[k]`` on ``axes[k]``.

    As in Python, a negative bound counts from the end, and one that is out of range is moved to
    the nearest edge. For steps, index the tensor: ``x[1:, ::2]``.

    >>> oa.slice([[1, 2, 3], [4, 5, 6]], axes=[1], starts=[-2], ends=[99]).tolist()
    [[2, 3], [5, 6]]
    """
    x = as_tensor(input, "slice: input")
    bounds = read_shape(starts, "slice: starts"), read_shape(ends, "slice: ends")
    return SLICE(x, read_axes(axes, x.ndim, "slice: axes"), *bounds)
