"""Reading the arguments that the checks have in common."""

import difflib
from collections.abc import Iterable
from typing import Any

import numpy as np

from opatlas.values.dtypes import DTYPES, read_dtype
from opatlas.values.messages import brief, describe

COMMON = ("bool", "int32", "int64", "float16", "bfloat16", "float32", "float64")


def require_integer(value: Any, least: int, argument: str) -> None:
    if isinstance(value, (bool, np.timedelta64)) or not isinstance(value, (int, np.integer)):
        raise TypeError(f"{argument} must be an integer, got {describe(value)}")
    if value < least:
        raise ValueError(f"{argument} must be at least {least}, got {brief(value)}")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of an error message: the nearest known word, or else all of them."""
    known = list(known)
    nearest = difflib.get_close_matches(word.lower(), known)
    nearest.sort(key=lambda near: sorted(near) != sorted(word.lower()))  # swapped letters first
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"


def read_dtypes(value: Any, argument: str) -> list[np.dtype] | None:
    if value is None:
        return None
    if isinstance(value, str):
        value = [word.strip() for word in value.split(",")]
    elif hasattr(value, "__array__") or isinstance(value, type) or not isinstance(value, Iterable):
        value = [value]
    found = []
    for entry in value:
        if isinstance(entry, str) and entry.lower() not in (*DTYPES, *COMMON):
            hint = did_you_mean(entry, DTYPES)
            raise ValueError(f"{argument} must name dtypes, got {brief(entry)}; {hint}")
        found.append(read_dtype(entry, argument))
    return list(dict.fromkeys(found))
