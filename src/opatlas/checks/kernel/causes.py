"""Naming the likely cause. A suspect is a known mistake, and predicts what a kernel would return.

One small case can match by luck, so a suspect is blamed only if nearly all its predictions hold.
"""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from opatlas.calls.compare import differ_in_bits
from opatlas.checks.failure import Failure
from opatlas.checks.kernel.attempt import STALE_BYTE
from opatlas.checks.kernel.case import LARGE, Case, poison
from opatlas.checks.kernel.mixed import Mixed
from opatlas.checks.kernel.reference import Sums
from opatlas.values import dtypes
from opatlas.values.nesting import each_array, leaves

Arrays = Sequence[np.ndarray]
Suspects = Iterator[tuple[str, Callable[[], Any]]]

SETTLED = 30  # failures; after so many for or against, a suspect needs no more trials
ODDS = 9  # a suspect is blamed only if its predictions hold this many times as often as not

_OFFSET = "reads from the start of its input's buffer, and ignores the offset; a fresh copy passes"
_CONTIGUOUS = "takes its input to be contiguous; a contiguous copy passes"
_OF_LAYOUT = (_CONTIGUOUS, _OFFSET)
_RUNNING_TOTAL = "keeps a running total in 16 bits, which stops growing; add in float32"
_TIMES_ZERO = "multiplies g by 0 where it should leave it out, which turns an infinity into NaN"
_SLIPS: dict[str, Callable[[np.ndarray], Any]] = {
    "has its axes swapped": lambda a: a.T,
    "writes down the columns; the order is along the rows": lambda a: a.T.reshape(a.shape),
    "drops axes of size 1": np.squeeze,
    "turns a 0-d result into a 1-d one": np.atleast_1d,
    "loses the other axes of an empty result": lambda a: a if a.size else a.ravel(),
}
_INEXACT_SLIPS: dict[str, Callable[[np.ndarray], Any]] = {
    "loses the sign of -0.0, as adding it to zero would": lambda a: a + np.zeros((), a.dtype),
    "replaces NaN and infinity": np.nan_to_num,
    "drops the imaginary part": lambda a: a.real.astype(a.dtype),
}


def weigh(
    case: Case,
    expected: Arrays,
    got: Arrays,
    sums: list[Sums],
    same: Callable[..., bool],
    scores: Counter[tuple[bool, str]],
) -> dict[str, bool]:
    """For each suspect that would get this case wrong, whether it gives what the kernel gave.

    ``scores`` is kept from one failure to the next, to save asking about what is settled.
    ``same`` compares two results, and minds the sign of a zero unless ``signed`` is False.
    """
    if "infinite-gradients" in case.rules and same(expected, _but_for_nan(expected, got)):
        return {_TIMES_ZERO: True}
    suspects = dict(_suspects(case, expected, got, sums))
    if case.size >= LARGE and isinstance(case, Mixed) and not case.gradient:
        # A wrong kernel can make a huge result of a large call, so it needs support to be tried.
        unsupported = [cause for cause in case.table.mistakes if scores[False, cause] <= 0]
        suspects = {cause: f for cause, f in suspects.items() if cause not in unsupported}
    evidence = {}
    for cause in sorted(suspects, key=lambda cause: -scores[case.gradient, cause]):
        if (score := scores[case.gradient, cause]) < -SETTLED:
            break
        with contextlib.suppress(Exception):  # a wrong kernel need not run on every case
            predicted = [np.asarray(part) for part in _as_list(suspects[cause]())]
            if not same(expected, predicted):
                is_about_signs = same(expected, predicted, signed=False)
                evidence[cause] = same(got, predicted, signed=is_about_signs)
        if score > SETTLED and evidence.get(cause):
            return {cause: True}
    if fitting := [cause for cause, fits in evidence.items() if fits]:
        scores.update((case.gradient, cause) for cause in fitting)
    else:
        scores.subtract((case.gradient, cause) for cause in suspects)
    if [(a.shape, a.dtype) for a in expected] == [(b.shape, b.dtype) for b in got]:
        wrong = np.concatenate([b[a != b] for a, b in zip(expected, got)])
        if wrong.size and (wrong.view(np.uint8) == STALE_BYTE).mean() > 0.5:
            evidence["never writes these elements, which keep what was in memory"] = True
        elif wrong.size:
            evidence["leaves these elements at zero"] = not wrong.any()
        if wrong.size and not case.is_hard and case.dtype != bool:
            stray = ~differ_in_bits(wrong, np.full_like(wrong, poison(wrong.dtype)))
            evidence["reads outside its input, where the check has put poison"] = bool(stray.all())
    return evidence


