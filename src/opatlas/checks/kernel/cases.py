"""An operator's cases, and the variants that any operator gets: layouts, hard values, gradients."""

from __future__ import annotations

import difflib
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

import opatlas.cases  # noqa: F401 (it fills in the operators' cases)
from opatlas.checks.kernel import reference
from opatlas.checks.kernel.snippet import snippet
from opatlas.checks.variants import LAYOUTS, lay_out
from opatlas.core.registry import OPERATORS, Entry
from opatlas.frameworks.spellings import translate
from opatlas.values.dtypes import DTYPES, FLOAT32, INEXACT, float_limits, read_dtype
from opatlas.values.messages import brief, describe
from opatlas.values.nesting import each_array, leaves, spell_path, walk

COMMON = ("bool", "int32", "int64", "float16", "bfloat16", "float32", "float64")
SMALL, LARGE = 24, 20_000  # elements; a small case gets every variant, and a large one none


@dataclass(frozen=True, repr=False, eq=False)
class Case:
    """One call of a kernel or, if there is a cotangent ``g``, of its vjp."""

    name: str
    dtype: np.dtype
    args: tuple[Any, ...]
    size: int = 0  # elements in and out
    variant: str = ""
    g: Any = None
    id: str = ""

    def __repr__(self) -> str:
        return f"<case {self.name} {self.id}>"

    @property
    def operator(self) -> Entry:
        return OPERATORS[self.name]

    @property
    def gradient(self) -> bool:
        return self.g is not None

    def named(self) -> dict[str, Any]:
        cotangent = {"g": self.g} if self.gradient else {}
        return cotangent | dict(zip(self.operator.parameters, self.args))

    def arguments(self) -> tuple[Any, ...]:
        """Fresh arguments for the kernel or the vjp, laid out in memory as the case asks."""
        return each_array(lambda a: lay_out(a, self.variant), (*self.named().values(),))

    def call(self) -> str:
        """The call in brief, with each array as its name and shape: ``tile(x(2, 3), (2,))``."""
        function = f"{self.name} vjp" if self.gradient else self.name
        return f"{function}({', '.join(_brief(*item) for item in self.named().items())})"

    # What a failure says of its case

    @property
    def subject(self) -> str:
        return "vjp" if self.gradient else "kernel"

    def heading(self) -> str:
        call = self.call() if self.dtype.name in self.call() else f"{self.call()} in {self.dtype}"
        return f"{call}, {self.variant}" if self.variant in LAYOUTS else call

    def snippet(self) -> str:
        return snippet(self)

    def moved(self) -> dict[str, np.ndarray]:
        if self.gradient or self.variant == "hard":
            return {}
        return labelled(item for item in self.named().items() if item[0] in self.operator.moves)


def labelled(named: Iterable[tuple[str, Any]]) -> dict[str, np.ndarray]:
    """The arrays in some named values, each by its own name, such as x[1]."""
    found = ((spell_path(name, path), leaf) for name, value in named for path, leaf in walk(value))
    return {name: leaf for name, leaf in found if isinstance(leaf, np.ndarray)}


