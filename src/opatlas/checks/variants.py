"""The other forms in which a check hands over the same values."""

from typing import Any

import numpy as np

# Each gives the same values as `a`. They are source code, so that a snippet can quote them.
LAYOUTS = {
    "transposed": "{a}.T.copy().T",
    "strided": "np.stack([np.zeros_like({a}), {a}], -1)[..., 1]",
    "reversed": "np.flip(np.flip({a}).copy())",
    "offset": "np.stack([np.zeros_like({a}), {a}])[1]",
}
_LAY_OUT: dict[str, Any] = {
    name: eval(f"lambda a: {code.format(a='a')}") for name, code in LAYOUTS.items()
}


def lay_out(array: np.ndarray, layout: str) -> np.ndarray:
    """A fresh array with the same values. Any other word than a layout gives a plain copy."""
    return _LAY_OUT[layout](array) if layout in _LAY_OUT and array.ndim else np.copy(array)
