"""The matrix product, `x @ y`."""

from typing import Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Data, primitive
from opatlas.ops.arithmetic import as_number, read_operands
from opatlas.ops.casting import conjugate
from opatlas.ops.primitives import sum_like
from opatlas.ops.transpose import moveaxis
from opatlas.values import dtypes
from opatlas.values.shapes import Spec, broadcast
from opatlas.values.sums import accumulator


def _shape(x: Spec, y: Spec) -> Spec:
    if x.shape[-1] != y.shape[-2]:
        rule = "must have as many columns as y has rows"
        raise ValueError(f"matmul: x {rule}, got {x.shape} and {y.shape}")
    batch = broadcast(x.shape[:-2], y.shape[:-2], "matmul: the leading axes of x and y")
    return Spec((*batch, x.shape[-2], y.shape[-1]), x.dtype)


@primitive(
    shape=_shape,
    vjp={
        "x": lambda g, x, y: sum_like(g @ conjugate(moveaxis(y, -1, -2)), x),
        "y": lambda g, x, y: sum_like(conjugate(moveaxis(x, -1, -2)) @ g, y),
    },
)
def _matmul(x: Data, y: Data) -> np.ndarray:
    # BLAS rounds differently for each memory layout, and a tensor's value must not depend on one.
    left, right = (np.ascontiguousarray(a, accumulator(x.dtype)) for a in (x, y))
    return dtypes.cast(left @ right, x.dtype)


def matmul(x: Any, y: Any) -> Tensor:
    x, y = read_operands("matmul", x, y, as_number)
    if not x.ndim or not y.ndim:
        raise ValueError(f"matmul: x and y must not be 0-d, got shapes {x.shape} and {y.shape}")
    # A vector takes part as a single row on the left, or a single column on the right.
    out = _matmul(x[None] if x.ndim == 1 else x, y[:, None] if y.ndim == 1 else y)
    out = out[..., 0, :] if x.ndim == 1 else out
    return out[..., 0] if y.ndim == 1 else out
