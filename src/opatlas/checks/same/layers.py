"""Pairing the values at two models' layers, by what they are and not by their names."""

from dataclasses import replace
from itertools import islice, pairwise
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
        return self.excess > 1

    @property
    def excess(self) -> float:
        """The error as a multiple of the allowance."""
        return self.error / self.allowance if self.error and self.allowance else 0.0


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
        self._our_samples = {mark: _sample(array) for mark, array in self.ours.items()}
        self._samples: dict[tuple[Mark, tuple[int, ...]], np.ndarray] = {}

    def fitting(self, ours: Mark) -> list[Mark]:
        shape = self.ours[ours].shape
        return [mark for mark, array in self.theirs.items() if _fitted(array, shape) is not None]

    def apart(self, ours: Mark, theirs: Mark) -> float:
        """Their distance, as a share of our value's size, from a sample."""
        array, a = self.ours[ours], self._our_samples[ours]
        if (theirs, array.shape) not in self._samples:
            self._samples[theirs, array.shape] = _sample(self._theirs_like(theirs, array))
        gap = np.linalg.norm(distance(a, self._samples[theirs, array.shape]))
        return float(gap / (np.linalg.norm(a[np.isfinite(a)]) or 1))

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
    free = {ours: set(run.fitting(ours)) for ours in run.ours if ours not in equals}
    in_step, next_in_line = _in_step(run, equals), _next_in_line(run, equals)
    rows: dict[Mark, Layer] = {}
    for theirs in (mark for mark in run.theirs if mark not in taken):
        apart = {m: run.apart(m, theirs) for m in free if m not in rows and theirs in free[m]}
        alike = [ours for ours in apart if ours.is_input == theirs.is_input]
        namesakes = [m for m in alike if m.layer == theirs.layer or in_step.get(m) == theirs]
        related = [ours for ours in apart if apart[ours] < RELATED]
        related.sort(key=lambda ours: (apart[ours], ours not in alike))
        # A layer that has gone far wrong is like nothing, and is known only by its place or name.
        guesses = [m for m in alike if (m, theirs) in next_in_line or _ends_in(m, theirs)]
        for ours in (namesakes or related or guesses)[:1]:
            rows[ours] = run.row(ours, theirs)
    return rows


def _in_step(run: Seen, equals: dict[Mark, list[Mark]]) -> dict[Mark, Mark]:
    """Pairs by order, if the sides have the same run of shapes and no agreement says otherwise."""
    if [a.shape for a in run.ours.values()] != [a.shape for a in run.theirs.values()]:
        return {}
    pairs = dict(zip(run.ours, run.theirs))
    return pairs if all(pairs[ours] in found for ours, found in equals.items()) else {}


def _next_in_line(run: Seen, equals: dict[Mark, list[Mark]]) -> set[tuple[Mark, Mark]]:
    """What follows the same agreeing input on both sides."""
    after = {before: mark for before, mark in pairwise(run.theirs) if before.is_input}
    return {
        (ours, after[theirs])
        for before, ours in pairwise(run.ours)
        for theirs in equals.get(before, ())
        if theirs in after
    }


def _ends_in(ours: Mark, theirs: Mark) -> bool:
    return ours.layer.endswith(f".{theirs.layer}") and not theirs.layer.isdigit()