def of_layout(case: Case, copy_passes: bool) -> dict[str, bool]:
    """What it shows that a case which failed in some layout passes, or fails, without it."""
    layouts = {*case.layouts.values()}
    if layouts == {"offset"}:
        return {_OFFSET: copy_passes}
    return {_CONTIGUOUS: copy_passes} | ({_OFFSET: copy_passes} if "offset" in layouts else {})


def of_calling(failure: Failure, unmarked: str) -> dict[str, bool]:
    """Whether the function wants to be called in another way. `unmarked` is its framework."""
    message, mark = failure.message, f'oa.using("{unmarked or "torch"}", {failure.case.subject})'
    if failure.kind == "dtype" and unmarked == "jax" and re.search("(64|128) but", message):
        return {f"runs on JAX with 64-bit types off; {mark} turns them on": True}
    if re.search(r"^raised (TypeError|AttributeError|ValueError|Assert).*(ndarray|numpy)", message):
        return {f"does not take NumPy arrays; name its library, as in {mark}": True}
    if takes_other_arguments(failure):
        return {f"must take the arguments ({', '.join(failure.case.named())})": True}
    return {}


def takes_other_arguments(failure: Failure) -> bool:
    words = r"^raised TypeError.*(positional argument|takes \w+ |missing \w+ )"
    return bool(re.search(words, failure.message))


def blame(failures: list[Failure], passed: list[Case]) -> None:
    """Give each failure the best-supported cause that fits it, if one does."""
    for gradient in (False, True):
        open_ = [f for f in failures if f.case.gradient == gradient]
        if sum(case.gradient == gradient for case in passed) > len(open_):
            for failure in open_:  # it is called in the right way, or it would hardly ever pass
                if failure.kind == "raised":
                    failure.evidence = {
                        c: f for c, f in failure.evidence.items() if c in _OF_LAYOUT
                    }
        while open_:
            votes = Counter((cause, fits) for f in open_ for cause, fits in f.evidence.items())
            support = {
                cause: count
                for (cause, fits), count in votes.items()
                if fits and count > ODDS * votes[cause, False]
            }
            if not support:
                break
            best = max(support, key=support.__getitem__)
            for failure in open_:
                failure.cause = best if failure.evidence.get(best) else None
            open_ = [failure for failure in open_ if not failure.cause]


