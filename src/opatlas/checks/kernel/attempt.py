"""Calling a kernel on one case, and noting what it did."""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from opatlas.calls import undo
from opatlas.calls.layouts import owner_of_memory
from opatlas.calls.libraries import BY_PACKAGE
from opatlas.calls.libraries.numpy import NumPy
from opatlas.calls.marked import Marked
from opatlas.calls.state import State
from opatlas.calls.subject import LayOut, Request, Subject
from opatlas.calls.tree import at, flatten
from opatlas.checks.failure import spell_error
from opatlas.checks.kernel.case import Case
from opatlas.values.dtypes import SUPPORTED
from opatlas.values.libraries import owner_of, to_host
from opatlas.values.messages import describe
from opatlas.values.nesting import leaves

Ending = Literal["returned", "raised", "unsupported", "misbehaved", "crashed", "stalled"]
STALE_BYTE = 0x5A
# A kernel's own workspace is not put back between calls, since a stale one is a fault to find.
_NO_STATE = State([], {}, NumPy())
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
    named, args = case.named(), case.arguments()
    given = flatten(tuple(named.values()), "a case")
    subject = Subject(function, args, given, state=_NO_STATE)
    values = {path: given[path] for path in subject.tensors}
    buffers = {path: owner_of_memory(at(args, path)) for path in values}
    before = {path: buffer.tobytes() for path, buffer in buffers.items()}
    try:
        _soil_free_memory(case)
        result, written, _ = subject.forward(Request(values, hand=_taken_from(args)))
        arrays = _read_result(result)
        copies = tuple(array.copy() for array in arrays)
        again = []
        if not (case.layouts or case.variant):
            request = Request(values, hand=_taken_from(case.arguments()), is_hurried=True)
            again = _read_result(subject.forward(request).found)
    except (Exception, SystemExit) as error:
        lacks_dtype = all(sign.search(str(error)) for sign in _NO_DTYPE)
        kind: Ending = "unsupported" if lacks_dtype or subject.library.declines(error) else "raised"
        return Attempt(kind, spell_error(error), unmarked=_unmarked(function, None))
    for path, buffer in buffers.items():
        if path in written or buffer.tobytes() != before[path]:
            where = "to" if path in written else "outside"
            return Attempt("misbehaved", f"wrote {where} its input {list(named)[path[0]]}")
    if any(a.flags.writeable and np.may_share_memory(a, b) for a, b in zip(arrays, again)):
        return Attempt("misbehaved", "returned memory that the next call returns again")
    if result is None or any(array.dtype not in SUPPORTED for array in arrays):
        return Attempt("misbehaved", f"must return an array, got {describe(result)}")
    return Attempt("returned", arrays=copies, unmarked=_unmarked(function, result))


def _taken_from(args: tuple[Any, ...]) -> LayOut:
    return lambda path, array: at(args, path)


def _unmarked(function: Callable[..., Any], result: Any) -> str:
    """The framework of the function's result, or of its module, or one that its code names."""
    if isinstance(function, Marked):
        return ""
    used = getattr(getattr(function, "__code__", None), "co_names", ())
    modules = [getattr(function, "__globals__", {}).get(name) for name in used]
    names = [getattr(function, "__module__", ""), *(getattr(m, "__name__", "") for m in modules)]
    packages = [str(name).partition(".")[0] for name in names]
    found = list(map(owner_of, flatten(result, "the result").values()))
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
