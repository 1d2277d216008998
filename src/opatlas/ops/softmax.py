"""softmax: scores become probabilities."""

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Axis, Data, DType, composite, primitive
from opatlas.ops.casting import converted
from opatlas.ops.functions import Floats, exp
from opatlas.values.dtypes import as_float
from opatlas.values.shapes import Spec
from opatlas.values.sums import accumulator


def _shape(x: Spec, axis: int) -> Spec:
    return Spec((*x.shape[:axis], 1, *x.shape[axis + 1 :]), x.dtype)


@primitive(shape=_shape)
def _peak(x: Data, axis: int) -> np.ndarray:
    """The largest score, as a constant: a shift changes neither the result nor its gradient."""
    return x.max(axis, keepdims=True, initial=-np.inf)


@composite
def softmax(x: Floats, axis: Axis = -1, dtype: DType | None = None) -> Tensor:
    """``exp(x)``, scaled to add up to 1 along ``axis``. It is Paddle's ``nn.functional.softmax``.

    >>> oa.softmax([1000.0, 1000.0, float("-inf")]).tolist()
    [0.5, 0.5, 0.0]
    """
    dtype = x.dtype if dtype is None else dtype
    if dtype.kind == "c" or as_float(dtype) != dtype:
        raise TypeError(f"softmax: x and dtype must be real and floating, got {dtype}")
    scores = converted(converted(x, dtype, "softmax: x"), accumulator(dtype))
    powers = exp(scores - _peak(scores, axis))
    return converted(powers / powers.sum(axis, keepdim=True), dtype)
