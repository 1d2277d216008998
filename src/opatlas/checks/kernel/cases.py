"""An operator's cases: those that it lists, with their variants, and the mixed ones."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import numpy as np

from opatlas.cases.base import CASES, Sample
from opatlas.checks.kernel import reference
from opatlas.checks.kernel.case import LARGE, SMALL, Case, Listed, in_brief
from opatlas.checks.kernel.mixed import from_id
from opatlas.checks.kernel.plan import NEWER, TINY, plan
from opatlas.checks.kernel.reading import read_operator
from opatlas.checks.reading import COMMON, read_dtypes
from opatlas.core.registry import Entry
from opatlas.values.dtypes import DTYPES, FLOAT32, INEXACT, INT64
from opatlas.values.nesting import each_array, leaves
from opatlas.values.samples import fractions, hard_values, whole_numbers


def make_cases(operator: Entry, dtypes: list[np.dtype] | None, gradients: bool) -> list[Case]:
    """Every case, smallest first. A dtype that is neither named nor common gets only a few."""
    listed = listed_cases(operator, dtypes, gradients and operator.has_gradient)
    has = {case.dtype for case in listed if dtypes is not None or case.dtype.name in COMMON}
    mixed = _mixed_cases(operator, [d for d in DTYPES.values() if d in has], dtypes is None)
    cases = [*listed, *(case for case in mixed if gradients or not case.gradient)]
    return sorted(cases, key=in_order)


def matching(operator: Entry, cases: list[Case], pattern: str, gradients: bool) -> list[Case]:
    """A mixed case may be in no list, as when it was shrunk, but its id says how to make it."""
    dtype = DTYPES.get(pattern.partition("-")[0])
    if dtype is not None and (case := from_id(operator.name, dtype, pattern)):
        return [case] if gradients or not case.gradient else []
    return [case for case in cases if fnmatchcase(case.id, pattern)]


def in_order(case: Case) -> tuple[int, bool, bool]:
    return case.size, case.dtype != FLOAT32, case.dtype == bool


def _mixed_cases(operator: Entry, dtypes: list[np.dtype], are_shared: bool) -> list[Case]:
    """If they `are_shared`, one dtype gets them all, and the others take turns at the large."""
    if not dtypes:
        return []
    lead = FLOAT32 if next(_cases_in(operator, FLOAT32, True, False), None) else INT64
    others = [dtype for dtype in dtypes if dtype != lead]
    turns = itertools.cycle([*others, *[lead] * (len(others) // 2 + 1)])
    cases, seen = [], Counter[str]()
    for size, case in plan(CASES[operator.name], lead):
        forward, backward = case.forward(), [case] if case.gradient else []
        is_due = seen[size] % 3 == 0 if size in TINY else seen[size] == 0
        if is_due and case.gradient and not case.may_refuse:
            backward.append(case.with_infinities())
        seen[size] += 1
        is_costly = size not in TINY or any(word in NEWER for _, word in case.choices)
        for dtype in [lead, next(turns)] if are_shared and is_costly else dtypes:
            cases.append(replace(forward, dtype=dtype))
            if dtype in INEXACT:
                cases += [replace(each, dtype=dtype) for each in backward]
    return [*dict.fromkeys(cases)]


def listed_cases(operator: Entry, dtypes: list[np.dtype] | None, gradients: bool) -> list[Listed]:
    cases = []
    for dtype in DTYPES.values() if dtypes is None else dtypes:
        thorough = dtypes is not None or dtype.name in COMMON
        backward = gradients and thorough and dtype in INEXACT
        prefix, seen = dtype.name, Counter[str]()
        for case in _cases_in(operator, dtype, thorough, backward):
            named = zip(operator.parameters, case.args)
            parts = [
                prefix,
                *(in_brief(*item) for item in named if item[1] is not dtype),
                case.variant,
                "vjp" if case.gradient else "",
            ]
            label = "-".join(filter(None, parts)).replace(" ", "")
            seen[label] += 1
            cases.append(replace(case, id=label if seen[label] == 1 else f"{label}-{seen[label]}"))
    return cases


def find_case(name: str, case_id: str) -> Case:
    """The case with this id, whose ``arguments()`` are what the kernel was given.

    >>> find_case("eye", "int32-2-3").arguments()
    (2, 3, dtype('int32'))
    """
    operator = read_operator(name, "find_case: name")
    dtypes = read_dtypes(str(case_id).partition("-")[0], "find_case: the start of case_id")
    assert dtypes
    listed = (c for c in listed_cases(operator, dtypes, operator.has_gradient) if c.id == case_id)
    if (case := from_id(operator.name, dtypes[0], str(case_id)) or next(listed, None)) is None:
        raise ValueError(f"find_case: case_id must be the id of a case of {name}, got {case_id!r}")
    return case


def _cases_in(operator: Entry, dtype: np.dtype, thorough: bool, backward: bool) -> Iterator[Listed]:
    calls = CASES[operator.name].kernel(Sample(dtype), np.random.default_rng(0))
    for number, args in enumerate(calls):
        arrays = leaves(args)
        used = [a.dtype for a in arrays] + [arg for arg in args if isinstance(arg, np.dtype)]
        if dtype not in used:
            continue  # the operator does not come in this dtype
        out = reference.forward(operator, args)
        size = sum(a.size for a in arrays + leaves(out))
        if size > SMALL and not thorough:
            continue
        case = Listed(operator.name, dtype, args, size, out=out if size < LARGE else None)
        variants = _variants(case, number) if size < LARGE and any(a.size for a in arrays) else []
        yield from [case, *(v for v in variants if thorough or v.variant == "hard")]
        if backward:
            rng = np.random.default_rng(number)
            whole = each_array(partial(whole_numbers, rng), out)
            yield replace(case, g=whole)
            for variant in variants:
                hard = variant.variant == "hard"
                g = each_array(partial(fractions, rng), out) if hard else whole
                yield replace(variant, g=g)
            if size < LARGE and size > SMALL * sum(a.size for a in arrays if a.dtype == dtype) > 0:
                yield replace(case, g=each_array(np.ones_like, out), variant="ones")


def _variants(case: Listed, number: int) -> list[Listed]:
    def may_change(name: str, array: np.ndarray) -> bool:
        # An integer that is not moved may be an index.
        return array.dtype in INEXACT or (name in case.operator.moves and array.dtype != bool)

    arrays = [(name, a) for name, arg in case.named().items() for a in leaves(arg)]
    long_axes = max(sum(size > 1 for size in a.shape) for _, a in arrays)
    possible = {
        "strided": long_axes > 0,
        "reversed": long_axes > 0,
        # A sum of hard values depends on the order of addition, so no one answer is right.
        "hard": any(may_change(*item) for item in arrays) and not case.adds,
    }
    names = [
        name
        for turn, name in enumerate(possible)
        if possible[name] and (case.size <= SMALL or number % 7 == turn)
    ]
    if long_axes > 1:
        names.append("transposed")

    def harden(name: str, arg: Any) -> Any:
        return each_array(lambda a: hard_values(a, number) if may_change(name, a) else a, arg)

    variants = {name: replace(case, variant=name) for name in names}
    if "hard" in variants:
        args = tuple(harden(*item) for item in case.named().items())
        variants["hard"] = replace(case, variant="hard", args=args, out=None)
    return [*variants.values()]
