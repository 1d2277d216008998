"""The entry points: a whole operator at once, or one case at a time from pytest."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from opatlas.checks.failure import Failure
from opatlas.checks.kernel.attempt import Outcome, attempt
from opatlas.checks.kernel.cases import Case, invalid_cases, make_cases, read_dtypes, read_operator
from opatlas.checks.kernel.causes import blame
from opatlas.checks.kernel.compare import judge
from opatlas.checks.kernel.report import OpReport
from opatlas.core.registry import Entry
from opatlas.frameworks.marked import Marked
from opatlas.values.messages import describe

Kernel = Callable[..., Any]
MAX_DEATHS = 3  # each crash costs a new process, and each stall a whole timeout


def check_op(name: str, kernel: Kernel, vjp: Kernel | None = None, dtypes: Any = None) -> OpReport:
    """Run an operator's cases through your ``kernel`` and, if given, its ``vjp``.

    The kernel gets the operator's parameters by position: NumPy arrays, tuples of ints and NumPy
    dtypes. The vjp gets the cotangent and then the same, and returns the gradient. Every one of
    ``dtypes`` must work. By default all are tried, the rarer ones only on small cases, and a kernel
    may decline one by raising ``NotImplementedError``.

    >>> oa.check_op("tile", np.tile, dtypes=["int64"]).status
    'pass'
    >>> oa.check_op("ones", lambda shape, dtype: np.ones(shape), dtypes=["int64"]).failures[0]
    ones((2, 0), int64): out should have dtype int64 but has float64.
        import numpy as np
        kernel((2, 0), np.dtype("int64"))
    """
    return _check("check_op", name, kernel, vjp, dtypes)


def assert_op(name: str, kernel: Kernel, vjp: Kernel | None = None, dtypes: Any = None) -> OpReport:
    """:func:`check_op`, raising an AssertionError that holds the report unless it passes.

    >>> oa.assert_op("zeros", np.zeros, dtypes="float32").status
    'pass'
    """
    __tracebackhide__ = True
    return _check("assert_op", name, kernel, vjp, dtypes).asserted()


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

    operator = read_operator(name, "pytest_cases: name")
    cases = _read_cases("pytest_cases", operator, dtypes, gradients)
    if not cases:  # pytest would skip the test, and the suite would pass
        raise ValueError(f"pytest_cases: dtypes must hold one that {name} has, got {dtypes}")
    if not isinstance(known_failures, Mapping | None):
        rule = "must map patterns of ids to reasons"
        raise TypeError(f"pytest_cases: known_failures {rule}, got {describe(known_failures)}")
    marks: dict[str, Any] = {}
    for pattern, reason in (known_failures or {}).items():
        if not (matched := [case.id for case in cases if fnmatchcase(case.id, pattern)]):
            raise ValueError(f"pytest_cases: known_failures must match some id, got {pattern!r}")
        marks |= dict.fromkeys(matched, pytest.mark.xfail(reason=reason, raises=AssertionError))
    return [pytest.param(case, id=case.id, marks=marks.get(case.id, ())) for case in cases]


def assert_case(case: Case, kernel: Kernel, vjp: Kernel | None = None) -> None:
    """Raise an AssertionError, which says what is wrong, unless the kernel gets this case right.

    >>> assert_case(oa.checks.kernel.find_case("tile", "int32-x(2,3)-(2,)"), np.tile)
    """
    __tracebackhide__ = True
    if not isinstance(case, Case):
        raise TypeError(f"assert_case: case must come from pytest_cases, got {describe(case)}")
    _require_functions("assert_case", kernel=kernel, **({"vjp": vjp} if case.gradient else {}))
    if failure := judge(case, attempt(case, kernel, vjp), Counter()):
        raise AssertionError(repr(failure))


def run(
    operator: Entry,
    cases: list[Case],
    try_case: Callable[[Case], Outcome],
    may_decline: bool = True,
    invalid: Iterable[Case] = (),
) -> OpReport:
    """Try the cases, in this process or another, and sum up."""
    report = OpReport(operator.name, [], [])
    scores: Counter[Any] = Counter()
    deaths = 0
    for number, case in enumerate(cases, 1):
        outcome = try_case(case)
        if failure := judge(case, outcome, scores):
            report.failures.append(failure)
        else:
            report.passed.append(case)
        deaths += outcome.kind in ("crashed", "stalled")
        if deaths == MAX_DEATHS and (left := len(cases) - number):
            report.incomplete = f"Stopped at {deaths} crashes or stalls, with {left} cases not run."
            break
    if may_decline:
        _set_aside_unsupported(report)
    blame(report.failures, {case.id for case in report.passed})
    if not report.passed and all("TypeError" in f.message for f in report.failures):
        for failure in report.failures:
            failure.cause = f"must take the arguments ({', '.join(failure.case.named())})"
    checked = report.passed + [failure.case for failure in report.failures]
    if not checked:
        report.incomplete = "nothing was checked, since no case ran in the dtypes asked for."
    elif not deaths and any(c.gradient for c in cases) and not any(c.gradient for c in checked):
        report.incomplete = "No gradient was checked, since the vjp declined every dtype."
    for case in invalid if report.passed and not report.incomplete else ():
        outcome = try_case(case)
        if outcome.kind not in ("raised", "unsupported"):
            died = f", which {outcome.detail}" * (outcome.kind in ("crashed", "stalled"))
            report.accepted.append(case.call() + died)
    return report


def feature(case: Case) -> str:
    """What a kernel may lack as a whole: a dtype, or the gradient in that dtype."""
    return case.dtype.name + " vjp" * case.gradient


def _set_aside_unsupported(report: OpReport) -> None:
    # A kernel that declines only some of a dtype's cases, such as the empty ones, has failed them.
    def declined(failure: Failure) -> bool:
        return failure.kind == "unsupported"

    balance = Counter(feature(f.case) for f in report.failures if declined(f))
    balance.subtract(feature(case) for case in report.passed)
    lacking = report.unsupported = sorted(+balance)
    report.passed = [case for case in report.passed if feature(case) not in lacking]
    report.failures = [
        f for f in report.failures if not (declined(f) and feature(f.case) in lacking)
    ]


def _check(caller: str, name: str, kernel: Kernel, vjp: Kernel | None, dtypes: Any) -> OpReport:
    operator = read_operator(name, f"{caller}: name")
    _require_functions(caller, kernel=kernel, **({} if vjp is None else {"vjp": vjp}))
    cases = _read_cases(caller, operator, dtypes, gradients=vjp is not None)
    report = run(
        operator,
        cases,
        lambda case: attempt(case, kernel, vjp),
        may_decline=dtypes is None,
        invalid=invalid_cases(operator),
    )
    report.library = kernel.adapter.title if isinstance(kernel, Marked) else ""
    return report


def _read_cases(caller: str, operator: Entry, dtypes: Any, gradients: bool) -> list[Case]:
    if gradients and not operator.has_gradient:
        raise ValueError(f"{caller}: {operator.name} has no gradient, so there is no vjp to check")
    return make_cases(operator, read_dtypes(dtypes, f"{caller}: dtypes"), gradients)


def _require_functions(caller: str, **functions: Any) -> None:
    for name, function in functions.items():
        if not callable(function):
            raise TypeError(f"{caller}: {name} must be a function, got {describe(function)}")
