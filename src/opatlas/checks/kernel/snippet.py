"""A case as Python source, to paste beside the kernel."""

from typing import TYPE_CHECKING, Any

import numpy as np

from opatlas.checks.variants import EVERY_LAYOUT
from opatlas.values.nesting import leaves

if TYPE_CHECKING:
    from opatlas.checks.kernel.case import Case

LONGEST = 32  # elements; more than these are fetched by the case's id, not written out


def snippet(case: "Case") -> str:
    function, named = "vjp" if case.gradient else "kernel", case.named()
    arrays = leaves((*named.values(),))
    if sum(max(array.size, 1) for array in arrays) > LONGEST:
        return (
            "from opatlas.checks.kernel import find_case\n"
            f'case = find_case("{case.name}", "{case.id}")\n'
            f"{function}(*case.arguments())"
        )
    lines = [f"{name} = {literal(arg)}" for name, arg in named.items() if leaves(arg)]
    for slot, layout in case.layouts.items():
        (name, _, part), code = slot.partition("."), EVERY_LAYOUT[layout]
        if part:
            which = f"{name}[:1]" if part == "first" else f"{name}[1:]"
            each = f"{code.format(a='a')} if a.ndim and a.size else a"
            lines.append(f"{which} = [{each} for a in {which}]")
        elif named[name].ndim and named[name].size:
            lines.append(f"{name} = {code.format(a=name)}  # the same values, {layout}")
    arguments = [name if leaves(arg) else literal(arg) for name, arg in named.items()]
    code = "\n".join([*lines, f"{function}({', '.join(arguments)})"])
    imports = ["ml_dtypes"] * ("bfloat16" in code) + ["numpy as np"] * ("np." in code)
    return "".join(f"import {module}\n" for module in imports) + code


def literal(value: Any) -> str:
    if isinstance(value, np.ndarray):
        if not value.size:
            return f'np.zeros({value.shape}, "{value.dtype}")'
        return f'np.array({literal(value.tolist())}, "{value.dtype}")'
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, complex):
        return f"complex({literal(value.real)}, {literal(value.imag)})"
    if isinstance(value, float):
        return repr(value).replace("inf", "np.inf").replace("nan", "np.nan")
    return f'np.dtype("{value}")' if isinstance(value, np.dtype) else repr(value)
