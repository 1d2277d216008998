"""Telling what went wrong in a reader's function from what went wrong in the marking of it."""

import builtins
import functools
import traceback
from collections.abc import Callable
from types import FunctionType
from typing import Any

from opatlas.values.messages import spell_exception

NO_RETURN = "the function returns None. Is a return missing?"
UNFIT = "is not of the kind or shape that the question asks for."


def sealed(make: Callable[[], Any]) -> Callable[[], Any]:
    """Cut a function off from the notebook's names, so that a reader cannot change its marking."""
    names = {"__name__": __name__, "__builtins__": builtins}
    return FunctionType(make.__code__, names, None, make.__defaults__, make.__closure__)


def watched(answer: Any, slips: list[Exception | None]) -> Any:
    """The answer, noting each error and each None that it gives. A judge's own is left alone."""
    if not callable(answer) or getattr(answer, "__module__", None) == __name__:
        return answer

    @functools.wraps(answer)
    def call_the_answer(*args: Any, **kwargs: Any) -> Any:
        try:
            result = answer(*args, **kwargs)
        except Exception as error:
            slips.append(error)
            raise
        if result is None:
            slips.append(None)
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
        return spell_exception(error)
    readers = (step for step in inside if step[0].f_globals is inside[0][0].f_globals)
    last = traceback.StackSummary.extract(readers)[-1]
    return f"{spell_exception(error)}\nIn {last.name}, line {last.lineno}: {last.line}"
