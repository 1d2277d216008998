"""Trying the cases, in this process or another, and summing up."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

from opatlas.checks.failure import Failure
from opatlas.checks.kernel import causes
from opatlas.checks.kernel.attempt import Outcome
from opatlas.checks.kernel.case import LARGE, SMALL, Case, Listed, labelled
from opatlas.checks.kernel.compare import is_fair_refusal, judge
from opatlas.checks.kernel.mixed import Mixed
from opatlas.checks.kernel.report import SHOWN, OpReport
from opatlas.checks.kernel.shrink import Shrinker
from opatlas.checks.kernel.traits import shared
from opatlas.core.registry import Entry
from opatlas.values.dtypes import FLOAT32

MAX_DEATHS = 3  # each crash costs a new process, and each stall a whole timeout
DEATHS = ("crashed", "stalled")
BROKEN = 0.25  # if this share of the smaller cases fail, the large mixed ones would add nothing


def run(
    operator: Entry,
    cases: list[Case],
    try_case: Callable[[Case], Outcome],
    may_decline: bool = True,
    invalid: Iterable[Case] = (),
    waived: Collection[str] = (),
) -> OpReport:
    report = OpReport(operator.name, [], [], waived=[*waived])
    runner = _Runner(report, try_case)
    runner.try_all(cases)
    if may_decline:
        _set_aside_unsupported(report)
        runner.try_all(_in_a_working_dtype(cases, report))
        report.failures.sort(key=lambda failure: failure.case.size)
    causes.blame(report.failures, report.passed)
    for group in report.groups[:SHOWN]:
        runner.narrow_down(group)
    checked = report.passed + [failure.case for failure in report.failures]
    if not checked:
        report.incomplete = "nothing was checked, since no case ran in the dtypes asked for."
    elif any(c.gradient for c in cases) and not any(c.gradient for c in checked):
        declined = "No gradient was checked, since the vjp declined every dtype."
        report.incomplete = report.incomplete or declined
    for case in invalid if report.passed and not report.incomplete else ():
        outcome = try_case(case)
        if outcome.kind not in ("raised", "unsupported"):
            died = f", which {outcome.detail}" * (outcome.kind in DEATHS)
            report.accepted.append(case.call() + _wrong_dtypes(case) + died)
    return report


def _wrong_dtypes(case: Case) -> str:
    """A call in brief shows only shapes, so one with invalid dtypes would look valid."""
    is_mistyped = any(
        args is case.args for error, args in case.operator.rejected if error is TypeError
    )
    found = ", ".join(f"{name} in {a.dtype}" for name, a in labelled(case.named().items()).items())
    return f" with {found}" if is_mistyped and found else ""


def feature(case: Case) -> str:
    """What a kernel may lack as a whole: a dtype, or the gradient in that dtype."""
    return case.dtype.name + " vjp" * case.gradient


class _Runner:
    def __init__(self, report: OpReport, try_case: Callable[[Case], Outcome]) -> None:
        self.report, self.try_case = report, try_case
        self.scores: Counter[Any] = Counter()
        self.deaths = 0

    def try_all(self, cases: list[Case]) -> None:
        report, waived = self.report, {*self.report.waived}
        is_broken = functools.cache(self._is_broken)  # asked once the small cases are done
        for number, case in enumerate(cases):
            if self.deaths >= MAX_DEATHS:
                stopped = f"Stopped at {self.deaths} crashes or stalls"
                report.incomplete = f"{stopped}, with {len(cases) - number} cases not run."
                return
            if isinstance(case, Mixed) and case.size >= LARGE and is_broken(case.gradient):
                report.left_out["large"] += 1
            elif waived and waived & {*case.rules}:
                report.left_out["waived"] += 1
            elif (failure := self.examine(case)) is None:
                report.passed.append(case)
            elif waived & {*failure.rules}:
                report.left_out["waived"] += 1
            elif is_fair_refusal(failure):
                report.left_out["refused"] += 1
            else:
                report.failures.append(failure)

    def _is_broken(self, gradient: bool) -> bool:
        failures = [f for f in self.report.failures if f.kind != "unsupported" and not f.rules]
        failed = sum(failure.case.gradient == gradient for failure in failures)
        return failed > BROKEN * (failed + sum(c.gradient == gradient for c in self.report.passed))

    def examine(self, case: Case) -> Failure | None:
        """A case that fails in some layout is tried again without it, to tell two faults apart."""
        failure = self._judge(case, weigh=not case.layouts)
        if isinstance(case, Mixed):
            _ = case.traits  # while its arrays are at hand
        if failure and case.layouts and failure.kind not in (*DEATHS, "unsupported"):
            plain = Listed(
                case.name, case.dtype, case.args, case.size, "hard" * case.is_hard, case.g, case.id
            )
            twin = self._judge(plain, weigh=True)
            failure.evidence = (twin.evidence if twin else {}) | causes.of_layout(case, not twin)
        return failure

    def _judge(self, case: Case, weigh: bool) -> Failure | None:
        outcome = self.try_case(case)
        self.deaths += outcome.kind in DEATHS
        return judge(case, outcome, self.report.waived, self.scores if weigh else None)

    def narrow_down(self, group: list[Failure]) -> None:
        """Shrink a group's smallest failure if it is large or mixed. Find what the group shares."""
        first, report = group[0], self.report
        failed = [failure.case for failure in group]
        passed = [case for case in report.passed if case.gradient == first.case.gradient]
        start = next((failure for failure in group if isinstance(failure.case, Mixed)), None)
        if start and (start is first or first.case.size > SMALL) and not self.deaths:
            shrinker = Shrinker(start, self._examine_while_alive)
            smallest = shrinker.shrink()
            if smallest is not start and smallest.case.size <= first.case.size:
                report.failures.insert(0, first := smallest)
                report.failures.sort(key=lambda failure: failure.case.size)
            failed, passed = failed + shrinker.failed, passed + shrinker.passed
        first.shared = shared([case.traits for case in failed], [case.traits for case in passed])

    def _examine_while_alive(self, case: Case) -> Failure | None:
        return Failure(case, "skipped", "") if self.deaths else self.examine(case)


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


def _in_a_working_dtype(cases: list[Case], report: OpReport) -> list[Case]:
    """Only float32 has every mixed case. If the kernel lacks it, another dtype takes its place."""
    heirs = {c.gradient: c.dtype for c in report.passed if isinstance(c, Mixed)}
    orphans = [c for c in cases if c.dtype == FLOAT32 and feature(c) in report.unsupported]
    moved = [
        replace(case, dtype=heirs[case.gradient])
        for case in orphans
        if isinstance(case, Mixed) and case.gradient in heirs
    ]
    done = {*cases}
    return [case for case in moved if case not in done]
