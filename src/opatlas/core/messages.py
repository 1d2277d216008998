"""What error messages share: short accounts of values, and the right function's name."""

import re
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Brief(reprlib.Repr):
    def repr_int(self, number: int, level: int) -> str:
        # Python refuses to print an integer of thousands of digits.
        bits = number.bit_length()
        return str(number) if bits <= 128 else f"about {'-' * (number < 0)}2**{bits - 1}"


_BRIEF = _Brief()
_BRIEF.maxlevel = 3
_BRIEF.maxlist = _BRIEF.maxtuple = 8
_BRIEF.maxstring = _BRIEF.maxother = 80


def brief(value: Any, most: int = 200) -> str:
    """repr(), kept short whatever the value is."""
    text = _BRIEF.repr(value)
    return text if len(text) <= most else f"{text[: most - 3]}..."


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
