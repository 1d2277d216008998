"""Putting things back after an error or Ctrl-C, with one thread at work at a time.

Whatever changes something first notes a step that sets the old value again. Such a step can be
taken twice, or before the change was made, so it does not matter where Ctrl-C strikes.
"""

import contextvars
import threading
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
Undoing = Callable[[], object]

_TURN: Any = threading.RLock()  # generators and warning filters belong to the whole process
_STEPS: list[Undoing] = []


def undoing(action: Callable[..., T], *args: Any) -> T:
    """Call `action`, and then take the steps that were noted meanwhile, the last first."""
    is_outermost = not _TURN._is_owned()
    try:
        with _TURN:
            return _in_turn(action, args)
    finally:
        while is_outermost and _TURN._is_owned():  # Ctrl-C struck on the way out of a `with`
            _TURN.release()


def _in_turn(action: Callable[..., T], args: tuple[Any, ...]) -> T:
    start = mark()
    try:
        # NumPy's handling of errors and opatlas's tape are settings of the context.
        return contextvars.copy_context().run(action, *args)
    finally:
        try:
            back_to(start)
        finally:
            back_to(start)  # in case Ctrl-C cut the first try short


def later(*steps: Undoing) -> None:
    """Note steps for the `undoing` that is under way."""
    _STEPS.extend(steps)


def mark() -> int:
    return len(_STEPS)


def back_to(start: int) -> None:
    errors = []
    while len(_STEPS) > start:
        try:
            _STEPS[-1]()
        except Exception as error:  # the other steps must still be taken
            errors.append(error)
        _STEPS.pop()
    if errors:
        raise errors[0]


def keep_warning_filters() -> None:
    filters = list(warnings.filters)

    def restore() -> None:
        if warnings.filters != filters:
            warnings.resetwarnings()
            warnings.filters.extend(filters)  # type: ignore[attr-defined]

    later(restore)


def ignore_warnings() -> None:
    keep_warning_filters()
    warnings.simplefilter("ignore")
