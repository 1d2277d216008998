"""The other forms in which a check hands over the same values."""

from typing import Any

import numpy as np

# Each gives the same values as `a`. They are source code, so that a snippet can quote them.
LAYOUTS = {
    "transposed": "{a}.T.copy().T",
    "strided": "np.stack([np.zeros_like({a}), {a}], -1)[..., 1]",
    "reversed": "np.flip(np.flip({a}).copy())",
    "offset": "np.insert({a}, 0, 0)[1:].reshape({a}.shape)",
}
# These repeat the first row of `a`, or its first element, as the gradient of a sum does.
STRIDE_ZERO = {
    "broadcast": "np.broadcast_to({a}[:1].copy(), {a}.shape)",
    "uniform": "np.broadcast_to({a}.ravel()[:1].copy(), {a}.shape)",
}
EVERY_LAYOUT = (
    LAYOUTS
    | STRIDE_ZERO
    | {
        "cropped": "np.insert({a}, {a}.shape[-1], 0, axis=-1).copy()[..., :-1]",
        "permuted": "{a}.swapaxes(-1, -2).copy().swapaxes(-1, -2)",
    }
)
_LAY_OUT: dict[str, Any] = {
    name: eval(f"lambda a: {code.format(a='a')}") for name, code in EVERY_LAYOUT.items()
}


def lay_out(array: np.ndarray, layout: str) -> np.ndarray:
    """A fresh array in that layout. Any other word gives a plain copy."""
    return _LAY_OUT[layout](array) if layout in _LAY_OUT and array.ndim else np.copy(array)
