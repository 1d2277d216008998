"""Trying the cases, in this process or another, and summing up."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Any

from opatlas.checks.failure import Failure
from opatlas.checks.kernel import causes
from opatlas.checks.kernel.attempt import Attempt
from opatlas.checks.kernel.case import LARGE, SMALL, Case, Listed, labelled
from opatlas.checks.kernel.compare import is_fair_refusal, judge
from opatlas.checks.kernel.lacking import Path, declined_paths, path_of, stand_ins, withhold_waivers
from opatlas.checks.kernel.mixed import Mixed, MixedShrinker
from opatlas.checks.kernel.report import SHOWN, OpReport
from opatlas.checks.kernel.traits import Traits, shared, traits_of
from opatlas.checks.search import Search
from opatlas.core.registry import Entry
from opatlas.values.dtypes import FLOAT32

MAX_DEATHS = 3  # each crash costs a new process, and each stall a whole timeout
DEATHS = ("crashed", "stalled")
BROKEN = 0.25  # if this share of the smaller cases fail, the large mixed ones would add nothing


def run(
    operator: Entry,
    cases: list[Case],
    try_case: Callable[[Case], Attempt],
    may_decline: bool = True,
    waived: Collection[str] = (),
    tries_invalid: bool = False,
) -> OpReport:
    report = OpReport(operator.name, [], [], waived=[*waived])
    search = _KernelSearch(report, try_case)
    search.try_all(batch := cases)
    for _ in range(2):  # a stand-in may itself ask for something that the kernel lacks
        found = stand_ins(batch, report, declined_paths(report, may_decline))
        search.try_all(batch := [case for case in dict.fromkeys(found) if case not in search.seen])
    _set_aside(report, declined_paths(report, may_decline))
    causes.blame(report.failures, report.passed)
    for group in report.groups[:SHOWN]:
        search.narrow_down(group)
    withhold_waivers(report)
    if not (report.failures or report.incomplete):
        report.incomplete = _what_is_missing(cases, report.passed)
    if tries_invalid and report.passed and not report.incomplete:
        report.accepted = [*_accepted(operator, try_case)]
    return report


def _accepted(operator: Entry, try_case: Callable[[Case], Attempt]) -> Iterator[str]:
    """The invalid calls that the kernel does not refuse."""
    for error, args in operator.rejected:
        outcome = try_case(case := Listed(operator.name, FLOAT32, args, variant="invalid"))
        if outcome.kind in ("raised", "unsupported"):
            continue
        words = case.call()
        # A call in brief shows only shapes, so one with invalid dtypes would look valid.
        if error is TypeError and (arrays := labelled(case.named().items())):
            words += " with " + ", ".join(f"{name} in {a.dtype}" for name, a in arrays.items())
        yield f"{words}, which {outcome.detail}" if outcome.kind in DEATHS else words


class _KernelSearch(Search[Case]):
    def __init__(self, report: OpReport, try_case: Callable[[Case], Attempt]) -> None:
        super().__init__()
        self.report, self.try_case = report, try_case
        self.scores: Counter[Any] = Counter()
        self.deaths = 0
        self.seen: set[Case] = set()
        self._traits: Callable[[Case], Traits] = cache(traits_of)

    def try_all(self, cases: list[Case]) -> None:
        self.failures = self.report.failures
        self._was_broken = cache(self._is_broken)  # asked once the small cases are done
        self.seen.update(cases)
        pending = iter(cases)
        if not self.is_over():
            self.run(pending)
        if left := len(list(pending)):
            stopped = f"Stopped at {self.deaths} crashes or stalls"
            self.report.incomplete = f"{stopped}, with {left} cases not run."

    def is_over(self) -> bool:
        return self.deaths >= MAX_DEATHS

    def examine(self, case: Case) -> Failure | None:
        report, waived = self.report, {*self.report.waived}
        if isinstance(case, Mixed) and case.size >= LARGE and self._was_broken(case.gradient):
            report.left_out["large"] += 1
        elif waived and waived & {*case.rules}:
            report.left_out["waived"] += 1
        elif (failure := self._find(case)) is None:
            report.passed.append(case)
        elif waived & {*failure.rules}:
            report.left_out["waived"] += 1
        else:
            return failure
        return None

    def _is_broken(self, gradient: bool) -> bool:
        failures = [f for f in self.report.failures if f.kind != "unsupported" and not f.rules]
        failures = [failure for failure in failures if not is_fair_refusal(failure)]
        failed = sum(failure.case.gradient == gradient for failure in failures)
        return failed > BROKEN * (failed + sum(c.gradient == gradient for c in self.report.passed))

    def _find(self, case: Case) -> Failure | None:
        """A case that fails in some layout is tried again without it, to tell two faults apart."""
        failure = self._judge(case, weigh=not case.layouts)
        if isinstance(case, Mixed):
            self._traits(case)  # while its arrays are at hand
        is_answer = failure and failure.kind not in (*DEATHS, "unsupported")
        if failure and is_answer and case.layouts and not is_fair_refusal(failure):
            variant = "hard" if case.is_hard else ""
            plain = Listed(case.name, case.dtype, case.args, case.size, variant, case.g, case.id)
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
            shrinker = MixedShrinker(start, self._examine_while_alive)
            smallest = shrinker.shrink()
            if smallest is not start and smallest.case.size <= first.case.size:
                report.failures.insert(0, first := smallest)
                report.failures.sort(key=lambda failure: failure.case.size)
            failed, passed = failed + shrinker.failed, passed + shrinker.passed
        first.shared = shared(list(map(self._traits, failed)), list(map(self._traits, passed)))

    def _examine_while_alive(self, case: Case) -> Failure | None:
        return Failure(case, "skipped", "") if self.deaths else self._find(case)


def _set_aside(report: OpReport, declined: dict[Path, str]) -> None:
    """Leave out what the kernel lacks, and the optional calls that it refused."""
    report.unsupported = sorted({*declined.values()})
    report.passed = [case for case in report.passed if path_of(case) not in declined]
    failures, report.failures = report.failures, []
    for failure in sorted(failures, key=lambda failure: failure.case.size):
        if failure.kind == "unsupported" and path_of(failure.case) in declined:
            continue
        if not is_fair_refusal(failure):
            report.failures.append(failure)
        elif not causes.takes_other_arguments(failure):  # a kernel need not take the last flags
            report.left_out["refused"] += 1


def _what_is_missing(cases: list[Case], checked: list[Case]) -> str:
    """Why the cases that ran cannot earn a pass, or ""."""
    if not checked:
        return "nothing was checked, since no case ran in the dtypes asked for."
    if any(case.gradient for case in cases) and not any(case.gradient for case in checked):
        return "No gradient was checked, since the vjp declined every dtype."
    if any(isinstance(case, Mixed) for case in cases) and all(c.size <= SMALL for c in checked):
        return "Only the smallest cases ran. Name the kernel's dtypes, and they get the others."
    return ""
