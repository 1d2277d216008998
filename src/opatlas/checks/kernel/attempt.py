"""Calling a kernel on one case, and noting what it did."""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from opatlas.calls import undo
from opatlas.calls.libraries import BY_PACKAGE
from opatlas.calls.library import Library
from opatlas.calls.marked import Marked
from opatlas.calls.tree import walk
from opatlas.checks.failure import spell_error
from opatlas.checks.kernel.case import Case, snapshot
from opatlas.values.dtypes import SUPPORTED
from opatlas.values.libraries import owner_of, to_host
from opatlas.values.messages import describe
from opatlas.values.nesting import leaves

Ending = Literal["returned", "raised", "unsupported", "misbehaved", "crashed", "stalled"]
STALE_BYTE = 0x5A
# A device that lacks a dtype says so in an error of any type, as Apple's does in a TypeError.
_NO_DTYPE = [
    re.compile(r"(not|n't|not have) support|unsupported", re.IGNORECASE),
    re.compile(r"dtype|float\d|int\d|complex|double", re.IGNORECASE),
]


class Attempt(NamedTuple):
    kind: Ending
    detail: str = ""
    arrays: tuple[np.ndarray, ...] = ()
    unmarked: str = ""  # the framework that a function belongs to, if it is not marked with it


def attempt(case: Case, kernel: Callable[..., Any], vjp: Callable[..., Any] | None) -> Attempt:
    function = vjp if case.gradient else kernel
    return undo.undoing(_attempt, case, function)


@np.errstate(all="ignore")
def _attempt(case: Case, function: Callable[..., Any]) -> Attempt:
    undo.ignore_warnings()
    args = case.arguments()
    given = dict(zip(case.named(), map(leaves, args)))
    before = {name: [*map(snapshot, arrays)] for name, arrays in given.items()}
    try:
        _soil_free_memory(case)
        arrays = _read_result(result := function(*args))
        copies = tuple(array.copy() for array in arrays)
        is_plain = not (case.layouts or case.variant)
        again = _read_result(function(*case.arguments())) if is_plain else []
    except (Exception, SystemExit) as error:
        library = function.adapter if isinstance(function, Marked) else Library
        declines = library.declines(error) or all(sign.search(str(error)) for sign in _NO_DTYPE)
        kind: Ending = "unsupported" if declines else "raised"
        return Attempt(kind, spell_error(error), unmarked=_unmarked(function, None))
    for (name, after), original in zip(given.items(), case.named().values()):
        if [*map(snapshot, after)] != before[name]:
            is_inside = any(a.tobytes() != b.tobytes() for a, b in zip(leaves(original), after))
            return Attempt(
                "misbehaved", f"wrote {'to' if is_inside else 'outside'} its input {name}"
            )
    if any(a.flags.writeable and np.may_share_memory(a, b) for a, b in zip(arrays, again)):
        return Attempt("misbehaved", "returned memory that the next call returns again")
    if result is None or any(array.dtype not in SUPPORTED for array in arrays):
        return Attempt("misbehaved", f"must return an array, got {describe(result)}")
    return Attempt("returned", arrays=copies, unmarked=_unmarked(function, result))


def _unmarked(function: Callable[..., Any], result: Any) -> str:
    """The framework of the function's result, or of its module, or one that its code names."""
    if isinstance(function, Marked):
        return ""
    used = getattr(getattr(function, "__code__", None), "co_names", ())
    modules = [getattr(function, "__globals__", {}).get(name) for name in used]
    names = [getattr(function, "__module__", ""), *(getattr(m, "__name__", "") for m in modules)]
    packages = [str(name).partition(".")[0] for name in names]
    found = [owner_of(leaf) for _, leaf in walk(result)]
    found += [BY_PACKAGE[package].name for package in packages if package in BY_PACKAGE]
    return next((name for name in found if name not in (None, "numpy", "opatlas")), None) or ""


def _read_result(result: Any) -> list[np.ndarray]:
    """The arrays in a result. A vjp may give None for an argument that has no gradient."""
    if isinstance(result, list | tuple):
        return [array for part in result for array in _read_result(part)]
    return [] if result is None else [to_host(result)]


def _soil_free_memory(case: Case) -> None:
    # np.empty tends to hand out the block that was freed last, which could hold the right answer.
    inputs = sum(array.size for array in leaves(case.args))
    count = inputs if case.gradient else max(case.size - inputs, 0)
    [np.full(count * case.dtype.itemsize, STALE_BYTE, np.uint8) for _ in range(2)]
