"""Calling a kernel on one case, and noting what it did."""

import warnings
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from opatlas.checks.failure import spell_error
from opatlas.checks.kernel.cases import Case
from opatlas.values.dtypes import SUPPORTED
from opatlas.values.libraries import to_host
from opatlas.values.messages import describe
from opatlas.values.nesting import leaves

Kind = Literal["returned", "raised", "unsupported", "misbehaved", "crashed", "stalled"]
STALE_BYTE = 0x5A


class Outcome(NamedTuple):
    kind: Kind
    detail: str = ""
    arrays: tuple[np.ndarray, ...] = ()


def attempt(case: Case, kernel: Callable[..., Any], vjp: Callable[..., Any] | None) -> Outcome:
    function = vjp if case.gradient else kernel
    assert function
    args = case.arguments()
    given = [leaves(arg) for arg in args]
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            _soil_free_memory(case)
            arrays = _read_result(result := function(*args))
            copies = tuple(array.copy() for array in arrays)
            is_tiny = case.size < 16 and not case.variant
            again = _read_result(function(*case.arguments())) if is_tiny else []
    except (Exception, SystemExit) as error:
        kind: Kind = "unsupported" if isinstance(error, NotImplementedError) else "raised"
        return Outcome(kind, spell_error(error))
    for (name, original), after in zip(case.named().items(), given):
        if any(
            a.shape != b.shape or a.tobytes() != b.tobytes()
            for a, b in zip(leaves(original), after)
        ):
            return Outcome("misbehaved", f"wrote to its input {name}")
    if any(a.flags.writeable and np.may_share_memory(a, b) for a, b in zip(arrays, again)):
        return Outcome("misbehaved", "returned memory that the next call returns again")
    if result is None or any(array.dtype not in SUPPORTED for array in arrays):
        return Outcome("misbehaved", f"must return an array, got {describe(result)}")
    return Outcome("returned", arrays=copies)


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
