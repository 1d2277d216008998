"""Pairing the values at two models' layers, by what they are and not by their names."""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from opatlas.calls.compare import distance
from opatlas.calls.taps import Mark
from opatlas.checks.examples.given import Values
from opatlas.checks.same.comparison import Comparison
from opatlas.checks.same.rounding import Rounding
from opatlas.checks.same.sides import Sides
from opatlas.checks.same.trial import Trial
from opatlas.values.dtypes import cast

MEASUREMENTS = 5  # of the reference's noise
SAMPLE = 256  # elements by which the nearest value is found
RELATED = 0.7  # a relative distance beyond which two values have nothing to do with each other


class Layer(NamedTuple):
    """A row of a report's ``layers``. With no counterpart, the last three are None."""

    name: str
    counterpart: str | None = None
    error: float | None = None
    allowance: float | None = None

    @property
    def differs(self) -> bool:
        return self.error is not None and self.allowance is not None and self.error > self.allowance


class Seen:
    """The values, or the gradients, that were seen on each side."""

    def __init__(self, sides: Sides, trial: Trial) -> None:
        comparison = Comparison(sides, replace(trial, is_recorded=True), trial.values())
        self.ours = _marked(comparison.expected)
        self.theirs = _marked(
            sides.candidate.run(comparison.trial, comparison.values, comparison.g)
        )
        measured = (
            islice(comparison.measurements(), MEASUREMENTS) if self.ours and self.theirs else ()
        )
        self._noise = [(run, step) for first, run, step in measured if first is comparison.expected]
        self._eps = sides.leeway.eps
        self._samples: dict[tuple[Mark, tuple[int, ...]], np.ndarray] = {}

    def fitting(self, ours: Mark) -> list[Mark]:
        shape = self.ours[ours].shape
        return [mark for mark, array in self.theirs.items() if _fitted(array, shape) is not None]

    def apart(self, ours: Mark, theirs: Mark) -> float:
        """Their distance, as a share of our value's size, from a sample."""
        array = self.ours[ours]
        a = _sample(array)
        if (theirs, array.shape) not in self._samples:
            self._samples[theirs, array.shape] = _sample(self._theirs_like(theirs, array))
        gap = np.linalg.norm(np.nan_to_num(distance(a, self._samples[theirs, array.shape])))
        return float(gap / (np.linalg.norm(np.nan_to_num(a, posinf=0, neginf=0)) or 1))

    def row(self, ours: Mark, theirs: Mark) -> Layer:
        array = self.ours[ours]
        gaps = distance(array, self._theirs_like(theirs, array))
        rounding = Rounding(array, gaps, max((1, *array.shape)), False, self._eps)
        for run, step in self._noise:
            if ours in run:
                rounding.observe(array, run[ours], step)
        return Layer(ours.layer, theirs.layer, *rounding.worst())

    def _theirs_like(self, theirs: Mark, array: np.ndarray) -> np.ndarray:
        fitted = _fitted(self.theirs[theirs], array.shape)
        assert fitted is not None
        return cast(fitted, array.dtype)


def _marked(results: Values) -> dict[Mark, np.ndarray]:
    return {name: a for name, a in results.items() if isinstance(name, Mark) and a.size}


def _sample(array: np.ndarray) -> np.ndarray:
    places = np.random.default_rng(0).integers(array.size, size=SAMPLE)
    return (
        np.abs(array.flat[places]) if array.dtype.kind == "c" else array.flat[places].astype(float)
    )


def _fitted(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray | None:
    """A port may keep its channels last, or merge its batch with its tokens."""
    if array.shape == shape:
        return array
    if array.ndim > 2 and np.moveaxis(array, -1, 1).shape == shape:
        return np.moveaxis(array, -1, 1)
    is_merged = array.ndim != len(shape) and array.shape[-1:] == shape[-1:]
    return array.reshape(shape) if is_merged and array.size == np.prod(shape) else None


def agreeing_rows(run: Seen) -> tuple[dict[Mark, Layer], dict[Mark, list[Mark]]]:
    """The rows that agree, and all the candidate's values that each could stand for."""
    rows, equals = {}, {}
    for ours in run.ours:
        apart = {theirs: run.apart(ours, theirs) for theirs in run.fitting(ours)}
        least = min(apart.values(), default=np.inf)
        nearest = [theirs for theirs in apart if apart[theirs] <= 2 * least < RELATED]
        nearest.sort(
            key=lambda theirs: (theirs.is_input != ours.is_input, theirs.layer != ours.layer)
        )
        if nearest and not (row := run.row(ours, nearest[0])).differs:
            rows[ours], equals[ours] = row, nearest
    return rows, equals


def differing_rows(run: Seen, equals: dict[Mark, list[Mark]]) -> dict[Mark, Layer]:
    """The candidate's other values, each beside its namesake, its nearest or the next in line."""
    taken = {theirs for found in equals.values() for theirs in found}
    free = {ours: run.fitting(ours) for ours in run.ours if ours not in equals}
    rows: dict[Mark, Layer] = {}
    places = {mark: k for k, mark in enumerate(run.theirs)}
    for theirs in (mark for mark in run.theirs if mark not in taken):
        able = [
            m for m in free if m not in rows and m.is_input == theirs.is_input and theirs in free[m]
        ]
        namesakes = [ours for ours in able if ours.layer == theirs.layer]
        related = [ours for ours in able if run.apart(ours, theirs) < RELATED]
        related.sort(key=lambda ours: run.apart(ours, theirs))
        # What follows the same agreeing value on both sides may be the same layer, gone far wrong.
        before = list(run.theirs)[places[theirs] - 1] if places[theirs] else None
        following = [b for a, b in zip(run.ours, list(run.ours)[1:]) if before in equals.get(a, ())]
        next_in_line = [ours for ours in following if ours in able and before and before.is_input]
        for ours in (namesakes or related or next_in_line)[:1]:
            rows[ours] = run.row(ours, theirs)
    return rows
