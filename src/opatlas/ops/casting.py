"""Steps that leave every element where it is."""

import numpy as np

from opatlas.core.operator import Primitive
from opatlas.core.tensor import Tensor
from opatlas.declare import Data, Template, primitive
from opatlas.ops.primitives import is_known_alike
from opatlas.values import dtypes
from opatlas.values.shapes import Spec, clash, require_within_limits, same_spec


@primitive(shape=lambda x, dtype: Spec(x.shape, dtype), vjp=lambda g, x, dtype: astype(g, x.dtype))
def astype(x: Data, dtype: np.dtype) -> np.ndarray:
    return dtypes.cast(x, dtype)


def converted(x: Tensor, dtype: np.dtype, name: str = "astype: the result") -> Tensor:
    """x in `dtype`, with no step on the tape if it is there already."""
    if x.dtype == dtype:
        return x
    require_within_limits(x.spec.shape, dtype, name)
    return astype(x, dtype)


detach = Primitive("detach", lambda x: x, same_spec)
_conjugate = Primitive("conjugate", np.conjugate, same_spec, lambda g, out, x: [conjugate(g)])


def conjugate(x: Tensor) -> Tensor:
    """As in Paddle and PyTorch, a complex gradient is g times the conjugate of the derivative."""
    return _conjugate(x) if x.dtype.kind == "c" else x


def _require_shape(x: Spec, like: Spec, name: str) -> Spec:
    if clash(x.shape, like.shape):
        raise ValueError(f"{name} must have the output's shape {like.shape}, got {x.shape}")
    return Spec(like.shape, x.dtype)


@primitive(shape=_require_shape, vjp=lambda g, x, like, name: g)
def _same_shape(x: Data, like: Template, name: str) -> np.ndarray:
    return x


def same_shape(x: Tensor, like: Tensor, name: str) -> Tensor:
    """x, once it is seen to have the shape of `like`. An unknown size is seen to at the run."""
    return x if is_known_alike(x, like) else _same_shape(x, like, name)