def checkable() -> dict[str, Entry]:
    return {name: op for name, op in sorted(OPERATORS.items()) if op.kernel_cases}


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of an error message: the nearest known word, or else all of them."""
    known = list(known)
    nearest = difflib.get_close_matches(word.lower(), known)
    nearest.sort(key=lambda near: sorted(near) != sorted(word.lower()))  # swapped letters first
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"


def read_operator(name: Any, argument: str) -> Entry:
    known = checkable()
    name = next((key for key, op in known.items() if op.function is name), name)
    if not isinstance(name, str):
        raise TypeError(f"{argument} must be an operator's name, got {describe(name)}")
    if name not in known:
        hint = translate(name, known) or did_you_mean(name, known)
        rule = "must name an operator with cases"
        raise ValueError(f"{argument} {rule}, got {brief(name)}; {hint}")
    return known[name]


def read_dtypes(value: Any, argument: str) -> list[np.dtype] | None:
    if value is None:
        return None
    if isinstance(value, str):
        value = [word.strip() for word in value.split(",")]
    elif hasattr(value, "__array__") or isinstance(value, type) or not isinstance(value, Iterable):
        value = [value]
    found = []
    for entry in value:
        if isinstance(entry, str) and entry.lower() not in (*DTYPES, *COMMON):
            hint = did_you_mean(entry, DTYPES)
            raise ValueError(f"{argument} must name dtypes, got {brief(entry)}; {hint}")
        found.append(read_dtype(entry, argument))
    return list(dict.fromkeys(found))


def make_cases(operator: Entry, dtypes: list[np.dtype] | None, gradients: bool) -> list[Case]:
    """Every case, smallest first. A dtype that is neither named nor common gets only a few."""
    cases = []
    for dtype in DTYPES.values() if dtypes is None else dtypes:
        thorough = dtypes is not None or dtype.name in COMMON
        backward = gradients and thorough and dtype in INEXACT
        prefix, seen = dtype.name, Counter[str]()
        for case in _cases_in(operator, dtype, thorough, backward):
            named = zip(operator.parameters, case.args)
            parts = [
                prefix,
                *(_brief(*item) for item in named if item[1] is not dtype),
                case.variant,
            ]
            label = "-".join(filter(None, parts)).replace(" ", "") + "-vjp" * case.gradient
            seen[label] += 1
            cases.append(replace(case, id=label + f"-{seen[label]}" * (seen[label] > 1)))
    return sorted(cases, key=lambda case: (case.size, case.dtype != FLOAT32, case.dtype == bool))


def invalid_cases(operator: Entry) -> list[Case]:
    return [Case(operator.name, FLOAT32, args, variant="invalid") for _, args in operator.rejected]


def find_case(name: str, case_id: str) -> Case:
    """The case with this id, whose ``arguments()`` are what the kernel was given.

    >>> find_case("eye", "int32-2-3").arguments()
    (2, 3, dtype('int32'))
    """
    operator = read_operator(name, "find_case: name")
    dtypes = read_dtypes(str(case_id).partition("-")[0], "find_case: the start of case_id")
    cases = {case.id: case for case in make_cases(operator, dtypes, operator.has_gradient)}
    if case_id not in cases:
        raise ValueError(f"find_case: case_id must be the id of a case of {name}, got {case_id!r}")
    return cases[case_id]


def _cases_in(operator: Entry, dtype: np.dtype, thorough: bool, backward: bool) -> Iterator[Case]:
    assert operator.kernel_cases
    for number, args in enumerate(operator.kernel_cases(dtype, np.random.default_rng(0))):
        arrays = leaves(args)
        used = [a.dtype for a in arrays] + [arg for arg in args if isinstance(arg, np.dtype)]
        if dtype not in used:
            continue  # the operator does not come in this dtype
        out = reference.forward(operator, args)
        size = sum(a.size for a in arrays + leaves(out))
        if size > SMALL and not thorough:
            continue
        case = Case(operator.name, dtype, args, size)
        variants = _variants(case, number) if size < LARGE and any(a.size for a in arrays) else []
        yield from [case, *(v for v in variants if thorough or v.variant == "hard")]
        if backward:
            rng = np.random.default_rng(number)
            whole = each_array(partial(_whole_numbers, rng), out)
            yield replace(case, g=whole)
            for variant in variants:
                hard = variant.variant == "hard"
                g = each_array(partial(_fractions, rng), out) if hard else whole
                yield replace(variant, g=g)
            if size < LARGE and size > SMALL * sum(a.size for a in arrays if a.dtype == dtype) > 0:
                yield replace(case, g=each_array(np.ones_like, out), variant="ones")


def _variants(case: Case, number: int) -> list[Case]:
    def may_change(name: str, array: np.ndarray) -> bool:
        # An integer that is not moved may be an index.
        return array.dtype in INEXACT or (name in case.operator.moves and array.dtype != bool)

    arrays = [(name, a) for name, arg in case.named().items() for a in leaves(arg)]
    long_axes = max(sum(size > 1 for size in a.shape) for _, a in arrays)
    possible = {
        "strided": long_axes > 0,
        "reversed": long_axes > 0,
        # A sum of hard values depends on the order of addition, so no one answer is right.
        "hard": any(may_change(*item) for item in arrays) and not case.operator.adds(*case.args),
    }
    names = [
        name
        for turn, name in enumerate(possible)
        if possible[name] and (case.size <= SMALL or number % 7 == turn)
    ] + ["transposed"] * (long_axes > 1)

    def harden(name: str, arg: Any) -> Any:
        return each_array(lambda a: _hard(a, number) if may_change(name, a) else a, arg)

    args = (
        {"hard": tuple(harden(*item) for item in case.named().items())} if "hard" in names else {}
    )
    return [replace(case, variant=name, args=args.get(name, case.args)) for name in names]


def _hard(like: np.ndarray, start: int) -> np.ndarray:
    """Values that change if they pass through another type, or through arithmetic."""
    dtype = like.dtype
    values: list[Any]
    if dtype.kind in "iu":
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        values = [0, -1, 2**11 + 1, 2**24 + 1, 2**32 + 5, 2**53 + 1, -(2**53) - 1, low, high]
        values = [n for n in values if low <= n <= high]
    else:
        limits = float_limits(dtype)
        values = [0.1, -1 / 3, 1 + float(limits.eps), float(limits.max), 0.0, -0.0]
        values += [float(limits.smallest_subnormal), math.inf, -math.inf, math.nan]
        if dtype.kind == "c":
            values = [complex(*pair) for pair in zip(values, values[1:] + values[:1])]
    return (
        np.array(values, dtype).take(np.arange(like.size) + start, mode="wrap").reshape(like.shape)
    )


def _whole_numbers(rng: np.random.Generator, like: np.ndarray) -> np.ndarray:
    """A cotangent whose elements differ, so that routing shows, and whose short sums are exact."""
    values = rng.integers(1, 30, like.shape, np.int8) * np.int8(2) - np.int8(21)
    return np.asarray(values * (1 - 2j) if like.dtype.kind == "c" else values).astype(like.dtype)


def _fractions(rng: np.random.Generator, like: np.ndarray) -> np.ndarray:
    """A cotangent that uses every bit, and may be very small or very large."""
    reach = min(float_limits(like.dtype).maxexp // 4, 24)
    scale = 2.0 ** rng.integers(-reach, reach)
    return np.asarray(rng.uniform(-1, 2, like.shape) * scale).astype(like.dtype)


def _brief(name: str, arg: Any) -> str:
    if isinstance(arg, list):
        return f"{len(arg)} {name}"
    return f"{name}{arg.shape}" if isinstance(arg, np.ndarray) else str(arg)
