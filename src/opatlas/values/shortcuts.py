"""A fast path sits behind a plain definition, which says what the answer is.

The tests hold each shortcut to its plain definition, and `make bench` shows that it pays.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])


class plain(Generic[Result]):
    """Decorate a definition. A call takes the first of its shortcuts that applies, if any does."""

    def __init__(self, definition: Callable[..., Result]) -> None:
        self.definition = definition
        self.shortcuts: list[tuple[Callable[..., bool], Callable[..., Result]]] = []

    def __call__(self, *args: Any) -> Result:
        for applies, shortcut in self.shortcuts:
            if applies(*args):
                return shortcut(*args)
        return self.definition(*args)

    def shortcut(self, when: Callable[..., bool]) -> Callable[[Function], Function]:
        def attach(function: Function) -> Function:
            self.shortcuts.append((when, function))
            return function

        return attach
