"""Each input lies in a larger buffer that is full of poison, so a stray read or write shows."""

from typing import Any

import numpy as np

from opatlas.calls.layouts import EVERYDAY, OVERHANG, lay_out, owner_of_memory
from opatlas.values.dtypes import INEXACT


def poison(dtype: np.dtype) -> Any:
    """No sample holds it. NaN shows even if a kernel multiplies it by zero."""
    return np.nan if dtype in INEXACT else 123


def among_poison(array: np.ndarray, layout: str) -> np.ndarray:
    """`lay_out`, with poison in the gaps and after the end. Only a layout puts any before it."""
    if not layout and array.size:
        buffer = np.full(array.size + OVERHANG, poison(array.dtype), array.dtype)
        buffer[: array.size] = array.ravel()
        return buffer[: array.size].reshape(array.shape)
    view = lay_out(array, layout if array.size or layout in EVERYDAY else "")
    owner = owner_of_memory(view)
    buffer = np.full(owner.size + OVERHANG, poison(array.dtype), array.dtype)
    start = view.ctypes.data - owner.ctypes.data if view.size else 0
    placed = np.ndarray(view.shape, view.dtype, buffer, start, view.strides)
    placed[...] = view
    return placed


def snapshot(array: np.ndarray) -> tuple[Any, ...]:
    """All that a kernel could change: the array's shape, its elements, and its whole buffer."""
    return array.shape, array.strides, owner_of_memory(array).tobytes()
