"""The optional parameters that an example leaves out."""

import inspect
from typing import Any

from opatlas.calls.library import package_of
from opatlas.calls.reach import FOREIGN, module_library
from opatlas.checks.examples.given import Given
from opatlas.checks.same.side import Side
from opatlas.checks.same.sides import Sides


def defaults_of(side: Side, given: Given) -> dict[str, Any]:
    """The flags, numbers, words and Nones that a function takes for what was not passed."""
    try:
        signature = inspect.signature(_forward(side))
    except (TypeError, ValueError):  # many compiled functions have no signature
        return {}
    by_position = len(given.args) - len(given.keywords)
    return {
        parameter.name: parameter.default
        for k, parameter in enumerate(signature.parameters.values())
        if k >= by_position or parameter.kind == parameter.KEYWORD_ONLY
        if isinstance(parameter.default, bool | int | float | str | None)
        if parameter.name not in given.keywords
    }


def shared_defaults(sides: Sides, given: Given) -> dict[str, Any]:
    """A port that declares the reference's option is meant to honour it."""
    if is_a_librarys(sides.candidate):
        return {}
    ours, theirs = (defaults_of(side, given) for side in sides.both)
    return dict(item for item in ours.items() if item in theirs.items())


def is_a_librarys(side: Side) -> bool:
    """Such a function has many options that are no part of a port, such as NumPy's `where`."""
    f = inspect.unwrap(_forward(side))
    return not (inspect.isfunction(f) or inspect.ismethod(f)) or package_of(f) in FOREIGN


def _forward(side: Side) -> Any:
    f: Any = side.function
    return f.forward if module_library(f) else f
