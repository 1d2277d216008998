"""The ways in which the same values can lie in memory."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

ALIGNED = 16  # elements before a view in its buffer, which keep its address round
OVERHANG = 160  # elements after a view's last that go with it, where a block of 128 may stray


class Layout(NamedTuple):
    words: str  # as in "the cotangent was transposed"
    least_rank: int  # below this it is the same as some other layout
    make: Callable[[np.ndarray], np.ndarray]
    code: str = ""  # the same in NumPy's words, for a snippet to quote
    repeats: bool = False  # whether it holds only the first row or element, over and over


def _in_buffer(array: np.ndarray, start: int, step: int) -> np.ndarray:
    view = np.zeros(start + step * array.size, array.dtype)[start::step].reshape(array.shape)
    view[...] = array
    return view


def _in_pairs(array: np.ndarray) -> np.ndarray:
    view = np.zeros((*array.shape, 2), array.dtype)[..., 1]
    view[...] = array
    return view


def _in_wider_rows(array: np.ndarray, spare: int) -> np.ndarray:
    *rows, width = array.shape
    view = np.zeros((*rows, width + spare), array.dtype)[..., :width]
    view[...] = array
    return view


def _moved(array: np.ndarray, axis: int, to: int) -> np.ndarray:
    if not -array.ndim <= axis < array.ndim or array.ndim < 2:
        return array.copy()
    return np.moveaxis(np.moveaxis(array, axis, to).copy(), to, axis)


def _expanded(array: np.ndarray, axes: int | None = None) -> np.ndarray:
    """Its buffer is of full size, for a kernel that ignores the strides and reads on."""
    if not array.size:
        return array.copy()
    buffer = np.zeros(array.shape, array.dtype)
    first = (slice(1),) * (axes or array.ndim)
    buffer[first] = array[first]
    strides = (0,) * len(first) + buffer.strides[len(first) :]
    return np.ndarray(array.shape, array.dtype, buffer, 0, strides)


LAYOUTS = {
    "transposed": Layout("transposed", 2, lambda a: a.T.copy().T, "{a}.T.copy().T"),
    "strided": Layout("strided", 1, _in_pairs, "np.stack([np.zeros_like({a}), {a}], -1)[..., 1]"),
    "reversed": Layout(
        "reversed", 1, lambda a: np.flip(np.flip(a).copy()), "np.flip(np.flip({a}).copy())"
    ),
    "offset": Layout(
        "one element into its buffer",
        1,
        partial(_in_buffer, start=1, step=1),
        "np.insert({a}, 0, 0)[1:].reshape({a}.shape)",
    ),
    "cropped": Layout(
        "cropped from wider rows",
        2,
        partial(_in_wider_rows, spare=1),
        "np.insert({a}, {a}.shape[-1], 0, axis=-1).copy()[..., :-1]",
    ),
    "permuted": Layout(
        "transposed in its last two axes",
        2,
        partial(_moved, axis=-1, to=-2),
        "{a}.swapaxes(-1, -2).copy().swapaxes(-1, -2)",
    ),
    # These keep a round address, and so reach a kernel's fast path.
    "aligned": Layout("at an offset in its buffer", 0, lambda a: _in_buffer(a, ALIGNED, 1)),
    "spaced": Layout("strided", 1, lambda a: _in_buffer(a, ALIGNED, 2)),
    "halved": Layout("a slice of wider rows", 2, lambda a: _in_wider_rows(a, a.shape[-1])),
    "heads": Layout("transposed as attention's heads are", 3, partial(_moved, axis=-3, to=-2)),
    "channels": Layout("transposed to channels last", 3, partial(_moved, axis=1, to=-1)),
    # The gradient of a sum lies like these.
    "uniform": Layout(
        "expanded with stride 0",
        1,
        _expanded,
        "np.broadcast_to({a}.ravel()[:1].copy(), {a}.shape)",
        repeats=True,
    ),
    "broadcast": Layout(
        "expanded with stride 0 on its first axis",
        2,
        partial(_expanded, axes=1),
        "np.broadcast_to({a}[:1].copy(), {a}.shape)",
        repeats=True,
    ),
}
EVERYDAY = ("transposed", "strided", "reversed", "offset")  # those that any argument is tried in
OF_A_SUM = ("uniform", "broadcast")
OF_A_MODEL = ("aligned", "transposed", "heads", "channels", "spaced", "halved", *OF_A_SUM)


def lay_out(array: np.ndarray, name: str) -> np.ndarray:
    """A fresh array in that layout. Any other word gives a plain copy."""
    layout = LAYOUTS.get(name)
    if layout and (array.ndim or not layout.least_rank):
        return layout.make(array)
    return array.copy("K")


def owner_of_memory(array: np.ndarray) -> np.ndarray:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def in_its_buffer(array: np.ndarray) -> tuple[np.ndarray, list[int], int] | None:
    """The line of memory that a view looks into, with its strides and offset there in elements."""
    owner = owner_of_memory(array)
    is_view = owner is not array and owner.dtype == array.dtype and owner.flags.forc
    if not (is_view and array.size) or any(n < 0 or n % array.itemsize for n in array.strides):
        return None
    strides = [n // array.itemsize for n in array.strides]
    offset = (array.ctypes.data - owner.ctypes.data) // array.itemsize
    last = offset + sum((n - 1) * stride for n, stride in zip(array.shape, strides))
    line = owner.ravel("K")[: max(last + 1, offset + array.size) + OVERHANG]
    return line if array.flags.writeable else line.copy(), strides, offset
