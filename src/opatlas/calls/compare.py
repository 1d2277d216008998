"""Where two arrays of one shape differ. How far they may is for each check to say."""

import numpy as np

from opatlas.values.dtypes import BFLOAT16, INEXACT

LARGE_ARRAY = 100_000  # from this size, a copy costs more than the Python around it


def has_changed(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether something has written to an array."""
    if before.shape != after.shape or before.dtype != after.dtype:
        return True
    if before.size >= LARGE_ARRAY and not (before != after).any():
        return False
    return before.tobytes() != after.tobytes()  # since NaN != NaN


def differ(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Where the numbers are not equal, whatever their dtypes. NaN matches NaN."""
    a, b = (array.astype(np.float32) if array.dtype == BFLOAT16 else array for array in (a, b))
    if (a.dtype in INEXACT) != (b.dtype in INEXACT):  # NumPy would round the integers first
        a, b = a.astype(object), b.astype(object)
    return np.asarray((a != b) & ~((a != a) & (b != b)))


def differ_in_bits(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The same for arrays of one dtype, except that -0.0 is not 0.0."""
    if a.dtype.kind == "c":
        return differ_in_bits(a.real, b.real) | differ_in_bits(a.imag, b.imag)
    if a.dtype not in INEXACT:
        return np.asarray(a != b)
    bits = f"u{a.itemsize}"
    return np.asarray((a.view(bits) != b.view(bits)) & ~(np.isnan(a) & np.isnan(b)))


def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Zero where they do not `differ`, and infinite where only one is a finite number."""
    wide = np.complex128 if "c" in a.dtype.kind + b.dtype.kind else np.float64
    gap = np.abs(a.astype(wide) - b.astype(wide))
    if a.dtype not in INEXACT:
        return np.asarray(np.maximum(gap, a != b))  # float64 cannot tell large integers apart
    if np.isfinite(gap).all():
        return np.asarray(gap)
    return np.where(differ(a, b), np.where(gap == gap, gap, np.inf), 0)