def _suspects(case: Case, expected: Arrays, got: Arrays, sums: list[Sums]) -> Suspects:
    def each(slip: Callable[[np.ndarray], Any]) -> Callable[[], Any]:
        return lambda: [slip(array) for array in expected]

    if case.gradient:  # of suspects that fit equally well, the first is blamed
        for cause, vjp in case.table.wrong_gradients.items():
            yield cause, partial(vjp, case.g, *case.args)
    for cause, lookalike in case.table.mistakes.items():
        if case.gradient:
            yield f"is the gradient of a kernel that {cause}", partial(_route_back, case, lookalike)
        else:
            yield cause, partial(lookalike, *case.args)
    if case.gradient:
        if case.dtype.itemsize == 2:
            yield _RUNNING_TOTAL, partial(_route_back, case, case.table.meaning, narrow=True)
        means = [(a / np.maximum(s.terms, 1)).astype(a.dtype) for a, s in zip(expected, sums)]
        yield "takes the mean of the copies; the gradient is their sum", lambda: means
        for which, step in [("last", 1), ("first", -1)]:
            cause = f"lets duplicates overwrite each other, keeping the {which}; they must be added"
            yield cause, partial(_route_back, case, case.table.meaning, step)
        yield "ignores the values of g", lambda: [s.terms.astype(case.dtype) for s in sums]
        new_axes = (None,) * (leaves(case.g)[0].ndim - expected[0].ndim)
        yield "keeps the leading axes that the forward added", each(lambda a: a[new_axes])
    slips = _SLIPS | (_INEXACT_SLIPS if case.dtype in dtypes.INEXACT and case.size < LARGE else {})
    yield from ((cause, each(slip)) for cause, slip in slips.items())
    for name in _narrow_types(case, is_summed=bool(sums)):
        through = partial(_through, name, expected, got, bool(sums))
        yield f"passes the values through {name}", through


def _narrow_types(case: Case, is_summed: bool) -> list[str]:
    """The first that fits is blamed: the widest that would lose as much, or a sum's narrowest."""
    if case.size > LARGE:
        return []
    if case.dtype.kind == "c":
        return ["complex64"]
    floats = [n for n in ("float64", "float32", "float16", "bfloat16") if n in dtypes.DTYPES]
    if is_summed:  # a total in 16 bits that has stalled is round enough for any
        floats = [] if case.dtype.itemsize == 2 else floats[::-1]
    return [*floats, "int64", "int32"]


def _but_for_nan(expected: Arrays, got: Arrays) -> list[np.ndarray]:
    """What the kernel gave, with the right value for each NaN."""
    return [np.where(b != b, a, b) if a.shape == b.shape else b for a, b in zip(expected, got)]


def _through(name: str, expected: Arrays, got: Arrays, summed: bool) -> list[np.ndarray]:
    def narrowed(arrays: Arrays) -> list[np.ndarray]:
        return [array.astype(name).astype(array.dtype) for array in arrays]

    # How a narrow sum rounds cannot be predicted, only that the narrow type holds the result.
    loses = summed and any(map(np.any, map(differ_in_bits, expected, narrowed(expected))))
    wrong = (b[differ_in_bits(a, b)] for a, b in zip(expected, got))
    is_telling = any(values.any() for values in wrong)  # any type holds 0
    return narrowed(got if loses and is_telling else expected)


def _route_back(
    case: Case, forward: Callable[..., Any], keep: int = 0, narrow: bool = False
) -> list[np.ndarray]:
    """The gradient of a forward, found by running it on numbered elements.

    With ``keep`` at 1 or -1, only the last or the first of an element's copies counts. With
    ``narrow`` they are added one by one in their own dtype.
    """
    inputs, ends = [], [1]  # number 0 is left for constants

    def number(array: np.ndarray) -> np.ndarray:
        if array.dtype not in dtypes.INEXACT:
            return array
        inputs.append(array)
        ends.append(ends[-1] + array.size)
        return np.arange(ends[-2], ends[-1]).reshape(array.shape)

    results = _as_list(forward(*each_array(number, case.args)))
    sources = np.concatenate([np.asarray(part).ravel() for part in results])
    g = np.concatenate([part.ravel() for part in leaves(case.g)])
    g = g if narrow else g.astype(dtypes.widest(case.dtype))
    total = np.zeros(ends[-1], g.dtype)
    if keep:
        total[sources[::keep].copy()] = g[::keep].copy()
    else:
        np.add.at(total, sources, g)
    parts = np.split(dtypes.cast(total, case.dtype), ends[:-1])[1:]
    return [part.reshape(array.shape) for part, array in zip(parts, inputs)]


def _as_list(result: Any) -> list[Any]:
    return result if isinstance(result, list) else [result]
