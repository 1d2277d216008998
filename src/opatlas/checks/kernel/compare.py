"""Judging an outcome against the operator. Only a gradient's sums are allowed to round."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from opatlas.checks.failure import Failure, compare, differ
from opatlas.checks.kernel import causes, reference
from opatlas.checks.kernel.attempt import Outcome
from opatlas.checks.kernel.cases import Case, labelled
from opatlas.values import dtypes


@np.errstate(all="ignore")
def judge(case: Case, outcome: Outcome, scores: Counter[Any]) -> Failure[Case] | None:
    if outcome.kind != "returned":
        return Failure(case, outcome.kind, outcome.detail)
    got = outcome.arrays
    sums: list[reference.Sums] = []

    def wrong_elements(number: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if not sums:
            return differ(a, b)
        wide = dtypes.widest(a.dtype)
        return np.asarray(~(abs(a.astype(wide) - b.astype(wide)) <= sums[number].tolerance))

    def same(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> bool:
        return [(a.shape, a.dtype) for a in first] == [(b.shape, b.dtype) for b in second] and all(
            a.tobytes() == b.tobytes() or not wrong_elements(number, a, b).any()
            for number, (a, b) in enumerate(zip(first, second))
        )

    if case.gradient:
        exact = reference.backward(case.operator, case.args, case.g)
        expected = [dtypes.cast(part, case.dtype) for part in exact]
        if not same(expected, got):  # only now is it worth working out what rounding may cost
            sums = reference.sums(case.operator, case.args, case.g, exact)
        arrays = labelled(zip(case.operator.parameters, case.args))
        names = [f"{name}.grad" for name, a in arrays.items() if a.dtype in dtypes.INEXACT]
    else:
        out = labelled([("out", reference.forward(case.operator, case.args))])
        names, expected = [*out], [*out.values()]
    if same(expected, got):
        return None

    def find_wrong(name: str) -> np.ndarray:
        number = names.index(name)
        return wrong_elements(number, expected[number], got[number])

    failure = None
    if len(got) == len(expected):
        failure = compare(case, dict(zip(names, expected)), dict(zip(names, got)), find_wrong)
    count = f"should return {len(expected)} array{'s' * (len(expected) != 1)}, not {len(got)}"
    failure = failure or Failure(case, "shape", count)
    failure.evidence = causes.weigh(case, expected, got, sums, same, scores)
    return failure
