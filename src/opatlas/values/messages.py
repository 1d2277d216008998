"""Short accounts of values, for error messages."""

import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlist = self.maxtuple = 32
        self.maxstring = self.maxother = self._entries_left = 80

    def repr1(self, x: Any, level: int) -> str:
        self._entries_left -= 1
        rank = getattr(x, "ndim", 0)
        is_deep = isinstance(rank, int) and rank > 3  # slow to print
        return "..." if is_deep or self._entries_left < 0 else super().repr1(x, level)

    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to print an integer of thousands of digits.
        sign = "-" if x < 0 else ""
        return str(x) if x.bit_length() <= 128 else f"about {sign}2**{x.bit_length() - 1}"


def brief(value: Any) -> str:
    """repr(), kept short and quick whatever the value is."""
    text = _Brief().repr(value)
    return text if len(text) <= 200 else f"{text[:197]}..."


def describe(value: Any) -> str:
    """A short account of a rejected value, for an error message."""
    if getattr(value, "program", None) is not None:
        return repr(value)
    has_shape = isinstance(getattr(value, "shape", None), Iterable)
    if has_shape and hasattr(value, "dtype") and not isinstance(value, np.generic):
        return f"a tensor of dtype {value.dtype!s:.60} and shape {tuple(value.shape)}"
    return f"{type(value).__name__} {brief(value)}"


def require_function(value: Any, argument: str) -> None:
    if not callable(value):
        raise TypeError(f"{argument} must be a function, got {describe(value)}")


def spell_exception(error: Exception) -> str:
    return f"{type(error).__name__}: {error!s:.800}"


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "case"), counted(3, "case")
    ('1 case', '3 cases')
    """
    return f"{count} {plural(noun, count)}"


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def some_of(names: list[str], most: int = 12) -> str:
    """
    >>> some_of(["q", "k", "v"], most=2)
    'q, k and 1 more'
    """
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown
