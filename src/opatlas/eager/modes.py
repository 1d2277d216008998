"""Turning the tape off, or on again, for a block or a function."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any

from opatlas.core.operator import taping
from opatlas.values.messages import describe

# What to go back to. It is not kept on the object, which threads and nested calls may share.
_outer: ContextVar[tuple[bool, ...]] = ContextVar("outer", default=())


class Taping:
    """A context manager, and a decorator, under which steps are noted or not."""

    def __init__(self, is_on: bool) -> None:
        self.is_on = is_on

    def __enter__(self) -> None:
        _outer.set((*_outer.get(), taping.get()))
        taping.set(self.is_on)

    def __exit__(self, *error: object) -> None:
        taping.set(_outer.get()[-1])
        _outer.set(_outer.get()[:-1])

    def __call__(self, func: Callable[..., Any]) -> Callable[..., Any]:
        runs_later = inspect.isgeneratorfunction(func) or inspect.iscoroutinefunction(func)
        if runs_later or not callable(func):
            rule = "must be a function that does its work when called"
            remedy = "; use `with no_grad():` inside it" if runs_later else ""
            raise TypeError(f"no_grad: func {rule}, got {describe(func)}{remedy}")

        @wraps(func)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            with self:
                return func(*args, **kwargs)

        return guarded


def no_grad(func: Callable[..., Any] | None = None) -> Any:
    """Compute constants: nothing is put on the tape. Other threads are not affected.

    Write ``with no_grad():``, or put ``@no_grad()`` or ``@no_grad`` before a function.

    >>> x = oa.to_tensor([1.0], stop_gradient=False)
    >>> with oa.no_grad():
    ...     (x * 2).stop_gradient
    True
    """
    return Taping(False) if func is None else Taping(False)(func)
