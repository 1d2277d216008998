"""Operators that leave every element where it is."""

from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.messages import rename
from opatlas.core.operator import Case, Operator
from opatlas.core.samples import sample
from opatlas.core.shapes import Spec, clash
from opatlas.core.tensor import Tensor, as_tensor


def same_spec(x: Spec | np.ndarray, *others: Any) -> Spec:
    return Spec(x.shape, x.dtype)


def one_tensor(dtype: np.dtype) -> list[Case]:
    return [(sample(shape, dtype),) for shape in [(), (2, 3), (0, 2)]]


def _infer_same_shape(x: Spec | np.ndarray, like: Spec | np.ndarray, name: str) -> Spec:
    if clash(x.shape, like.shape):
        raise ValueError(f"{name} must have the output's shape {like.shape}, got {x.shape}")
    return Spec(like.shape, x.dtype)


ASTYPE = Operator(
    "astype",
    forward=dtypes.cast,
    infer=lambda x, dtype: Spec(x.shape, dtype),
    gradient=lambda g, out, x, dtype: [astype(g, x.dtype)],
    cases=lambda dtype: [(sample((2, 3), dtype), to) for to in (dtypes.FLOAT64, dtypes.INT64)],
    rejected=[(ValueError, (np.ones(2), "float31"))],
)
DETACH = Operator("detach", lambda x: x, same_spec, cases=one_tensor)
IDENTITY = Operator("identity", lambda x: x, same_spec, lambda g, out, x: [g], one_tensor)
CONJUGATE = Operator(
    "conjugate", np.conjugate, same_spec, lambda g, out, x: [conjugate(g)], one_tensor
)
SAME_SHAPE = Operator(
    "same_shape",
    forward=lambda x, like, name: x,
    infer=_infer_same_shape,
    gradient=lambda g, out, x, like, name: [g, None],
    cases=lambda dtype: [(sample((2, 3), dtype), np.zeros((2, 3), int), "x")],
)


@ASTYPE.entry
def astype(x: Any, dtype: Any) -> Tensor:
    x, dtype = as_tensor(x, "astype: x"), dtypes.read_dtype(dtype, "astype: dtype")
    return ASTYPE(x, dtype)


def converted(x: Tensor, dtype: np.dtype, name: str = "astype: the result") -> Tensor:
    """x in `dtype`, with no step on the tape if it is there already."""
    if x.dtype == dtype:
        return x
    try:
        return ASTYPE(x, dtype)
    except ValueError as error:
        rename(error, "astype: the result", name)
        raise


@DETACH.entry
def detach(x: Tensor) -> Tensor:
    return DETACH(x)


@IDENTITY.entry
def identity(x: Tensor) -> Tensor:
    return IDENTITY(x)


@CONJUGATE.entry
def conjugate(x: Tensor) -> Tensor:
    """As in Paddle and PyTorch, a complex gradient is g times the conjugate of the derivative."""
    return CONJUGATE(x) if x.dtype.kind == "c" else x


@SAME_SHAPE.entry
def same_shape(x: Tensor, like: Tensor, name: str) -> Tensor:
    """x, once it is seen to have the shape of `like`. An unknown size is seen to at the run."""
    return x if x.shape == like.shape and -1 not in x.shape else SAME_SHAPE(x, like, name)
