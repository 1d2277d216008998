"""A program as text, one line for each step."""

from typing import Any

from opatlas.core.int_array import IntArray
from opatlas.core.tensor import Tensor
from opatlas.static.variable import Variable


def spell(arg: Any) -> str:
    """An argument as it would be typed."""
    if isinstance(arg, Variable):
        return arg.name
    if isinstance(arg, Tensor):
        small = arg.size <= 4 and arg.ndim <= 1
        return " ".join(str(arg.numpy()).split()) if small else f"<constant {arg.shape}>"
    if isinstance(arg, IntArray) and arg.source is not None:
        return spell(arg.source)
    if isinstance(arg, tuple):
        more = ", ..." if len(arg) > 64 else ""
        return f"[{', '.join(map(spell, arg[:64]))}{more}]"
    if isinstance(arg, slice):
        bounds = ["" if n is None else str(n) for n in (arg.start, arg.stop, arg.step)]
        return ":".join(bounds).removesuffix(":")
    return repr(arg) if isinstance(arg, str) else str(arg)


def call(variable: Variable) -> str:
    if variable.step is None:
        return "data()"
    slot = "" if variable.slot is None else f"[{variable.slot}]"
    return f"{variable.step.operator.name}({', '.join(map(spell, variable.step.args))}){slot}"


def listing(variables: list[Variable]) -> str:
    if not variables:
        return "# an empty program"
    calls = [call(variable) for variable in variables]
    name_width = max(len(variable.name) for variable in variables)
    call_width = min(max(map(len, calls)), 48)
    return "\n".join(
        f"{variable.name:{name_width}} = {text:{call_width}}  # {variable.dtype} {variable.shape}"
        for variable, text in zip(variables, calls)
    )
