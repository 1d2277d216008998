"""Element-by-element arithmetic: enough to put the other operators inside a real function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.operator import Case, Gradients, Operator
from opatlas.core.samples import sample
from opatlas.core.shapes import Spec, broadcast
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.ops.casting import conjugate, converted, one_tensor, same_spec
from opatlas.ops.copies import sum_like

Rule = Callable[..., Tensor]
Unary = Callable[[Any], Tensor]
_NUMBERS = {bool: dtypes.BOOL, int: dtypes.INT64, float: dtypes.FLOAT32, complex: dtypes.COMPLEX64}


def as_float(dtype: np.dtype) -> np.dtype:
    return dtype if dtype in dtypes.INEXACT else dtypes.FLOAT32


def as_number(dtype: np.dtype) -> np.dtype:
    return dtypes.INT64 if dtype == dtypes.BOOL else dtype


def read_operands(name: str, x: Any, y: Any, lift: Callable[[np.dtype], np.dtype]) -> list[Tensor]:
    """Two tensors of one dtype. A Python number takes the other's, unless it is of a wider kind."""
    operands = {
        f"{name}: {label}": value
        if type(value) in _NUMBERS
        else as_tensor(value, f"{name}: {label}")
        for label, value in (("x", x), ("y", y))
    }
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


def _two_tensors(dtype: np.dtype) -> list[Case]:
    shapes = [((), ()), ((2, 3), (2, 3)), ((2, 1), (3,)), ((0, 2), (1, 2))]
    return [(sample(a, dtype), sample(b, dtype, seed=1)) for a, b in shapes]


def _binary(
    name: str,
    forward: Callable[..., Any],
    rules: tuple[Rule, Rule] | None,
    lift: Callable[[np.dtype], np.dtype] = as_number,
) -> None:
    """Declare an operator on two broadcast tensors. With no rules it is a comparison."""

    def infer(x: Spec, y: Spec) -> Spec:
        shape = broadcast(x.shape, y.shape, f"{name}: x and y")
        return Spec(shape, x.dtype if rules else dtypes.BOOL)

    def gradient(g: Tensor, out: Tensor, x: Tensor, y: Tensor) -> Gradients:
        assert rules
        return [
            lambda: sum_like(rules[0](g, out, x, y), x),
            lambda: sum_like(rules[1](g, out, x, y), y),
        ]

    rejected = [(ValueError, (np.ones(2), np.ones(3))), (TypeError, (np.ones(2), "3"))]
    operator = Operator(name, forward, infer, gradient if rules else None, _two_tensors, rejected)
    operator.entry(lambda x, y: operator(*read_operands(name, x, y, lift)))


def _power(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    if y.dtype.kind == "i" and (y < 0).any():
        raise ValueError(f"pow: y must not be negative when x and y are integers, got {y.min()}")
    return np.power(x, y)


_binary("add", np.add, (lambda g, out, x, y: g, lambda g, out, x, y: g))
_binary("subtract", np.subtract, (lambda g, out, x, y: g, lambda g, out, x, y: -g))
_binary(
    "multiply",
    np.multiply,
    (lambda g, out, x, y: g * conjugate(y), lambda g, out, x, y: g * conjugate(x)),
)
_binary(
    "divide",
    np.divide,
    (lambda g, out, x, y: g / conjugate(y), lambda g, out, x, y: -g * conjugate(out / y)),
    lift=as_float,
)
# The comparisons keep 0 * inf out of the derivatives of x ** 0 and 0 ** y, which are 0.
_binary(
    "pow",
    _power,
    (
        lambda g, out, x, y: g * conjugate(y * x ** (y - 1 + (x == 0) * (y == 0))),
        lambda g, out, x, y: g * conjugate(out * log(x + (x == 0))),
    ),
)
for _name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"):
    _binary(_name, getattr(np, _name), None, lift=lambda dtype: dtype)


def _unary(name: str, slope: Rule, summary: str, example: str) -> Unary:
    """Declare NumPy's function `name`, whose derivative is `slope(out, x)`."""
    operator = Operator(
        name,
        forward=getattr(np, name),
        infer=same_spec,
        gradient=lambda g, out, x: [g * conjugate(slope(out, x))],
        cases=one_tensor,
        rejected=[(TypeError, ("3",))],
    )

    def function(x: Any) -> Tensor:
        x = as_tensor(x, label := f"{name}: x")
        return operator(converted(x, as_float(x.dtype), label))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{summary} of each element.\n\n>>> oa.{name}{example}"
    return operator.entry(function)


exp = _unary("exp", lambda out, x: out, "The exponential", "(0).item()\n1.0")
log: Unary = _unary("log", lambda out, x: 1 / x, "The natural logarithm", "(1).item()\n0.0")
tanh = _unary("tanh", lambda out, x: 1 - out * out, "The hyperbolic tangent", "(0).item()\n0.0")
sin = _unary("sin", lambda out, x: cos(x), "The sine", "(0).item()\n0.0")
cos: Unary = _unary("cos", lambda out, x: -sin(x), "The cosine", "(0).item()\n1.0")

NEGATIVE = Operator("negative", np.negative, same_spec, lambda g, out, x: [-g], one_tensor)
NEGATIVE.entry(lambda x: NEGATIVE(converted(x, as_number(x.dtype), "negative: x")))
