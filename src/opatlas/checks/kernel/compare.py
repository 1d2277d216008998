"""Judging an outcome against the operator. Only sums are allowed to round."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from opatlas.calls.compare import differ_in_bits
from opatlas.checks.failure import Failure, compare
from opatlas.checks.kernel import causes, reference
from opatlas.checks.kernel.attempt import Attempt
from opatlas.checks.kernel.case import Case, labelled
from opatlas.checks.kernel.causes import Arrays
from opatlas.values import dtypes
from opatlas.values.messages import counted


@np.errstate(all="ignore")
def judge(
    case: Case, outcome: Attempt, waived: Collection[str], scores: Counter[Any] | None = None
) -> Failure | None:
    """With `scores`, which `causes.weigh` keeps, a failure also gets its evidence."""
    failure: Failure | None = Failure(case, outcome.kind, outcome.detail)
    if outcome.kind == "returned":
        failure = _judge_arrays(case, outcome.arrays, waived, scores)
    if failure:
        failure.rules += case.rules
        failure.evidence = causes.of_calling(failure, outcome.unmarked) | failure.evidence
    return failure


def is_fair_refusal(failure: Failure) -> bool:
    return failure.case.may_refuse and failure.kind in ("raised", "unsupported")


def _judge_arrays(
    case: Case, got: Arrays, waived: Collection[str], scores: Counter[Any] | None
) -> Failure | None:
    constants_rule = case.table.constants_rule if case.gradient else ""
    judged = slice(1 if constants_rule in waived else None)
    got = got[judged]
    if case.gradient:
        exact = reference.backward(case.operator, case.args, case.g)[judged]
        expected = [dtypes.cast(part, case.dtype) for part in exact]
        arrays = labelled(zip(case.operator.parameters, case.args))
        names = [f"{name}.grad" for name, a in arrays.items() if a.dtype in dtypes.INEXACT]
    else:
        out = labelled([("out", case.expected())])
        names, exact = [*out], [*out.values()]
        expected = exact
    if _same(expected, got, []):
        return None
    # Only now is it worth working out what rounding may cost.
    adds = case.gradient or (case.dtype in dtypes.INEXACT and case.adds)
    sums = reference.sums(case.operator, case.args, case.g, exact) if adds else []
    tolerances = [part.tolerance for part in sums]

    def same(first: Arrays, second: Arrays, signed: bool = True) -> bool:
        allowed = tolerances if tolerances or signed else [0] * len(first)
        return _same(first, second[judged], allowed)

    if sums and same(expected, got):
        return None

    def find_wrong(name: str) -> np.ndarray:
        k = names.index(name)
        return _wrong(expected[k], got[k], *tolerances[k : k + 1])

    failure = None
    if len(got) == len(expected):
        failure = compare(case, dict(zip(names, expected)), dict(zip(names, got)), find_wrong)
    count = f"should return {counted(len(expected), 'array')}, not {len(got)}"
    failure = failure or Failure(case, "shape", count)
    if sums and _same(expected, got, [part.loose for part in sums]):
        failure.rules = ("wide-totals",)
    elif same(expected, got, signed=False):
        failure.rules = ("signed-zeros",)
    elif constants_rule and _has_only_the_first(expected, got, tolerances):
        failure.rules = (constants_rule,)
    if scores is not None:
        failure.evidence = causes.weigh(case, expected, got, sums, same, scores)
    return failure


def _has_only_the_first(expected: Arrays, got: Arrays, tolerances: Sequence[Any]) -> bool:
    return not any(array.any() for array in got[1:]) and _same(expected[:1], got[:1], tolerances)


def _same(first: Arrays, second: Arrays, tolerances: Sequence[Any]) -> bool:
    return [(a.shape, a.dtype) for a in first] == [(b.shape, b.dtype) for b in second] and all(
        a.tobytes() == b.tobytes() or not _wrong(a, b, *tolerances[k : k + 1]).any()
        for k, (a, b) in enumerate(zip(first, second))
    )


def _wrong(a: np.ndarray, b: np.ndarray, tolerance: Any = None) -> np.ndarray:
    """With no tolerance, even the sign of a zero counts."""
    if tolerance is None or a.dtype not in dtypes.INEXACT:
        return differ_in_bits(a, b)
    wide = [array.astype(dtypes.widest(a.dtype)) for array in (a, b)]
    if a.itemsize == 2:  # a sum that may round can round past the largest float, or not reach it
        top = np.where(tolerance > 0, float(dtypes.float_limits(a.dtype).max), np.inf)
        wide = [array.clip(-top, top) for array in wide]
    return np.asarray(differ_in_bits(a, b) & ~(abs(wide[0] - wide[1]) <= tolerance))
