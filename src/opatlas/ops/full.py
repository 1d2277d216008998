"""Tensors with one value everywhere: full, ones, zeros, and their `_like` forms.

All are constants. A `_like` form reads x's shape and dtype, never its values, so x gets no
gradient from it.
"""

import math
from functools import partial
from typing import Annotated, Any

import numpy as np

from opatlas.core.tensor import as_tensor
from opatlas.declare import DType, Kind, Sizes, Template, operator
from opatlas.values import dtypes
from opatlas.values.arrays import plain_number, unboxed
from opatlas.values.libraries import is_array_like
from opatlas.values.messages import describe
from opatlas.values.shapes import Shape, Spec, require_sizes

_SAME = "every element is the same"
_SAME_WHATEVER = "every element is the same, whatever x holds"


def _read_fill(value: Any, name: str, before: list[Any]) -> Any:
    """A Python number at its full precision, or a tensor, which a program may be fed."""
    value = plain_number(unboxed(value), name)
    if type(value) in dtypes.OF_NUMBERS:
        return value
    if not is_array_like(value):
        raise TypeError(f"{name} must be a number or a one-element tensor, got {describe(value)}")
    return as_tensor(value, name)


def _read_fill_dtype(value: Any, name: str, before: list[Any]) -> np.dtype:
    _, fill = before
    default = {bool: dtypes.BOOL, complex: dtypes.COMPLEX128}.get(type(fill), dtypes.FLOAT32)
    return dtypes.read_dtype(value, name, default)


Fill = Annotated[Any, Kind("number", _read_fill)]
FillDType = Annotated[Any, Kind("dtype", _read_fill_dtype)]


def _of_sizes(name: str, shape: Shape, dtype: np.dtype) -> Spec:
    require_sizes(shape, f"{name}: shape")
    return Spec(tuple(shape), dtype)


def _like(x: Spec, dtype: np.dtype) -> Spec:
    return Spec(x.shape, dtype)


def _with_fill(name: str, shape: Shape, fill: Any, dtype: np.dtype) -> Spec:
    spec = _of_sizes(name, shape, dtype)
    if not hasattr(fill, "shape"):
        dtypes.exact_scalar(fill, dtype, f"{name}: fill_value")
    elif math.prod(fill.shape) != 1:
        raise ValueError(f"{name}: fill_value must be one number, got {describe(fill)}")
    return spec


def _filled(name: str, shape: Shape, fill: Any, dtype: np.dtype) -> np.ndarray:
    number = fill.item() if isinstance(fill, np.ndarray) else fill
    return np.full(shape, dtypes.exact_scalar(number, dtype, f"{name}: fill_value"))


@operator(shape=partial(_with_fill, "full"), equation=_SAME)
def full(shape: Sizes, fill_value: Fill, dtype: FillDType = None) -> np.ndarray:
    """A tensor of ``shape`` in which every element is ``fill_value``.

    The dtype is float32 by default, or bool or complex128 for such a number. A float dtype gets
    the nearest value that it has. An integer dtype drops a fraction, and refuses a value outside
    its range.

    >>> oa.full([2], 7)
    Tensor([7., 7.], dtype=float32)
    """
    return _filled("full", shape, fill_value, dtype)


@operator(shape=lambda x, *rest: _with_fill("full_like", x.shape, *rest), equation=_SAME_WHATEVER)
def full_like(x: Template, fill_value: Fill, dtype: DType = None) -> np.ndarray:
    """:func:`full` with the shape of ``x``, and its dtype unless another is given.

    >>> oa.full_like([1, 2], 7)
    Tensor([7, 7], dtype=int64)
    """
    return _filled("full_like", x.shape, fill_value, dtype)


@operator(shape=partial(_of_sizes, "ones"), equation=_SAME)
def ones(shape: Sizes, dtype: DType = None) -> np.ndarray:
    """A tensor of ones, float32 by default.

    >>> oa.ones([2], "int32")
    Tensor([1, 1], dtype=int32)
    """
    return np.ones(shape, dtype)


@operator(shape=_like, equation=_SAME_WHATEVER)
def ones_like(x: Template, dtype: DType = None) -> np.ndarray:
    """Ones with the shape of ``x``, and its dtype unless another is given.

    >>> oa.ones_like([5, 6])
    Tensor([1, 1], dtype=int64)
    """
    return np.ones(x.shape, dtype)


@operator(shape=partial(_of_sizes, "zeros"), equation=_SAME)
def zeros(shape: Sizes, dtype: DType = None) -> np.ndarray:
    """A tensor of zeros, float32 by default.

    >>> oa.zeros([2])
    Tensor([0., 0.], dtype=float32)
    """
    return np.zeros(shape, dtype)


@operator(shape=_like, equation=_SAME_WHATEVER)
def zeros_like(x: Template, dtype: DType = None) -> np.ndarray:
    """Zeros with the shape of ``x``, and its dtype unless another is given.

    >>> oa.zeros_like([5, 6], bool)
    Tensor([False, False], dtype=bool)
    """
    return np.zeros(x.shape, dtype)
