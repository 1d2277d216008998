"""The signs, `+ - * / // % ** @ & | ^ ~` and the comparisons, and how they mix dtypes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opatlas.core.operator import Primitive, Share
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.declare import Data, primitive
from opatlas.ops.casting import conjugate, converted
from opatlas.ops.functions import log
from opatlas.ops.primitives import sum_like
from opatlas.ops.transpose import moveaxis
from opatlas.values import dtypes
from opatlas.values.arrays import plain_number, unboxed
from opatlas.values.dtypes import as_float, as_number
from opatlas.values.shapes import Spec, broadcast, same_spec
from opatlas.values.sums import accumulator

Rule = Callable[..., Tensor]
Lift = Callable[[np.dtype], np.dtype]


def read_operand(value: Any, name: str) -> Any:
    value = plain_number(value, name)
    return value if type(value) in dtypes.OF_NUMBERS else as_tensor(value, name)


def read_operands(name: str, x: Any, y: Any, lift: Lift) -> list[Tensor]:
    """Two tensors of one dtype. Of two integers, or two floats, the one with more say decides."""
    x_name, y_name = f"{name}: x", f"{name}: y"
    x, y = read_operand(unboxed(x), x_name), read_operand(unboxed(y), y_name)
    (x_dtype, x_say), (y_dtype, y_say) = _claim(x, name), _claim(y, name)
    dtype = dtypes.promote(x_dtype, y_dtype)
    if x_say != y_say and dtypes.family(x_dtype) == dtypes.family(y_dtype):
        dtype = x_dtype if x_say > y_say else y_dtype
    dtype = lift(dtype)
    return [_in_dtype(x, dtype, x_name), _in_dtype(y, dtype, y_name)]


def _claim(value: Any, name: str) -> tuple[np.dtype, int]:
    """An operand's dtype, and its say: a number has the least, and then a 0-d tensor."""
    if not isinstance(value, Tensor):
        return dtypes.OF_NUMBERS[type(value)], 0
    is_scalar = not value.ndim and name not in ("where", "floor_divide")  # Paddle's exceptions
    return value.dtype, 1 if is_scalar else 2


def _in_dtype(value: Any, dtype: np.dtype, name: str) -> Tensor:
    if not isinstance(value, Tensor):
        return Tensor(dtypes.exact_scalar(value, dtype, name))
    if dtype.kind in "iu" and not np.can_cast(value.dtype, dtype):
        return narrowed(value, dtype, name)
    return converted(value, dtype, name)


@primitive(shape=lambda x, dtype, name: Spec((), dtype))
def narrowed(x: Data, dtype: np.dtype, name: str) -> np.ndarray:
    """A 0-d integer that does not fit is refused, as a Python number is. Paddle wraps it round."""
    return dtypes.exact_scalar(x.item(), dtype, name)


def _shape(name: str, x: Spec, y: Spec) -> Spec:
    return Spec(broadcast(x.shape, y.shape, f"{name}: x and y"), x.dtype)


def _sign(step: Primitive, lift: Lift) -> Rule:
    return lambda x, y: step(*read_operands(step.name, x, y, lift))


def _binary(name: str, forward: Rule, x_vjp: Rule, y_vjp: Rule, lift: Lift = as_number) -> Rule:
    """Each rule is `vjp(g, x, y, out)`, and need not think of broadcasting."""

    def gradient(g: Tensor, out: Tensor, x: Tensor, y: Tensor) -> list[Share]:
        return [
            lambda: sum_like(x_vjp(g, x, y, out), x),
            lambda: sum_like(y_vjp(g, x, y, out), y),
        ]

    return _sign(Primitive(name, forward, partial(_shape, name), gradient), lift)


def _of_integers(name: str, divides: bool = False) -> Rule:
    """NumPy's function of this name, for working out sizes and for combining masks."""

    def shape(x: Spec, y: Spec) -> Spec:
        if x.dtype in dtypes.INEXACT:
            use = f"; for these it is not offered, so use np.{name}" if divides else ""
            raise TypeError(f"{name}: x and y must be integers, got a pair in {x.dtype}{use}")
        return _shape(name, x, y)

    def forward(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if divides and not y.all():
            raise ValueError(f"{name}: y must not be 0, got 0")
        return getattr(np, name)(x, y)

    return _sign(Primitive(name, forward, shape), as_number if divides else np.dtype)


def comparison(name: str) -> Rule:
    """NumPy's function of this name."""
    step = Primitive(name, getattr(np, name), lambda *xy: Spec(_shape(name, *xy)[0], dtypes.BOOL))
    return _sign(step, np.dtype)


def _power(x: np.ndarray, y: np.ndarray) -> Any:
    if y.dtype.kind == "i" and (y < 0).any():
        raise ValueError(f"pow: y must not be negative when x and y are integers, got {y.min()}")
    return np.power(x, y)


def _matmul_shape(x: Spec, y: Spec) -> Spec:
    if x.shape[-1] != y.shape[-2]:
        rule = "must have as many columns as y has rows"
        raise ValueError(f"matmul: x {rule}, got {x.shape} and {y.shape}")
    batch = broadcast(x.shape[:-2], y.shape[:-2], "matmul: the leading axes of x and y")
    return Spec((*batch, x.shape[-2], y.shape[-1]), x.dtype)


@primitive(
    shape=_matmul_shape,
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


# Each under Python's name for it. Two masks stay a mask under + and *, which are "or" and "and".
SIGNS = {
    "add": _binary("add", np.add, lambda g, x, y, out: g, lambda g, x, y, out: g, lift=np.dtype),
    "sub": _binary("subtract", np.subtract, lambda g, x, y, out: g, lambda g, x, y, out: -g),
    "mul": _binary(
        "multiply",
        np.multiply,
        lambda g, x, y, out: g * conjugate(y),
        lambda g, x, y, out: g * conjugate(x),
        lift=np.dtype,
    ),
    "truediv": _binary(
        "divide",
        np.divide,
        lambda g, x, y, out: g / conjugate(y),
        lambda g, x, y, out: -g * conjugate(out / y),
        lift=as_float,
    ),
    # The comparisons keep 0 * inf out of the derivatives of x ** 0 and 0 ** y, which are 0.
    "pow": _binary(
        "pow",
        _power,
        lambda g, x, y, out: g * conjugate(y * x ** (y - 1 + (x == 0) * (y == 0))),
        lambda g, x, y, out: g * conjugate(out * log(x + (x == 0))),
    ),
    "matmul": matmul,
    "floordiv": _of_integers("floor_divide", divides=True),
    "mod": _of_integers("remainder", divides=True),
    **{word: _of_integers(f"bitwise_{word}") for word in ("and", "or", "xor")},
}


def invert(x: Tensor) -> Tensor:
    if x.dtype in dtypes.INEXACT:
        raise TypeError(f"invert: x must hold integers or True and False, got {x.dtype}")
    return SIGNS["xor"](x, ~np.zeros((), x.dtype))


def _negative_shape(x: Spec) -> Spec:
    if x.dtype == dtypes.BOOL:
        meanings = "which Paddle leaves as it is; use ~x for the opposite, or -x.astype('int64')"
        raise TypeError(f"negative: x must hold numbers, got a mask, {meanings}")
    return same_spec(x)


@primitive(shape=_negative_shape, vjp=lambda g, x: -g)
def negative(x: Data) -> np.ndarray:
    return np.negative(x)
