"""Judging an outcome: shape, then dtype, then values, with no broadcasting."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from opatlas.checks.kernel import causes, reference
from opatlas.checks.kernel.attempt import Outcome
from opatlas.checks.kernel.cases import Case
from opatlas.checks.kernel.report import Failure
from opatlas.pictures.svg import element
from opatlas.values import dtypes
from opatlas.values.nesting import leaves

KEPT = 400  # a failure keeps its arrays, to be drawn, only up to this many elements


@np.errstate(all="ignore")
def judge(case: Case, outcome: Outcome, scores: Counter[Any]) -> Failure | None:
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
        names = [f"{name}.grad" for name, a in _labelled(case) if a.dtype in dtypes.INEXACT]
    else:
        out = reference.forward(case.operator, case.args)
        expected, names = leaves(out), _names("out", out)
    if same(expected, got):
        return None

    count = f"should return {len(expected)} array{'s' * (len(expected) != 1)}, not {len(got)}"
    evidence = causes.weigh(case, expected, got, sums, same, scores)
    failure = Failure(case, "shape", count, evidence=evidence)
    for number, (name, a, b) in enumerate(
        zip(names, expected, got) if len(got) == len(names) else ()
    ):
        failure.arrays = (a, b) if max(a.size, b.size) <= KEPT else None
        if a.shape != b.shape:
            failure.message = f"{name} should have shape {a.shape} but has {b.shape}"
        elif a.dtype != b.dtype:
            failure.kind = "dtype"
            failure.message = f"{name} should have dtype {a.dtype} but has {b.dtype}"
        elif (wrong := wrong_elements(number, a, b)).any():
            _name_the_element(failure, name, a, b, wrong)
        else:
            continue
        break
    return failure


def differ(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Where two arrays of one dtype are not the same. NaN is NaN, but -0.0 is not 0.0."""
    if a.dtype.kind == "c":
        return differ(a.real, b.real) | differ(a.imag, b.imag)
    if a.dtype not in dtypes.INEXACT:
        return np.asarray(a != b)
    bits = f"u{a.itemsize}"
    return np.asarray((a.view(bits) != b.view(bits)) & ~(np.isnan(a) & np.isnan(b)))


def _name_the_element(
    failure: Failure, name: str, expected: np.ndarray, got: np.ndarray, wrong: np.ndarray
) -> None:
    index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
    failure.kind, failure.index = "values", index
    failure.wrong = wrong if failure.arrays else None
    failure.expected, failure.got = expected[index].item(), got[index].item()
    sources = [_source(failure.case, array[index]) for array in (expected, got)]
    should, has = sources if all(sources) else (failure.expected, failure.got)
    count = f"; {wrong.sum()} of {wrong.size} elements differ{'s' * int(wrong.sum() == 1)}"
    failure.message = f"{element(name, index)} should be {should} but is {has}"
    failure.message += count * (wrong.size > 1)


def _source(case: Case, value: Any) -> str | None:
    """The element of the input that a value was copied from, if only one could have been."""
    if case.gradient or case.variant == "hard" or case.size > KEPT or case.dtype == bool:
        return None
    found = [
        element(name, index)
        for name, array in _labelled(case)
        if name.partition("[")[0] in case.operator.moves
        for index in np.argwhere(array == value).tolist()
    ]
    return found[0] if len(found) == 1 else None


def _names(name: str, value: Any) -> list[str]:
    return [f"{name}[{n}]" for n in range(len(value))] if isinstance(value, list) else [name]


def _labelled(case: Case) -> list[tuple[str, np.ndarray]]:
    named = zip(case.operator.parameters, case.args)
    return [pair for name, arg in named for pair in zip(_names(name, arg), leaves(arg))]
