"""transpose: axis k of the result is axis perm[k] of x."""

from typing import Any

import numpy as np

from opatlas.core.operator import Case, Operator
from opatlas.core.samples import and_sized, sample
from opatlas.core.shapes import Spec
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.ops.arguments import read_axes


def _cases(dtype: np.dtype) -> list[Case]:
    return [
        (sample(shape, dtype), perm)
        for shape, perm in [
            *[((), ()), ((3,), (0,)), ((2, 3), (0, 1)), ((2, 3), (1, 0)), ((2, 2), (-1, 0))],
            *[((2, 2, 2), (1, 2, 0)), ((2, 3, 4), (2, 0, 1)), ((2, 0, 3), (2, 1, 0))],
            *[((2, 3, 2, 4), (0, 2, 1, 3)), ((2, 1, 3, 2, 1, 2), (5, 0, 3, 1, 4, 2))],
        ]
    ]


TRANSPOSE = Operator(
    "transpose",
    forward=np.transpose,
    infer=lambda x, perm: Spec(tuple(x.shape[axis] for axis in perm), x.dtype),
    gradient=lambda g, out, x, perm: [transpose(g, [perm.index(k) for k in range(len(perm))])],
    cases=_cases,
    rejected=[
        (ValueError, (np.ones((2, 3, 2)), (1, 0))),
        (ValueError, (np.ones((2, 3)), (0, 0))),
        (IndexError, (np.ones((2, 3)), (0, 2))),
    ],
    kernel_cases=and_sized(
        _cases, lambda n, dtype, rng: [(sample((n, 35 if n < 300 else 2), dtype), (1, 0))]
    ),
    lookalikes={
        "sends axis k to place perm[k]; it is axis perm[k] that comes to place k": (
            lambda x, perm: np.moveaxis(x, range(x.ndim), perm)
        ),
        "only changes the shape, as reshape does": (
            lambda x, perm: x.reshape(x.transpose(perm).shape)
        ),
    },
    moves=("x",),
)


@TRANSPOSE.entry
def transpose(x: Any, perm: Any) -> Tensor:
    """Reorder the axes: axis k of the result is axis ``perm[k]`` of ``x``.

    >>> oa.transpose([[1, 2, 3], [4, 5, 6]], [1, 0]).tolist()
    [[1, 4], [2, 5], [3, 6]]
    """
    x = as_tensor(x, "transpose: x")
    axes = read_axes(perm, x.ndim, "transpose: perm")
    if len(axes) != x.ndim:
        raise ValueError(f"transpose: perm must list every axis of {x.shape}, got {list(axes)}")
    return TRANSPOSE(x, axes)


def swap_axes(x: Tensor, a: int, b: int) -> Tensor:
    perm = list(range(x.ndim))
    perm[a], perm[b] = perm[b], perm[a]
    return x if a == b else TRANSPOSE(x, tuple(perm))
