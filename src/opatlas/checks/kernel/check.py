"""The entry points: a whole operator at once, or one case at a time from pytest."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from opatlas.calls.marked import Marked
from opatlas.calls.state import kept
from opatlas.checks.kernel.attempt import attempt
from opatlas.checks.kernel.case import Case
from opatlas.checks.kernel.cases import make_cases, matching
from opatlas.checks.kernel.compare import is_fair_refusal, judge
from opatlas.checks.kernel.reading import read_operator, read_rules
from opatlas.checks.kernel.report import OpReport
from opatlas.checks.kernel.run import run
from opatlas.checks.reading import read_dtypes
from opatlas.values.arrays import read_flag
from opatlas.values.messages import describe, require_function

Kernel = Callable[..., Any]


def check_op(
    name: str,
    kernel: Kernel,
    vjp: Kernel | None = None,
    dtypes: Any = None,
    *,
    gradients: bool = False,
    waive: Any = (),
) -> OpReport:
    """Run an operator's cases through your ``kernel`` and, if given, its ``vjp``.

    The kernel gets the operator's parameters by position: NumPy arrays, tuples of ints and NumPy
    dtypes. The vjp gets the cotangent and then the same, and returns the gradient. Every one of
    ``dtypes`` must work. By default all are tried, the rarer ones only on small cases, and a kernel
    may decline one by raising ``NotImplementedError``. It may always decline a mode in that way.

    A kernel that is marked with :func:`~opatlas.using` gets its library's tensors instead, and
    ``gradients=True`` checks it through that library's own differentiation. ``waive`` names the
    rules that the kernel does not promise, such as ``"negative-indices"``.

    >>> oa.check_op("tile", np.tile, dtypes=["int64"]).status
    'pass'
    >>> oa.check_op("ones", lambda shape, dtype: np.ones(shape), dtypes=["int64"]).failures[0]
    ones((2, 0), int64): out should have dtype int64 but has float64.
        import numpy as np
        kernel((2, 0), np.dtype("int64"))
    """
    return _check("check_op", name, kernel, vjp, dtypes, gradients, waive)


def assert_op(
    name: str,
    kernel: Kernel,
    vjp: Kernel | None = None,
    dtypes: Any = None,
    *,
    gradients: bool = False,
    waive: Any = (),
) -> OpReport:
    """:func:`check_op`, raising an AssertionError that holds the report unless it passes.

    >>> oa.assert_op("zeros", np.zeros, dtypes="float32").status
    'pass'
    """
    __tracebackhide__ = True
    return _check("assert_op", name, kernel, vjp, dtypes, gradients, waive).asserted()


def pytest_cases(
    name: str,
    dtypes: Any = None,
    *,
    gradients: bool = False,
    known_failures: Mapping[str, str] | None = None,
) -> list[Any]:
    """An operator's cases, for ``pytest.mark.parametrize``. Hand each to :func:`assert_case`.

    ``gradients=True`` adds the cases for a vjp. ``known_failures`` maps patterns of ids, in which
    ``*`` stands for anything, to reasons; the cases that match are marked xfail.

    >>> [case.id for case in pytest_cases("eye", ["float32"])[:4]]
    ['float32-0-0', 'float32-0-3', 'float32-3-0', 'float32-1-1']
    """
    import pytest

    operator = read_operator(name, "pytest_cases: name", gradients)
    cases = make_cases(operator, read_dtypes(dtypes, "pytest_cases: dtypes"), gradients)
    if not cases:  # pytest would skip the test, and the suite would pass
        raise ValueError(f"pytest_cases: dtypes must hold one that {name} has, got {dtypes}")
    if not isinstance(known_failures, Mapping | None):
        rule = "must map patterns of ids to reasons"
        raise TypeError(f"pytest_cases: known_failures {rule}, got {describe(known_failures)}")
    marks: dict[str, Any] = {}
    for pattern, reason in (known_failures or {}).items():
        if not (matched := [case.id for case in matching(operator, cases, pattern, gradients)]):
            raise ValueError(f"pytest_cases: known_failures must match some id, got {pattern!r}")
        marks |= dict.fromkeys(matched, pytest.mark.xfail(reason=reason, raises=AssertionError))
    return [pytest.param(case, id=case.id, marks=marks.get(case.id, ())) for case in cases]


def assert_case(case: Case, kernel: Kernel, vjp: Kernel | None = None, *, waive: Any = ()) -> None:
    """Raise an AssertionError, which says what is wrong, unless the kernel gets this case right.

    A marked kernel needs no ``vjp``. Nothing is raised if the case rests on a rule that you
    ``waive``, or if the kernel refuses a call that is optional.

    >>> assert_case(oa.checks.kernel.find_case("tile", "int32-x(2,3)-(2,)"), np.tile)
    """
    __tracebackhide__ = True
    if not isinstance(case, Case):
        raise TypeError(f"assert_case: case must come from pytest_cases, got {describe(case)}")
    if case.gradient and vjp is None and isinstance(kernel, Marked):
        vjp = kernel.vjp("assert_case: a case for a vjp")
    require_function(kernel, "assert_case: kernel")
    if case.gradient:
        require_function(vjp, "assert_case: vjp")
    waived = {*read_rules(waive, "assert_case: waive")}
    if waived & {*case.rules}:
        return
    failure = judge(case, kept([kernel, vjp], attempt, case, kernel, vjp), waived)
    if failure and not (waived & {*failure.rules} or is_fair_refusal(failure)):
        raise AssertionError(repr(failure))


def _check(
    caller: str, name: str, kernel: Kernel, vjp: Any, dtypes: Any, gradients: Any, waive: Any
) -> OpReport:
    gradients = read_flag(gradients, f"{caller}: gradients")
    operator = read_operator(name, f"{caller}: name", gradients or callable(vjp))
    require_function(kernel, f"{caller}: kernel")
    if vjp is not None:
        require_function(vjp, f"{caller}: vjp")
    waived = read_rules(waive, f"{caller}: waive")
    if gradients and vjp is None:
        if not isinstance(kernel, Marked):
            rule = 'needs a vjp, or a kernel that is marked with its library: oa.using("torch", f)'
            raise ValueError(f"{caller}: gradients {rule}, got {describe(kernel)}")
        vjp = kernel.vjp(f"{caller}: gradients")
    cases = make_cases(operator, read_dtypes(dtypes, f"{caller}: dtypes"), vjp is not None)
    try_case = partial(attempt, kernel=kernel, vjp=vjp)
    report = kept([kernel, vjp], run, operator, cases, try_case, dtypes is None, waived, True)
    report.library = kernel.adapter.title if isinstance(kernel, Marked) else ""
    return report
