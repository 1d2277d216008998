"""What can be said of a failure beyond its first wrong element."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from opatlas.calls.compare import distance
from opatlas.checks.examples.fresh import is_constant
from opatlas.checks.examples.given import Given
from opatlas.checks.failure import Failure
from opatlas.checks.same.comparison import Comparison
from opatlas.checks.same.leeway import spread
from opatlas.checks.same.locating import Located, locate
from opatlas.checks.same.sides import Refused, Sides
from opatlas.values.dtypes import FLOATS
from opatlas.values.messages import some_of

FEWEST = 6  # wrong elements, for a pattern among them to be no accident
STEADY = 1e-2  # how nearly constant an offset or a factor must be
COARSE = {"tf32": (1e-5, 2e-3), "bfloat16": (2e-3, 5e-2)}  # errors, as shares of the largest value
NO_TAPS = 'To find the first layer that differs, name values in plain code: h = oa.tap("name", h).'


class Explanation(NamedTuple):
    located: Located | None = None
    remarks: tuple[str, ...] = ()


@np.errstate(all="ignore")
def explain(sides: Sides, failure: Failure) -> Explanation:
    trial = failure.case.trial
    remarks = _of_precision(sides, failure)
    if failure.kind == "raised" and trial.gradient:
        remarks.append("If the candidate is not meant to have gradients, pass gradients=False.")
    if failure.kind not in ("values", "shape"):
        return Explanation(None, tuple(remarks))
    with suppress(Refused):
        comparison = Comparison(sides, trial, trial.values())
        comparison.finding()
        remarks += _of_errors(comparison) + _of_parts(sides, trial.given)
    wrong = (
        failure.message.partition(".grad")[0] if failure.message.startswith("parameter ") else ""
    )
    try:
        located = locate(sides, trial, wrong.removeprefix("parameter "))
    except Exception:  # a compiled model may refuse to be watched in any way
        return Explanation(None, tuple(remarks))
    has_layers = any("." in part.inner_name for part in sides.reference.all_parts[trial.given])
    if not located and (has_layers or len(trial.given.floats) > FEWEST):
        remarks.append(NO_TAPS)
    return Explanation(located, tuple(remarks))


def _of_precision(sides: Sides, failure: Failure) -> list[str]:
    given = failure.case.trial.given
    ours, theirs = ({p.values.dtype.name for p in side.parts[given]} for side in sides.both)
    for name in ("bfloat16", "float16") if not sides.leeway.precision else ():
        if name in theirs - ours or (
            failure.kind == "dtype" and failure.message.endswith(f"has {name}")
        ):
            return [f'If the candidate is meant to work in {name}, pass precision="{name}".']
    return []


def _of_errors(comparison: Comparison) -> list[str]:
    wrong = {name: where for name, where in comparison.wrong.items() if where.any()}
    if not wrong:
        return []
    remarks = []
    if comparison.g and not any(array.any() for array in comparison.got.values()):
        return [
            "The candidate gives no gradient at all. If it is not meant to, pass gradients=False."
        ]
    name = next(iter(wrong))
    expected, got = comparison.expected[name], comparison.got[name]
    if look := _look(comparison.trial.given, expected, got, wrong[name]):
        remarks.append(look)
    elif not comparison.sides.leeway.precision and not comparison.g:
        remarks += _of_size(expected, got, wrong[name])
    if len(comparison.expected) > 1:
        right = [
            name.removeprefix("parameter ") for name in comparison.expected if name not in wrong
        ]
        differing = [name.removeprefix("parameter ") for name in wrong]
        remarks.append(
            f"These differ: {some_of(differing)}. These agree: {some_of(right) or 'none'}."
        )
    return remarks


def masks_over(given: Given, wrong: np.ndarray) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Each mask among the arguments, or its opposite, that counts none of the wrong places.

    With the test that gives it come its own places, and those of the result that it counts.
    """
    found = []
    for path, array in given.arrays.items():
        if path not in given.floats and np.isin(array, (0, 1)).all() and not is_constant(array):
            for value in (1, 0):
                counted = spread(array == value, wrong.shape)
                if counted is not None and wrong.any() and not (wrong & counted).any():
                    test = f"{given.names[path]} == {value}"
                    found.append((test, array == value, np.broadcast_to(counted, wrong.shape)))
    return found


def _look(given: Given, expected: np.ndarray, got: np.ndarray, wrong: np.ndarray) -> str:
    for test, _, _ in masks_over(given, wrong):
        remedy = f"If they do not matter, pass a function where= that returns {test}."
        return f"Only masked places differ. {remedy}"
    if wrong.sum() < FEWEST or expected.dtype not in FLOATS:
        return ""
    a, b = expected[wrong].astype(float), got[wrong].astype(float)
    if wrong.mean() > 0.5 and not is_constant(a):
        for words, changes in [("is too large by", b - a), ("is the reference's times", b / a)]:
            usual = np.median(changes)
            effect = abs(usual - 1) if "times" in words else abs(usual)
            if np.quantile(np.abs(changes - usual), 0.9) < STEADY * effect:
                return f"Throughout, the candidate's value {words} {usual:.5g}."
    if wrong.ndim > 2 and not wrong[:, 0].any() and wrong[:, 1:].mean() > 0.5:
        return "The first position along axis 1 agrees, and those after it differ."
    return ""


def _of_size(expected: np.ndarray, got: np.ndarray, wrong: np.ndarray) -> list[str]:
    """Rounding leans neither way, and is unlike from one element to the next."""
    if (
        expected.dtype.itemsize < 4
        or expected.dtype not in FLOATS
        or wrong.mean() < 0.5
        or wrong.size < FEWEST**2
    ):
        return []
    errors = (got - expected).ravel()[np.argsort(expected, axis=None)]
    share = distance(expected, got).max() / np.abs(expected).max()
    is_noise = abs(np.corrcoef(errors[1:], errors[:-1])[0, 1]) < 0.5
    for name, (low, high) in COARSE.items():
        if is_noise and low < share <= high:
            remedy = f'If that is meant, pass precision="{name}".'
            return [f"The errors are of the size that {name} makes. {remedy}"]
    return []


def _of_parts(sides: Sides, given: Given) -> list[str]:
    paired = {
        part for group in sides.counterparts[given].groups for parts in group for part in parts
    }
    ours, theirs = ([p for p in side.parts[given] if p not in paired] for side in sides.both)
    if not (sides.reference.parts[given] and sides.candidate.parts[given]):
        return []
    their_names = {part.inner_name for part in theirs}
    changed = [part.name for part in ours if part.inner_name in their_names]
    lone = [part.name for part in ours if part.inner_name not in their_names]
    remarks = []
    if changed:
        remarks.append(
            f"These have other values in the candidate: {some_of(changed)}. Were they copied?"
        )
    if lone:
        remarks.append(f"Nothing in the candidate has the values of: {some_of(lone)}.")
    return remarks
