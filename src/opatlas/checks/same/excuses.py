"""Differences that are of our own making, and so no failures."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from opatlas.calls.layouts import LAYOUTS
from opatlas.checks.examples.fresh import is_constant
from opatlas.checks.failure import Failure
from opatlas.checks.same.comparison import Comparison
from opatlas.checks.same.explaining import masks_over
from opatlas.checks.same.judge import judge
from opatlas.checks.same.parts import Part
from opatlas.checks.same.sides import Refused, Sides
from opatlas.checks.same.trial import FILLS, Trial


def is_excused(sides: Sides, failure: Failure) -> bool:
    trial, said = failure.case.trial, failure.message.rstrip(".")
    variation = trial.given.variation
    if is_refused_aloud(failure):
        if variation:
            sides.note(f"With {variation.words}, {said}.", topic=variation.words)
        elif trial.variant in LAYOUTS:
            sides.note(f"With an array {trial.variant} in memory, {said}.", topic="layout")
        else:
            sides.note(f"With {FILLS[trial.variant]}, {said}.", topic=trial.variant)
        return True
    if not variation:
        return False
    if is_by_chance(sides, failure):
        sides.note(f"With {variation.words}, they draw other random numbers.")
        return True
    if not trial.gradient and (places := _outside_our_padding(sides, trial)) is not None:
        trial.given.counted_places = places
        return not judge(sides, trial).failure
    for given in trial.given.other_readings:
        with suppress(Refused):
            if not judge(sides, replace(trial, given=given)).failure:
                return True
    return False


def is_refused_aloud(failure: Failure) -> bool:
    trial, variation = failure.case.trial, failure.case.trial.given.variation
    if variation:
        is_reshaped = variation.may_reshape and failure.kind == "shape"
        return failure.kind in ("raised", "unsupported") or is_reshaped
    return failure.kind == "raised" and trial.variant in (*LAYOUTS, "zeros", "ties")


def is_by_chance(sides: Sides, failure: Failure) -> bool:
    return failure.message.startswith("out") and sides.is_random(failure.case.trial)


def _outside_our_padding(sides: Sides, trial: Trial) -> np.ndarray | None:
    """Where a mask steers attention, what comes out at the masked places is anyone's choice."""
    given, comparison = trial.given, Comparison(sides, trial, trial.values())
    comparison.finding()
    unvaried = {path: a for path, a in given.origin.arrays.items() if path not in given.floats}
    for name, wrong in comparison.wrong.items():
        for _, places, counted in masks_over(given, wrong):
            with suppress(Refused, ValueError):  # the variation may be one of shape
                before = sides.expected(trial, comparison.values | unvaried)[name]
                after = comparison.expected[name]
                is_steered = not np.allclose(before[counted], after[counted])
                if is_steered and not is_constant(after[~counted]):
                    return places
    return None


def copied_parts(sides: Sides, trial: Trial) -> list[Part]:
    """The reference's own fresh parts, if the candidate reaches them but works from copies."""
    ours = {part.path: part for part in sides.reference.all_parts[trial.given]}
    moved = sides.reference.moved(trial)
    shared = [part for part in sides.candidate.all_parts[trial.given] if part.path in moved]
    return [ours[part.path] for part in shared if not sides.is_read(trial, trial.values(), part)]
