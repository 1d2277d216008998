"""Tensors with one value everywhere: full, ones, zeros, and their `_like` forms.

All are constants. A `_like` form reads x's shape and dtype, never its values, so x gets no
gradient from it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.arrays import SEQUENCES, describe
from opatlas.core.dtypes import FLOAT32, exact_scalar, read_dtype
from opatlas.core.int_array import read_shape
from opatlas.core.operator import Case, Operator
from opatlas.core.samples import BLOCK_EDGES, LONG_SIZES, random_shape, sample
from opatlas.core.shapes import Shape, Spec, require_sizes
from opatlas.core.tensor import Tensor, as_tensor

_SHAPES = [(), (3,), (3, 3), (3, 4), (2, 0), (2, 1, 3)]


def _hard_fills(dtype: np.dtype) -> list[complex]:
    """Values that come out wrong if they pass through a narrower type."""
    if dtype == dtypes.BOOL:
        return [True, False]
    if dtype.kind in "iu":
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        fills = [7, 0, -3, 2.75, -2.75, 2**24 + 1, 1315454564656, 2**53 + 1, high, low]
        return [fill for fill in dict.fromkeys(fills) if low <= fill <= high]
    limits = dtypes.float_limits(dtype)
    extremes = [float(limits.max), float(limits.smallest_normal), math.inf, -math.inf, math.nan]
    return [7, 0.1, 0.0, -0.0, -2.5, 259, *extremes, *[0.1 - 2j] * (dtype.kind == "c")]


def _declare(name: str, like: bool, constant: int | None = None) -> Operator:
    """The six differ only in where the shape comes from, and whether the value is an argument."""

    def infer(first: Any, *rest: Any) -> Spec:
        shape: Shape = first.shape if like else tuple(first)
        require_sizes(shape, f"{name}: shape")
        if constant is None:
            fill, dtype = rest
            if not hasattr(fill, "shape"):
                exact_scalar(fill, dtype, f"{name}: fill_value")
            elif math.prod(fill.shape) != 1:
                raise ValueError(f"{name}: fill_value must be one number, got {describe(fill)}")
        return Spec(shape, rest[-1])

    def forward(first: Any, *rest: Any) -> np.ndarray:
        fill = rest[0] if constant is None else constant
        number = fill.item() if isinstance(fill, np.ndarray) else fill
        value = exact_scalar(number, rest[-1], f"{name}: fill_value")
        return np.full(first.shape if like else first, value)

    def cases(dtype: np.dtype) -> Iterator[Case]:
        fills = [(fill,) for fill in _hard_fills(dtype)] if constant is None else [()]
        for shape in _SHAPES:
            for fill in fills if shape == (3,) else fills[:1]:
                yield sample(shape, dtype) if like else shape, *fill, dtype
        if like:
            yield sample((3, 4), FLOAT32), *fills[0], dtype

    def kernel_cases(dtype: np.dtype, rng: np.random.Generator) -> Iterator[Case]:
        yield from cases(dtype)
        fills = [(fill,) for fill in _hard_fills(dtype)] if constant is None else [()]
        lines = [(size,) for size in (0, 1, *BLOCK_EDGES, *LONG_SIZES)]
        for shape in [*lines, (33, 65), (2, 1, 2, 1, 2, 3), *[random_shape(rng) for _ in range(4)]]:
            yield sample(shape, dtype) if like else shape, *fills[0], dtype
        for fill in fills if like else []:  # the value must not pass through x's own dtype
            yield sample((4,), np.dtype(np.int32)), *fill, dtype

    valid = np.ones(2) if like else (2,)
    fill = (1,) if constant is None else ()
    rejected: list[tuple[type[Exception], Case]] = [(ValueError, (valid, *fill, "float31"))]
    if not like:
        rejected += [(ValueError, ((2, -1), *fill, FLOAT32)), (TypeError, ((2.5,), *fill, FLOAT32))]
    if constant is None:
        rejected += [(ValueError, (valid, n, np.dtype(np.uint8))) for n in (300, -1, math.nan)]
    lookalikes = {
        "takes the dtype of x, not the one asked for": lambda x, *rest: forward(
            x, *rest[:-1], x.dtype
        ),
        "computes with the values of x, so a NaN or an infinity there gets through": (
            lambda x, *rest: x * 0 if constant == 0 else x * 0 + forward(x, *rest)
        ),
    }
    return Operator(
        name,
        forward,
        infer,
        cases=cases,
        rejected=rejected,
        kernel_cases=kernel_cases,
        lookalikes=lookalikes if like else {},
        equation=f"every element is the same{', whatever x holds' * like}",
    )


FULL, FULL_LIKE = _declare("full", like=False), _declare("full_like", like=True)
ONES, ONES_LIKE = _declare("ones", False, constant=1), _declare("ones_like", True, constant=1)
ZEROS, ZEROS_LIKE = _declare("zeros", False, constant=0), _declare("zeros_like", True, constant=0)


def _read_fill(value: Any, name: str) -> Any:
    """A Python number at its full precision, or a tensor."""
    if type(value) in (bool, int, float, complex):
        return value
    if isinstance(value, SEQUENCES) or not hasattr(value, "__array__"):
        raise TypeError(f"{name} must be a number or a one-element tensor, got {describe(value)}")
    return as_tensor(value, name)


def _like(operator: Operator, x: Any, dtype: Any, *fill: Any) -> Tensor:
    x = as_tensor(x, f"{operator.name}: x")
    return operator(x, *fill, read_dtype(dtype, f"{operator.name}: dtype", x.dtype))


@FULL.entry
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    """A tensor of ``shape`` in which every element is ``fill_value``.

    The dtype is float32 by default, or bool or complex128 for such a value. A float dtype gets
    the nearest value that it has. An integer dtype drops a fraction, and refuses a value outside
    its range.

    >>> oa.full([2], 7)
    Tensor([7., 7.], dtype=float32)
    """
    fill = _read_fill(fill_value, "full: fill_value")
    kind = fill.dtype.kind if isinstance(fill, Tensor) else np.dtype(type(fill)).kind
    default = {"b": dtypes.BOOL, "c": dtypes.COMPLEX128}.get(kind, FLOAT32)
    return FULL(read_shape(shape, "full: shape"), fill, read_dtype(dtype, "full: dtype", default))


@FULL_LIKE.entry
def full_like(x: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    """:func:`full` with the shape of ``x``, and its dtype unless another is given.

    >>> oa.full_like([1, 2], 7)
    Tensor([7, 7], dtype=int64)
    """
    return _like(FULL_LIKE, x, dtype, _read_fill(fill_value, "full_like: fill_value"))


@ONES.entry
def ones(shape: Any, dtype: Any = None) -> Tensor:
    """A tensor of ones, float32 by default.

    >>> oa.ones([2], "int32")
    Tensor([1, 1], dtype=int32)
    """
    return ONES(read_shape(shape, "ones: shape"), read_dtype(dtype, "ones: dtype", FLOAT32))


@ONES_LIKE.entry
def ones_like(x: Any, dtype: Any = None) -> Tensor:
    """Ones with the shape of ``x``, and its dtype unless another is given.

    >>> oa.ones_like([5, 6])
    Tensor([1, 1], dtype=int64)
    """
    return _like(ONES_LIKE, x, dtype)


@ZEROS.entry
def zeros(shape: Any, dtype: Any = None) -> Tensor:
    """A tensor of zeros, float32 by default.

    >>> oa.zeros([2])
    Tensor([0., 0.], dtype=float32)
    """
    return ZEROS(read_shape(shape, "zeros: shape"), read_dtype(dtype, "zeros: dtype", FLOAT32))


@ZEROS_LIKE.entry
def zeros_like(x: Any, dtype: Any = None) -> Tensor:
    """Zeros with the shape of ``x``, and its dtype unless another is given.

    >>> oa.zeros_like([5, 6], bool)
    Tensor([False, False], dtype=bool)
    """
    return _like(ZEROS_LIKE, x, dtype)
