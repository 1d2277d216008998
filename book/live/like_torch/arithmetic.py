"""Arithmetic and reductions. Here `sum`, `max` and the like are PyTorch's, and not Python's."""

import builtins
import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import opatlas as oa

from .memory import Tensor, missing

KINDS = {"b": 0, "u": 1, "i": 1, "f": 2}
DEFAULTS = [np.dtype(bool), np.dtype("int64"), np.dtype("float32")]


class Picked(NamedTuple):
    values: Tensor
    indices: Tensor


def promoted(*operands: Any, least: int = 0) -> list[oa.Tensor]:
    """In one dtype. The highest kind wins, and among its tensors, those with axes go first."""
    dtypes = [o.dtype if isinstance(o, Tensor) else np.asarray(o).dtype for o in operands]
    if any(dtype.kind not in KINDS for dtype in dtypes):
        raise missing("Arithmetic on anything but real numbers")
    kind = builtins.max(least, *(KINDS[dtype.kind] for dtype in dtypes))
    tensors = [o for o in operands if isinstance(o, Tensor) and KINDS[o.dtype.kind] == kind]
    deciding = [tensor for tensor in tensors if tensor.ndim] or tensors
    dtype = np.result_type(*(t.dtype for t in deciding)) if deciding else DEFAULTS[kind]
    return [
        o.value.astype(dtype) if isinstance(o, Tensor) else oa.to_tensor(o, dtype) for o in operands
    ]


def _elementwise(function: Callable[..., oa.Tensor], least: int = 0) -> Callable[..., Tensor]:
    return lambda *operands: Tensor(function(*promoted(*operands, least=least)))


def _of_floats(function: Callable[..., oa.Tensor]) -> Callable[..., Tensor]:
    return _elementwise(function, KINDS["f"])


add = _elementwise(lambda x, y: x | y if x.dtype == bool else x + y)
sub, mul = map(_elementwise, [operator.sub, operator.mul])
neg, matmul = map(_elementwise, [operator.neg, operator.matmul])
floor_divide, remainder = map(_elementwise, [operator.floordiv, operator.mod])
eq, ne, lt, le, gt, ge = (
    _elementwise(getattr(operator, name)) for name in ("eq", "ne", "lt", "le", "gt", "ge")
)
div, exp, log = map(_of_floats, [operator.truediv, oa.exp, oa.log])
sin, cos, tanh = map(_of_floats, [oa.sin, oa.cos, oa.tanh])
sqrt = _of_floats(lambda x: x**0.5)
rsqrt = _of_floats(lambda x: x**-0.5)
sigmoid = _of_floats(lambda x: (oa.tanh(x / 2) + 1) / 2)
square = _elementwise(lambda x: x * x)
abs = _elementwise(lambda x: x * oa.to_tensor(np.sign(x.numpy())))
relu = _elementwise(lambda x: oa.where(x > 0, x, oa.zeros_like(x)))
mm = bmm = matmul


def pow(input: Any, exponent: Any) -> Tensor:
    base, power = promoted(input, exponent)
    return Tensor(base ** (power if isinstance(exponent, Tensor) else exponent))


def clamp(input: Tensor, min: Any = None, max: Any = None) -> Tensor:
    for bound, is_past in [(min, operator.lt), (max, operator.gt)]:
        if bound is not None:
            x, limit = promoted(input, bound)
            input = Tensor(oa.where(is_past(x, limit), limit, x))
    return input


def outer(input: Tensor, vec2: Tensor) -> Tensor:
    return mul(input[:, None], vec2)


def sum(input: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
    x = input.value if input.dtype.kind == "f" else input.value.astype("int64")
    return Tensor(oa.sum(x, dim, keepdim=keepdim))


def mean(input: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
    if input.dtype.kind != "f":
        raise RuntimeError("mean needs a floating-point tensor; call .float() first")
    return Tensor(oa.mean(input.value, dim, keepdim))


def var(input: Tensor, dim: Any = None, unbiased: bool = True, keepdim: bool = False) -> Tensor:
    if isinstance(dim, bool):
        raise missing("var(unbiased) by position")
    squares = sum(square(sub(input, mean(input, dim, True))), dim, keepdim)
    return div(squares, input.places.size // squares.places.size - unbiased)


def cumsum(input: Tensor, dim: int) -> Tensor:
    size = input.shape[dim]
    rows = input.seen_at(np.moveaxis(input.places, dim, -1))[..., None, :]
    so_far = oa.where(np.tri(size, dtype=bool), rows.value, oa.zeros([], input.dtype))
    totals = sum(Tensor(so_far), -1)
    return Tensor(oa.moveaxis(totals.value, -1, dim))


def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return Tensor(np.asarray(input.numpy().argmax(dim, keepdims=keepdim), np.int64))


def amax(input: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
    """Equal greatest elements share the gradient."""
    x, axes = input.numpy(), tuple(dim) if isinstance(dim, list) else dim
    is_top = x == x.max(axes, keepdims=True)
    tops = sum(Tensor(oa.where(is_top, input.value, oa.zeros([], x.dtype))), dim, keepdim)
    counts = Tensor(np.asarray(is_top.sum(axes, keepdims=keepdim), np.int64))
    return div(tops, counts) if x.dtype.kind == "f" else floor_divide(tops, counts)


def amin(input: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
    return neg(amax(neg(input), dim, keepdim))


def max(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    if isinstance(dim, Tensor):
        raise missing("max of two tensors")
    if dim is None:
        return amax(input)
    places = argmax(input, dim, True)
    values = oa.take_along_axis(input.value, places.value, dim)
    return Picked(Tensor(values if keepdim else values.squeeze(dim)), argmax(input, dim, keepdim))


def min(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    found = max(neg(input), dim, keepdim)
    return neg(found) if dim is None else Picked(neg(found.values), found.indices)


def _shifted(input: Tensor, dim: int, dtype: Any) -> oa.Tensor:
    x = input.value.astype(dtype or input.dtype)
    return x - oa.to_tensor(x.numpy().max(dim, keepdims=True))


def softmax(input: Tensor, dim: int, dtype: Any = None) -> Tensor:
    powers = oa.exp(_shifted(input, dim, dtype))
    return Tensor(powers / powers.sum(dim, keepdim=True))


def log_softmax(input: Tensor, dim: int, dtype: Any = None) -> Tensor:
    x = _shifted(input, dim, dtype)
    return Tensor(x - oa.log(oa.exp(x).sum(dim, keepdim=True)))


def einsum(equation: str, *operands: Any) -> Tensor:
    """NumPy's einsum lines up each operand's places. The product is then summed."""
    tensors = operands[0] if isinstance(operands[0], list | tuple) else operands
    left, arrow, result = equation.replace(" ", "").partition("->")
    letters = sorted(set(left) - set(",."))
    if not arrow:
        result = "..." * ("..." in left) + "".join(c for c in letters if left.count(c) == 1)
    summed = "".join(letter for letter in letters if letter not in result)
    spread = []
    for k, tensor in enumerate(tensors):
        arrays = [t.places if j == k else np.ones(t.shape, int) for j, t in enumerate(tensors)]
        spread.append(tensor.seen_at(np.einsum(f"{left}->{result}{summed}", *arrays)))
    product = functools.reduce(mul, spread)
    return sum(product, list(range(-len(summed), 0))) if summed else product
