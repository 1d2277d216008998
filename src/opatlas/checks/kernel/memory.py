"""Each input lies in a larger buffer that is full of poison, so a stray read or write shows."""

from typing import Any

import numpy as np

from opatlas.calls.layouts import EVERYDAY, LAYOUTS, OVERHANG, owner_of_memory
from opatlas.values.dtypes import INEXACT

# The code that a snippet quotes, so that even an axis of size 0 or 1 gets the same stride there.
_AS_QUOTED = {
    name: eval(f"lambda a: {layout.code.format(a='a')}")
    for name, layout in LAYOUTS.items()
    if layout.code
}


def poison(dtype: np.dtype) -> Any:
    """No sample holds it. NaN shows even if a kernel multiplies it by zero."""
    return np.nan if dtype in INEXACT else 123


def among_poison(array: np.ndarray, layout: str) -> np.ndarray:
    """A copy with poison in its gaps and after its end. Only a layout puts any before it."""
    if not layout and array.size:
        buffer = np.full(array.size + OVERHANG, poison(array.dtype), array.dtype)
        buffer[: array.size] = array.ravel()
        return buffer[: array.size].reshape(array.shape)
    applies = layout and array.ndim and (array.size or layout in EVERYDAY)
    view = _AS_QUOTED[layout](array) if applies else np.copy(array)
    owner = owner_of_memory(view)
    buffer = np.full(owner.size + OVERHANG, poison(array.dtype), array.dtype)
    start = view.ctypes.data - owner.ctypes.data if view.size else 0
    placed = np.ndarray(view.shape, view.dtype, buffer, start, view.strides)
    placed[...] = view
    return placed


def snapshot(array: np.ndarray) -> tuple[Any, ...]:
    """All that a kernel could change: the array's shape, its elements, and its whole buffer."""
    return array.shape, array.strides, owner_of_memory(array).tobytes()
