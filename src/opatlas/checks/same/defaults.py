"""The optional parameters that an example leaves out."""

import inspect
from typing import Any

from opatlas.calls.reach import module_library
from opatlas.checks.examples.given import Given
from opatlas.checks.same.side import Side
from opatlas.checks.same.sides import Sides


def defaults_of(side: Side, given: Given) -> dict[str, Any]:
    """The flags, numbers, words and Nones that a function takes for what was not passed."""
    f: Any = side.function
    try:
        signature = inspect.signature(f.forward if module_library(f) else f)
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
    ours, theirs = (defaults_of(side, given) for side in sides.both)
    return dict(item for item in ours.items() if item in theirs.items())
