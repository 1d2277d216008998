"""Telling what went wrong in a reader's function from what went wrong in the marking of it."""

import builtins
import functools
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from opatlas.exercises.verdict import spell_error
from opatlas.values.messages import describe

NO_RETURN = "the function returns None. Is a return missing?"
UNFIT = "is not of the kind or shape that the question asks for."


def sealed(make: Callable[[], Any]) -> Callable[[], Any]:
    """Cut a function off from the notebook's names, so that a reader cannot change its marking.

    It sees only Python's built-in names, and what it imports or defines itself.

    >>> len = "spoilt"
    >>> sealed(lambda: len([1, 2]))()
    2
    """
    if not isinstance(make, FunctionType):
        raise TypeError(f"sealed: make must be a function, got {describe(make)}")
    names = {"__name__": __name__, "__builtins__": builtins}
    return FunctionType(make.__code__, names, None, make.__defaults__, make.__closure__)


@dataclass
class Calls:
    """What came of the calls that a judge made to an answer."""

    returned_none: bool = False
    error: Exception | None = None


def watched(answer: Any, calls: Calls) -> Any:
    """The answer, noting its calls. A judge's own function, such as a wrapper, is left alone."""
    if not callable(answer) or getattr(answer, "__module__", None) == __name__:
        return answer

    @functools.wraps(answer)
    def call_the_answer(*args: Any, **kwargs: Any) -> Any:
        try:
            result = answer(*args, **kwargs)
        except Exception as error:
            calls.error = calls.error or error
            raise
        calls.returned_none |= result is None
        return result

    return call_the_answer


def in_the_answer(error: Exception) -> str | None:
    """The error and the reader's line that raised it, or None if the marking raised it."""
    steps = list(traceback.walk_tb(error.__traceback__))
    callers = [frame.f_code.co_name for frame, _ in steps]
    if "call_the_answer" not in callers:
        return None
    inside = steps[callers.index("call_the_answer") + 1 :]
    if not inside:  # it does not take these arguments
        return spell_error(error)
    notebook = inside[0][0].f_globals
    readers = [(frame, number) for frame, number in inside if frame.f_globals is notebook]
    last = traceback.StackSummary.extract(iter(readers))[-1]
    place = f"In {last.name}, line {last.lineno}"
    quoted = f"{place}: {last.line}" if last.line else place
    return f"{spell_error(error)}\n{quoted}"
