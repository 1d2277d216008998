"""The entry points, and their arguments."""

import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opatlas.checks.kernel.reading import read_dtypes
from opatlas.checks.same.pair import Pair
from opatlas.checks.same.report import SameReport
from opatlas.checks.same.search import Search
from opatlas.checks.same.side import Side
from opatlas.checks.same.sizes import DISTINCT
from opatlas.values.dtypes import FLOATS
from opatlas.values.messages import brief, describe

Function = Callable[..., Any]
Inputs = Function | Sequence[tuple[Any, ...]]


def check_same(
    reference: Function, candidate: Function, inputs: Inputs, *, dtypes: Any = None, seed: int = 0
) -> SameReport:
    """Find whether ``candidate`` gives the same results and gradients as ``reference``.

    Mark each with :func:`using` to give it its own library's arrays. ``inputs`` is a function whose
    parameters are sizes, which the check chooses, and which returns the arguments; or else a list
    of argument tuples. Floating-point arrays are tried as given and refilled, in each of ``dtypes``
    or else in their own. Everything else is passed as it is. What is only moved must match
    exactly, and arithmetic is judged against the reference's own rounding.

    >>> oa.check_same(np.repeat, np.tile, lambda n, times: (np.zeros(n), times)).sizes
    {'n': 2, 'times': 2}
    """
    return _check("check_same", reference, candidate, inputs, dtypes, seed)


def assert_same(
    reference: Function, candidate: Function, inputs: Inputs, *, dtypes: Any = None, seed: int = 0
) -> SameReport:
    """:func:`check_same`, raising an AssertionError that holds the report unless it passes.

    >>> oa.assert_same(np.square, lambda x: x * x, lambda n: np.zeros(n)).status
    'pass'
    """
    __tracebackhide__ = True
    return _check("assert_same", reference, candidate, inputs, dtypes, seed).asserted()


def _check(
    caller: str, reference: Function, candidate: Function, inputs: Inputs, dtypes: Any, seed: int
) -> SameReport:
    for name, f in (("reference", reference), ("candidate", candidate)):
        if not callable(f):
            raise TypeError(f"{caller}: {name} must be a function, got {describe(f)}")
    if isinstance(seed, bool | np.timedelta64) or not isinstance(seed, int | np.integer):
        raise TypeError(f"{caller}: seed must be an integer, got {describe(seed)}")
    if seed < 0:
        raise ValueError(f"{caller}: seed must be at least 0, got {brief(seed)}")
    wanted = read_dtypes(dtypes, f"{caller}: dtypes")
    if wanted is not None and not (wanted and set(wanted) <= set(FLOATS)):
        raise ValueError(f"{caller}: dtypes must name floating-point dtypes, got {brief(dtypes)}")
    names = _size_names(inputs, f"{caller}: inputs")

    scope = sys._getframe(2).f_globals  # a snippet calls the functions by their names there
    sides = Side(reference, scope), Side(candidate, scope)
    report, notes = SameReport(), dict[str, str]()
    for dtype in wanted or (None,):
        if not report.failure:
            Search(Pair(*sides, notes), inputs, names, dtype, int(seed)).run(report)
    report.reference, report.candidate = map(Side.title, sides, ["the reference", "the candidate"])
    report.left_out = [*notes.values()]
    return report


def _size_names(inputs: Any, name: str) -> list[str]:
    """A parameter with a default is no size."""
    if callable(inputs):
        try:
            parameters = inspect.signature(inputs).parameters.values()
        except ValueError:
            raise TypeError(f"{name} must name its sizes, as in lambda n: np.zeros(n)") from None
        if any(p.kind == p.VAR_POSITIONAL for p in parameters):
            raise TypeError(f"{name} must name its sizes, as in lambda n: np.zeros(n)")
        names = [p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]
        if len(names) > len(DISTINCT):
            raise ValueError(f"{name} has {len(names)} sizes, past the limit of {len(DISTINCT)}")
        return names
    if not isinstance(inputs, list) or not all(isinstance(args, tuple) for args in inputs):
        rule = "must be a function of sizes, or a list of argument tuples such as [(x,)]"
        raise TypeError(f"{name} {rule}, got {describe(inputs)}")
    if not inputs:
        raise ValueError(f"{name} must hold at least one tuple of arguments, got []")
    return []
