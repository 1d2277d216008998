"""Functions of each element: enough to put the other operators inside a real computation."""

from typing import Annotated, Any

import numpy as np

from opatlas.core.tensor import Tensor, as_tensor
from opatlas.declare import Kind, operator
from opatlas.ops.casting import conjugate, converted
from opatlas.values.dtypes import as_float
from opatlas.values.shapes import same_spec


def read_floats(value: Any, name: str, before: list[Any]) -> Tensor:
    x = as_tensor(value, name)
    return converted(x, as_float(x.dtype), name)


Floats = Annotated[Any, Kind("tensor", read_floats, "moved")]


@operator(shape=same_spec, vjp=lambda g, x, out: g * conjugate(out))
def exp(x: Floats) -> np.ndarray:
    """The exponential of each element.

    >>> oa.exp(0).item()
    1.0
    """
    return np.exp(x)


@operator(shape=same_spec, vjp=lambda g, x: g * conjugate(1 / x))
def log(x: Floats) -> np.ndarray:
    """The natural logarithm of each element.

    >>> oa.log(1).item()
    0.0
    """
    return np.log(x)


@operator(shape=same_spec, vjp=lambda g, x, out: g / conjugate(2 * out))
def sqrt(x: Floats) -> np.ndarray:
    """The square root of each element.

    >>> oa.sqrt(9).item()
    3.0
    """
    return np.sqrt(x)


@operator(shape=same_spec, vjp=lambda g, x, out: g * conjugate(1 - out * out))
def tanh(x: Floats) -> np.ndarray:
    """The hyperbolic tangent of each element.

    >>> oa.tanh(0).item()
    0.0
    """
    return np.tanh(x)


@operator(shape=same_spec, vjp=lambda g, x: g * conjugate(cos(x)))
def sin(x: Floats) -> np.ndarray:
    """The sine of each element.

    >>> oa.sin(0).item()
    0.0
    """
    return np.sin(x)


@operator(shape=same_spec, vjp=lambda g, x: g * conjugate(-sin(x)))
def cos(x: Floats) -> np.ndarray:
    """The cosine of each element.

    >>> oa.cos(0).item()
    1.0
    """
    return np.cos(x)
