"""A tensor's signs and methods. They are attached here, since the operators are built on Tensor."""

from collections.abc import Callable
from typing import Any

import opatlas.exported  # noqa: F401 (it declares every operator)
from opatlas.core.registry import OPERATORS
from opatlas.core.tensor import Tensor
from opatlas.eager import absent, conveniences
from opatlas.eager.gradients import backward
from opatlas.ops import arithmetic, casting
from opatlas.ops.indexing import subscript
from opatlas.ops.matmul import matmul
from opatlas.ops.primitives import sizes
from opatlas.values.arrays import SEQUENCES
from opatlas.values.dtypes import read_dtype

Method = Callable[..., Any]

SIGNS: dict[str, Method] = {
    "add": arithmetic.add,
    "sub": arithmetic.subtract,
    "mul": arithmetic.multiply,
    "truediv": arithmetic.divide,
    "floordiv": arithmetic.floor_divide,
    "mod": arithmetic.remainder,
    "pow": arithmetic.power,
    "matmul": matmul,
    "and": arithmetic.bitwise_and,
    "or": arithmetic.bitwise_or,
    "xor": arithmetic.bitwise_xor,
}
COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}


def detach(self: Tensor) -> Tensor:
    """The same values as a constant, cut off from the tape."""
    return casting.detach(self)


def astype(self: Tensor, dtype: Any) -> Tensor:
    """The values converted to another dtype. Gradients pass between floating-point types."""
    return casting.astype(self, read_dtype(dtype, "astype: dtype"))


def _reflected(sign: Method) -> Method:
    return lambda self, other: sign(other, self)


def _comparing(compare: Method) -> Method:
    def method(self: Tensor, other: Any) -> Any:
        if hasattr(other, "__array__") or isinstance(other, (int, float, complex, *SEQUENCES)):
            return compare(self, other)
        return NotImplemented  # so that `x == None` is False

    return method


def _methods() -> dict[str, Any]:
    found = {"backward": backward, "detach": detach, "astype": astype, "sizes": property(sizes)}
    found |= {"__neg__": arithmetic.negative, "__getitem__": subscript}
    found |= conveniences.MEMBERS | absent.MEMBERS
    found["__invert__"] = arithmetic.invert
    found |= {"__abs__": OPERATORS["abs"].function, "argmax": OPERATORS["argmax"].function}
    found |= {name: OPERATORS[name].function for name in ("where", "shard_index")}  # as in Paddle
    for sign, function in SIGNS.items():
        found |= {f"__{sign}__": function, f"__r{sign}__": _reflected(function)}
    for sign, name in COMPARISONS.items():
        found[f"__{sign}__"] = _comparing(arithmetic.comparison(name))
    for name, entry in OPERATORS.items():
        kind = entry.kinds[entry.parameters[0]]
        if entry.method and kind.takes == "tensor" and kind.role == "moved":
            found[name] = entry.function
    return found


for _name, _method in _methods().items():
    setattr(Tensor, _name, _method)
