"""The signs, `+ - * / // % ** & | ^ ~` and the comparisons, element by element."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opatlas.core.operator import Primitive, Share
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.declare import Data, primitive
from opatlas.ops.casting import conjugate, converted
from opatlas.ops.functions import as_float, log
from opatlas.ops.primitives import sum_like
from opatlas.values import dtypes
from opatlas.values.shapes import Spec, broadcast, same_spec

Rule = Callable[..., Tensor]
Lift = Callable[[np.dtype], np.dtype]
_NUMBERS = {bool: dtypes.BOOL, int: dtypes.INT64, float: dtypes.FLOAT32, complex: dtypes.COMPLEX64}


def as_number(dtype: np.dtype) -> np.dtype:
    return dtypes.INT64 if dtype == dtypes.BOOL else dtype


def read_operand(value: Any, name: str) -> Any:
    return value if type(value) in _NUMBERS else as_tensor(value, name)


def read_operands(name: str, x: Any, y: Any, lift: Lift) -> list[Tensor]:
    """Two tensors of one dtype. A Python number takes the other's, unless it is of a wider kind."""
    given = {f"{name}: x": x, f"{name}: y": y}
    operands = {label: read_operand(value, label) for label, value in given.items()}
    dtype = dtypes.BOOL
    for value in sorted(operands.values(), key=lambda value: not isinstance(value, Tensor)):
        own = value.dtype if isinstance(value, Tensor) else _NUMBERS[type(value)]
        if isinstance(value, Tensor) or _breadth(own) > _breadth(dtype):
            dtype = dtypes.promote(dtype, own)
    dtype = lift(dtype)
    return [
        converted(value, dtype, label)
        if isinstance(value, Tensor)
        else Tensor(dtypes.exact_scalar(value, dtype, label))
        for label, value in operands.items()
    ]


def _breadth(dtype: np.dtype) -> int:
    return {"b": 0, "i": 1, "u": 1, "c": 3}.get(dtype.kind, 2)


def _shape(name: str, x: Spec, y: Spec) -> Spec:
    return Spec(broadcast(x.shape, y.shape, f"{name}: x and y"), x.dtype)


def _binary(name: str, forward: Rule, x_vjp: Rule, y_vjp: Rule, lift: Lift = as_number) -> Rule:
    """Each rule is `vjp(g, x, y, out)`, and need not think of broadcasting."""

    def gradient(g: Tensor, out: Tensor, x: Tensor, y: Tensor) -> list[Share]:
        return [
            lambda: sum_like(x_vjp(g, x, y, out), x),
            lambda: sum_like(y_vjp(g, x, y, out), y),
        ]

    step = Primitive(name, forward, partial(_shape, name), gradient)
    return lambda x, y: step(*read_operands(name, x, y, lift))


def _power(x: np.ndarray, y: np.ndarray) -> Any:
    if y.dtype.kind == "i" and (y < 0).any():
        raise ValueError(f"pow: y must not be negative when x and y are integers, got {y.min()}")
    return np.power(x, y)


add = _binary("add", np.add, lambda g, x, y, out: g, lambda g, x, y, out: g)
subtract = _binary("subtract", np.subtract, lambda g, x, y, out: g, lambda g, x, y, out: -g)
multiply = _binary(
    "multiply",
    np.multiply,
    lambda g, x, y, out: g * conjugate(y),
    lambda g, x, y, out: g * conjugate(x),
)
divide = _binary(
    "divide",
    np.divide,
    lambda g, x, y, out: g / conjugate(y),
    lambda g, x, y, out: -g * conjugate(out / y),
    lift=as_float,
)
# The comparisons keep 0 * inf out of the derivatives of x ** 0 and 0 ** y, which are 0.
power = _binary(
    "pow",
    _power,
    lambda g, x, y, out: g * conjugate(y * x ** (y - 1 + (x == 0) * (y == 0))),
    lambda g, x, y, out: g * conjugate(out * log(x + (x == 0))),
)


def _of_integers(name: str, lift: Lift = np.dtype, divides: bool = False) -> Rule:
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

    step = Primitive(name, forward, shape)
    return lambda x, y: step(*read_operands(name, x, y, lift))


def comparison(name: str) -> Rule:
    """NumPy's function of this name."""
    step = Primitive(name, getattr(np, name), lambda *xy: Spec(_shape(name, *xy)[0], dtypes.BOOL))
    return lambda x, y: step(*read_operands(name, x, y, np.dtype))


floor_divide = _of_integers("floor_divide", as_number, divides=True)
remainder = _of_integers("remainder", as_number, divides=True)
bitwise_and, bitwise_or, bitwise_xor = (_of_integers(f"bitwise_{w}") for w in ("and", "or", "xor"))


def invert(x: Tensor) -> Tensor:
    if x.dtype in dtypes.INEXACT:
        raise TypeError(f"invert: x must hold integers or True and False, got {x.dtype}")
    return bitwise_xor(x, ~np.zeros((), x.dtype))


@primitive(shape=same_spec, vjp=lambda g, x: -g)
def _negative(x: Data) -> np.ndarray:
    return np.negative(x)


def negative(x: Tensor) -> Tensor:
    return _negative(converted(x, as_number(x.dtype), "negative: x"))
