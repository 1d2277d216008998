"""What a kernel lacks as a whole, as opposed to what it gets wrong: a dtype, a mode or a rule."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from opatlas.checks.failure import Failure
from opatlas.checks.kernel.case import SMALL, Case
from opatlas.checks.kernel.mixed import Mixed
from opatlas.checks.kernel.report import OpReport
from opatlas.checks.kernel.rules import FEATURES
from opatlas.values.dtypes import FLOAT32

Path = tuple[np.dtype, str, bool]  # a dtype, a mode, and whether it is the vjp


def path_of(case: Case) -> Path:
    return case.dtype, case.mode, case.gradient


def declined_paths(report: OpReport, may_lack_dtypes: bool) -> dict[Path, str]:
    """The paths that the kernel does not have, each with the name of what is lacking.

    The plain small cases decide. To decline only large, strided or empty inputs is to fail them.
    """
    votes = [(failure.case, 1) for failure in report.failures if failure.kind == "unsupported"]
    votes += [(case, -1) for case in report.passed]
    of_all, of_plain = Counter[Path](), Counter[Path]()
    plainly_refused = set()
    for case, vote in votes:
        of_all[path_of(case)] += vote
        if case.size <= SMALL and not (case.layouts or case.may_refuse):
            of_plain[path_of(case)] += vote
            if vote > 0 and case.size:
                plainly_refused.add(path_of(case))
    declined = {path for path, balance in of_all.items() if of_plain.get(path, balance) > 0}
    # A few small calls may get by without the kernel that all the others need.
    declined |= {path for path in plainly_refused if of_all[path] > 0}
    working = of_all.keys() - declined
    names = {}
    for dtype, mode, gradient in declined:
        vjp = " vjp" if gradient else ""
        has_dtype = any((d, g) == (dtype, gradient) for d, _, g in working)
        has_mode = any((m, g) == (mode, gradient) for _, m, g in working)
        if has_dtype and not has_mode:
            names[dtype, mode, gradient] = mode + vjp
        elif may_lack_dtypes:
            lacking = f"{dtype} with {mode}" if has_dtype else str(dtype)
            names[dtype, mode, gradient] = lacking + vjp
    return names


def stand_ins(cases: list[Case], report: OpReport, declined: dict[Path, str]) -> Iterator[Case]:
    """For each mixed case that asks for what the kernel lacks, a like one that does not.

    It may be the only case in which some rank meets some size, say.
    """
    features = {*report.waived} & FEATURES.keys()
    if not (features or declined):
        return
    passed = [c for c in report.passed if not c.may_refuse and path_of(c) not in declined]
    for gradient in (False, True):
        heirs = [c for c in passed if isinstance(c, Mixed) and c.gradient == gradient]
        dtypes = sorted({heir.dtype for heir in heirs}, key=lambda d: (d.itemsize, d.name))
        mixed = [c for c in cases if isinstance(c, Mixed) and c.gradient == gradient]
        for case, heir in zip(mixed, itertools.cycle(heirs)):
            names = [FEATURES[rule] for rule in features.intersection(case.rules)]
            if path_of(case) in declined and case.dtype in dtypes:
                parameter = case.mode.partition("=")[0]
                names.append("form" if parameter == "broadcast" else parameter)
            elif path_of(case) in declined and case.dtype == FLOAT32:  # it alone has every case
                yield replace(case, dtype=dtypes[-1])
            if names and not case.may_refuse and (twin := case.choosing_like(heir, names)):
                yield twin


def _is_heeded(rule: str, failures: list[Failure]) -> bool:
    """Whether the wrong answers are other than those of a kernel that ignores the argument."""
    alone = [f for f in failures if f.rules == (rule,) and f.case.dtype != bool]
    ignores = f"ignores {FEATURES[rule]}"
    fits = [fit for f in alone for cause, fit in f.evidence.items() if cause.startswith(ignores)]
    return 3 * sum(fits) < len(fits)


def withhold_waivers(report: OpReport) -> None:
    """A kernel that often gets a feature right has set out to, so no waiver of it is advised."""
    failed = Counter(rule for failure in report.failures for rule in failure.rules)
    passed = Counter(rule for case in report.passed for rule in case.rules) if failed else failed
    promised = {rule for rule in FEATURES if 4 * passed[rule] > failed[rule]}
    promised |= {rule for rule in FEATURES if _is_heeded(rule, report.failures)}
    if "broadcast-indices" not in promised:  # then it follows PyTorch, which has smaller ones
        promised.add("smaller-indices")
    for failure in report.failures:
        failure.rules = tuple(rule for rule in failure.rules if rule not in promised)
