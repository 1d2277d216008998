"""The matrix product, `x @ y`."""

from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.operator import Operator
from opatlas.core.samples import sample
from opatlas.core.shapes import Spec, broadcast
from opatlas.core.summation import accumulator
from opatlas.core.tensor import Tensor
from opatlas.ops.arithmetic import as_number, read_operands
from opatlas.ops.casting import conjugate
from opatlas.ops.copies import sum_like
from opatlas.ops.transpose import swap_axes

_SHAPES = [
    *[((3,), (3,)), ((2, 3), (3,)), ((3,), (3, 2)), ((2, 3), (3, 4))],
    *[((2, 1, 2, 3), (3, 3, 2)), ((2, 0), (0, 3))],
]


def _infer(x: Spec, y: Spec) -> Spec:
    if x.shape[-1] != y.shape[-2]:
        raise ValueError(
            f"matmul: x must have as many columns as y has rows, got {x.shape} and {y.shape}"
        )
    batch = broadcast(x.shape[:-2], y.shape[:-2], "matmul: the leading axes of x and y")
    return Spec((*batch, x.shape[-2], y.shape[-1]), x.dtype)


def _forward(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    # BLAS rounds differently for each memory layout, and a tensor's value must not depend on one.
    left, right = (np.ascontiguousarray(a, accumulator(x.dtype)) for a in (x, y))
    return dtypes.cast(left @ right, x.dtype)


MATMUL = Operator(
    "matmul",
    forward=_forward,
    infer=_infer,
    gradient=lambda g, out, x, y: [
        lambda: sum_like(g @ conjugate(swap_axes(y, -1, -2)), x),
        lambda: sum_like(conjugate(swap_axes(x, -1, -2)) @ g, y),
    ],
    cases=lambda dtype: [(sample(a, dtype), sample(b, dtype, seed=1)) for a, b in _SHAPES],
    rejected=[(ValueError, (np.ones((2, 3)), np.ones((2, 3)))), (ValueError, (np.ones(2), 2.0))],
)


@MATMUL.entry
def matmul(x: Any, y: Any) -> Tensor:
    x, y = read_operands("matmul", x, y, as_number)
    if not x.ndim or not y.ndim:
        raise ValueError(f"matmul: x and y must not be 0-d, got shapes {x.shape} and {y.shape}")
    # A vector takes part as a single row on the left, or a single column on the right.
    out = MATMUL(x[None] if x.ndim == 1 else x, y[:, None] if y.ndim == 1 else y)
    out = out[..., 0, :] if x.ndim == 1 else out
    return out[..., 0] if y.ndim == 1 else out
