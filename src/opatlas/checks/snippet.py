"""Values as Python source, for the snippet that makes a failing call again."""

import re
from typing import Any

import numpy as np

from opatlas.calls.layouts import LAYOUTS

LONGEST = 32  # elements; more than these are fetched, not written out
_IMPORTS = {"bfloat16": "ml_dtypes", r"\bnp\.": "numpy as np", r"\boa\.": "opatlas as oa"}


def with_imports(lines: list[str]) -> str:
    code = "\n".join(lines)
    imports = [f"import {module}" for sign, module in _IMPORTS.items() if re.search(sign, code)]
    return "\n".join([*imports, code])


def laying_out(name: str, layout: str) -> str:
    return f"{name} = {LAYOUTS[layout].code.format(a=name)}  # the same values, {layout}"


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
