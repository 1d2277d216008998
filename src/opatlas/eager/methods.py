"""A tensor's signs and methods. They are attached here, since the operators are built on Tensor."""

import copy
import copyreg
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import opatlas.exported  # noqa: F401 (it declares every operator)
from opatlas.core.backward import in_order
from opatlas.core.registry import OPERATORS
from opatlas.core.tensor import Step, Tensor
from opatlas.eager import absent, conveniences
from opatlas.eager.gradients import backward
from opatlas.ops import arithmetic, casting
from opatlas.ops.indexing import subscript
from opatlas.ops.primitives import sizes
from opatlas.values.arrays import SEQUENCES
from opatlas.values.dtypes import read_dtype

Method = Callable[..., Any]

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
    """The values converted to a dtype, or x itself if it has it. Gradients pass between floats."""
    return casting.converted(self, read_dtype(dtype, "astype: dtype"))


def _reflected(sign: Method) -> Method:
    return lambda self, other: sign(other, self)


def _comparing(compare: Method) -> Method:
    def method(self: Tensor, other: Any) -> Any:
        if hasattr(other, "__array__") or isinstance(other, (int, float, complex, *SEQUENCES)):
            return compare(self, other)
        return NotImplemented  # so that `x == None` is False

    return method


def _deep_copy(tensor: Tensor, memo: dict[int, Any]) -> Tensor:
    """A copy with a tape of its own, of any length."""

    def new_steps(args: Iterable[Any]) -> list[Step]:
        steps = [arg.step for arg in args if isinstance(arg, Tensor)]
        return [step for step in steps if step and id(step) not in memo]

    memo[id(tensor)] = twin = copy.copy(tensor)
    # Oldest first, so that each step finds the ones before it copied, and nothing recurses far.
    for step in in_order(new_steps([tensor]), lambda step: new_steps(step.args)):
        if id(step) not in memo:
            memo[id(step)] = twin_step = Step(step.operator, (), step.tracked)
            twin_step.args = copy.deepcopy(step.args, memo)
    twin.__dict__ = copy.deepcopy(tensor.__dict__, memo)
    return twin


def _refuse_pickling(step: Step) -> NoReturn:
    raise TypeError(
        f"pickle: a tape or a program cannot be stored, since its steps hold code, but this has "
        f"a step of {step.operator.name}. Store tensor.detach(), or build the program again"
    )


def _methods() -> dict[str, Any]:
    found = {"backward": backward, "detach": detach, "astype": astype, "sizes": property(sizes)}
    found |= {"__neg__": arithmetic.negative, "__getitem__": subscript}
    found |= conveniences.MEMBERS | absent.MEMBERS
    found |= {"__invert__": arithmetic.invert, "__deepcopy__": _deep_copy}
    found |= {"__abs__": OPERATORS["abs"].function, "argmax": OPERATORS["argmax"].function}
    found |= {name: OPERATORS[name].function for name in ("where", "shard_index")}  # as in Paddle
    for sign, function in arithmetic.SIGNS.items():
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
copyreg.pickle(Step, _refuse_pickling)
