"""The element types: reading their names, mixing them, and converting with one rounding."""

import math
from typing import Any

import numpy as np

from opatlas.values.messages import brief

try:
    import ml_dtypes
except ImportError as error:  # there is no build of it for a browser
    _NO_BFLOAT16: ImportError | None = error
    BFLOAT16: np.dtype = np.dtype([("a dtype that no tensor has", "V2")])
    _HALVES: list[np.dtype] = [np.dtype(np.float16)]
else:
    _NO_BFLOAT16 = None
    BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
    _HALVES = [np.dtype(np.float16), BFLOAT16]

BOOL = np.dtype(np.bool_)
INT64 = np.dtype(np.int64)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
COMPLEX64 = np.dtype(np.complex64)
COMPLEX128 = np.dtype(np.complex128)

INTEGERS = tuple(np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64))
FLOATS = (*_HALVES, FLOAT32, FLOAT64)
INEXACT = frozenset((*FLOATS, COMPLEX64, COMPLEX128))  # the dtypes that carry gradients
DTYPES = {dtype.name: dtype for dtype in (BOOL, *INTEGERS, *FLOATS, COMPLEX64, COMPLEX128)}
OF_NUMBERS = {bool: BOOL, int: INT64, float: FLOAT32, complex: COMPLEX64}
SUPPORTED = frozenset(DTYPES.values())
_NAMES = ", ".join(
    ["bool", *map(str, INTEGERS), "float16, bfloat16, float32, float64, complex64, complex128"]
)


def require_bfloat16(name: str) -> np.dtype:
    """For making a bfloat16 array. To ask whether an array is one, compare with `BFLOAT16`."""
    if _NO_BFLOAT16:
        message = f"{name}: bfloat16 needs the package ml_dtypes, which is not installed"
        raise ValueError(message) from _NO_BFLOAT16
    return BFLOAT16


def read_dtype(value: Any, name: str, default: np.dtype | None = None) -> np.dtype:
    """Read a dtype from a name in any letter case, a NumPy or Python type, or a framework's."""
    if value is None and default is not None:
        return default
    if type(value).__module__.startswith(("torch", "paddle")):
        value = str(value).rpartition(".")[2]
    if value is int:  # which NumPy takes as int32 in a browser
        return INT64
    if isinstance(value, str) and value.lower() == "bfloat16":
        return require_bfloat16(name)
    try:
        if isinstance(value, str | type | np.dtype):
            return DTYPES[value.lower() if isinstance(value, str) else np.dtype(value).name]
    except (KeyError, TypeError, ValueError):
        pass
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name} must be one of {_NAMES}, got {brief(value)}")


def promote(a: np.dtype, b: np.dtype) -> np.dtype:
    """The dtype in which a and b are combined. An integer never widens a float."""
    if a == b:
        return a
    if (a in INEXACT) != (b in INEXACT):
        return a if a in INEXACT else b
    return np.promote_types(*(FLOAT32 if dtype == BFLOAT16 else dtype for dtype in (a, b)))


def family(dtype: np.dtype) -> str:
    return {"u": "i", "V": "f"}.get(dtype.kind, dtype.kind)  # NumPy's kind for bfloat16 is V


def as_number(dtype: np.dtype) -> np.dtype:
    return INT64 if dtype == BOOL else dtype


def as_float(dtype: np.dtype) -> np.dtype:
    return dtype if dtype in INEXACT else FLOAT32


def widest(dtype: np.dtype) -> np.dtype:
    """The most precise dtype of the same kind."""
    if dtype in INEXACT:
        return COMPLEX128 if dtype.kind == "c" else FLOAT64
    return np.dtype(np.uint64) if dtype.kind == "u" else INT64


def float_limits(dtype: np.dtype) -> Any:
    """np.finfo, which also knows bfloat16."""
    finfo: Any = np.finfo if _NO_BFLOAT16 else ml_dtypes.finfo
    return finfo(dtype)


def cast(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Convert, rounding once to the nearest value. Returns the array itself if it has the dtype."""
    if array.dtype == dtype:
        return array
    if array.dtype.kind == "c" and dtype.kind not in "cb":
        array = array.real
    with np.errstate(all="ignore"):
        if dtype == BFLOAT16 and array.dtype != FLOAT32:
            array = _float32_rounded_to_odd(array.astype(FLOAT64))
        elif array.dtype == BFLOAT16:
            array = array.astype(FLOAT32)
        return array.astype(dtype)


def _float32_rounded_to_odd(array: np.ndarray) -> np.ndarray:
    # ml_dtypes reaches bfloat16 by way of float32, which can turn a near-tie into a tie. Cutting
    # towards zero and setting the last bit if anything was lost keeps the near-tie on its side.
    near = array.astype(FLOAT32)
    bits = near.view(np.uint32) - (np.abs(near) > np.abs(array))
    return np.asarray(bits | (near != array), np.uint32).view(FLOAT32)


def exact_scalar(number: complex, dtype: np.dtype, name: str) -> np.ndarray:
    """A Python number as a 0-d array of dtype, never passed through a narrower type."""
    if dtype == BOOL:
        return np.array(number != 0)
    if isinstance(number, complex) and dtype.kind != "c":
        if number.imag != 0:
            raise ValueError(f"{name} must be real to be held in {dtype}, got {number}")
        number = number.real
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if not limits.min - 1 < number.real < limits.max + 1:
            raise ValueError(
                f"{name} must be from {limits.min} to {limits.max} to be held in {dtype}, "
                f"got {brief(number)}"
            )
        return np.array(int(number.real), dtype)
    if isinstance(number, int):
        number = _integer_as_float(number, rounded_again=dtype != widest(dtype))
    return cast(np.array(number), dtype)


def _integer_as_float(number: int, rounded_again: bool) -> float:
    spare = number.bit_length() - 53
    if spare > 0 and rounded_again and number % (1 << spare):
        number = (number >> spare | 1) << spare  # to odd, for the same reason as above
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
