"""What error messages share: short accounts of values, and the right function's name."""

import re
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlist = self.maxtuple = 32
        self.maxstring = self.maxother = self._entries_left = 80

    def repr1(self, x: Any, level: int) -> str:
        self._entries_left -= 1
        is_deep = isinstance(rank := getattr(x, "ndim", 0), int) and rank > 3  # slow to print
        return "..." if is_deep or self._entries_left < 0 else super().repr1(x, level)

    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to print an integer of thousands of digits.
        return str(x) if x.bit_length() <= 128 else f"about {'-' * (x < 0)}2**{x.bit_length() - 1}"


def brief(value: Any) -> str:
    """repr(), kept short and quick whatever the value is."""
    text = _Brief().repr(value)
    return text if len(text) <= 200 else f"{text[:197]}..."


def rename(error: Exception, inner: str, caller: str) -> None:
    """Start an error with the name that the user knows, in place of the pattern `inner`."""
    if found := re.match(inner, str(error)):
        error.args = (caller + str(error)[found.end() :],)


@contextmanager
def renaming(inner: str, caller: str) -> Iterator[None]:
    """:func:`rename` whatever is raised, where `inner` does the work of `caller`."""
    try:
        yield
    except (TypeError, ValueError, IndexError) as error:
        rename(error, inner, caller)
        raise
