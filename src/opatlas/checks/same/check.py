"""The entry points, and their arguments."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from opatlas.calls.arguments import Args
from opatlas.calls.state import guarded
from opatlas.checks.reading import read_dtypes, require_integer
from opatlas.checks.same.gate import Gate
from opatlas.checks.same.leeway import Leeway, read_leeway
from opatlas.checks.same.report import SameReport
from opatlas.checks.same.search import PortSearch
from opatlas.checks.same.side import Side
from opatlas.checks.same.sides import Sides
from opatlas.checks.same.sizes import DISTINCT
from opatlas.values.dtypes import FLOATS
from opatlas.values.messages import brief, describe, require_function

Function = Callable[..., Any]
Examples = Function | Sequence[tuple[Any, ...] | Mapping[str, Any]]


def check_same(
    reference: Function,
    candidate: Function,
    inputs: Examples,
    *,
    dtypes: Any = None,
    seed: int = 0,
    gradients: bool = True,
    where: Function | None = None,
    precision: str | None = None,
) -> SameReport:
    """Find whether ``candidate`` gives the same results and gradients as ``reference``.

    Each is a function or a module. Mark one with :func:`using` to give it its own library's arrays.
    ``inputs`` is a function whose parameters are sizes, which the check chooses, and which returns
    the arguments; or a list of examples, each a tuple, a dict of keywords or an :func:`args`. They
    are tried as given and with other values of the same kind, in each of ``dtypes``. Arithmetic is
    judged against the reference's own rounding. Modules are left as they were.

    ``gradients=False`` compares only the results. ``where`` takes the same arguments, and returns a
    mask over the results' leading axes: only those places count. ``precision`` is "bfloat16",
    "float16" or "tf32", and lets the candidate round that coarsely.

    >>> oa.check_same(np.repeat, np.tile, lambda n, times: (np.zeros(n), times)).sizes
    {'n': 2, 'times': 2}
    """
    leeway = read_leeway("check_same", gradients, where, precision)
    return _check("check_same", reference, candidate, inputs, dtypes, seed, leeway)


def assert_same(
    reference: Function,
    candidate: Function,
    inputs: Examples,
    *,
    dtypes: Any = None,
    seed: int = 0,
    gradients: bool = True,
    where: Function | None = None,
    precision: str | None = None,
) -> SameReport:
    """:func:`check_same`, raising an AssertionError that holds the report unless it passes.

    >>> oa.assert_same(np.square, lambda x: x * x, lambda n: np.zeros(n)).status
    'pass'
    """
    __tracebackhide__ = True
    leeway = read_leeway("assert_same", gradients, where, precision)
    return _check("assert_same", reference, candidate, inputs, dtypes, seed, leeway).asserted()


def _check(
    caller: str,
    reference: Function,
    candidate: Function,
    inputs: Examples,
    dtypes: Any,
    seed: int,
    leeway: Leeway,
) -> SameReport:
    for name, f in (("reference", reference), ("candidate", candidate)):
        require_function(f, f"{caller}: {name}")
    require_integer(seed, 0, f"{caller}: seed")
    wanted = read_dtypes(dtypes, f"{caller}: dtypes")
    if wanted is not None and not (wanted and set(wanted) <= set(FLOATS)):
        raise ValueError(f"{caller}: dtypes must name floating-point dtypes, got {brief(dtypes)}")
    names = _size_names(inputs, f"{caller}: inputs")
    if not callable(inputs):
        inputs = [Args((), dict(each)) if isinstance(each, Mapping) else each for each in inputs]

    scope = sys._getframe(2).f_globals  # a snippet calls the functions by their names there
    sides = Side(reference, scope, leeway), Side(candidate, scope, leeway)
    report, notes = SameReport(), dict[str, str]()
    for dtype in wanted or (None,):
        if not report.failure:
            gate = Gate(Sides(*sides, notes), dtype, int(seed))
            guarded(PortSearch(report, gate, inputs, names, int(seed)).complete)
    report.reference, report.candidate = map(Side.title, sides, ["the reference", "the candidate"])
    report.left_out = [*leeway.remarks(), *notes.values()]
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
    if not isinstance(inputs, list) or not all(
        isinstance(args, tuple | Mapping) for args in inputs
    ):
        rule = "must be a function of sizes, or a list of argument tuples such as [(x,)]"
        raise TypeError(f"{name} {rule}, got {describe(inputs)}")
    if not inputs:
        raise ValueError(f"{name} must hold at least one tuple of arguments, got []")
    return []
