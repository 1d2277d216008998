"""Differences that are of our own making, and so no failures."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from opatlas.calls.layouts import LAYOUTS
from opatlas.checks.examples.fresh import is_constant
from opatlas.checks.examples.given import Values
from opatlas.checks.examples.variations import Variation
from opatlas.checks.failure import Failure
from opatlas.checks.same.comparison import Comparison
from opatlas.checks.same.explaining import masks_over
from opatlas.checks.same.judge import judge
from opatlas.checks.same.parts import Part
from opatlas.checks.same.side import Side
from opatlas.checks.same.sides import Refused, Sides, are_unlike
from opatlas.checks.same.trial import FILLS, Trial
from opatlas.values.dtypes import FLOATS

RESIZED = "other sizes"  # one note tells of them all


def is_excused(sides: Sides, failure: Failure) -> bool:
    trial, said = failure.case.trial, failure.message.rstrip(".")
    variation = trial.given.variation
    if is_refused_aloud(failure):
        if variation:
            topic = RESIZED if variation.controls else variation.remedy
            sides.note(f"With {variation.words}, {said}.", topic)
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
    if variation.may_be_ignored and any(_ignores(side, trial) for side in sides.both):
        words = f"With {variation.words} they differ, but one may read that from a shape."
        sides.note(words, topic=variation.remedy)
        return True
    if variation.controls and _is_not_for_that_size(sides.reference, failure):
        words = f"With {variation.words} they differ, but the reference is not made for that."
        sides.note(words, RESIZED)
        return True
    if variation.controls and not _agrees_on_a_control(sides, trial, variation):
        words = f"With {variation.words} they differ, as at other sizes, so keep to yours."
        sides.note(words, topic="silently at other sizes")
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
        return failure.kind in ("raised", "unsupported", *variation.tolerated)
    return failure.kind == "raised" and trial.variant in (*LAYOUTS, "zeros", "ties")


def is_by_chance(sides: Sides, failure: Failure) -> bool:
    return failure.message.startswith("out") and sides.is_random(failure.case.trial)


def _before_and_after(side: Side, trial: Trial) -> tuple[Values, Values]:
    """A function's results without the trial's variation, and with it."""
    varied = replace(trial, gradient=False)
    plain = replace(varied, given=trial.given.origin)
    return side.run(plain, plain.values()), side.run(varied, varied.values())


def _ignores(side: Side, trial: Trial) -> bool:
    with suppress(Exception):  # a function that refuses the call does not ignore it
        return not are_unlike(*_before_and_after(side, trial))
    return False


def _is_not_for_that_size(reference: Side, failure: Failure) -> bool:
    """It ignores what was added, or a result loses an axis or is no longer like an argument."""
    trial = failure.case.trial
    before, after = _before_and_after(reference, trial)
    if failure.kind != "shape":
        is_longer = trial.given.size > trial.given.origin.size
        is_float = all(array.dtype in FLOATS for array in after.values())  # or equal by chance
        return is_longer and is_float and not are_unlike(before, after)
    old_shapes = {array.shape for array in trial.given.origin.arrays.values()}
    new_shapes = {array.shape for array in trial.given.arrays.values()}
    for name in before.keys() & after.keys():
        old, new = before[name].shape, after[name].shape
        if len(new) < len(old) or (old in old_shapes and new not in new_shapes):
            return True
    return False


def _agrees_on_a_control(sides: Sides, trial: Trial, variation: Variation) -> bool:
    for changes in variation.controls:
        control = trial.given.origin.varied(variation, changes)
        sides.meet(control)
        with suppress(Refused):
            if not judge(sides, replace(trial, given=control)).failure:
                return True
    return False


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
    moved = sides.reference.moved(trial).keys() & sides.candidate.moved(trial).keys()
    shared = [part for part in sides.candidate.all_parts[trial.given] if part.path in moved]
    return [ours[part.path] for part in shared if not sides.is_read(trial, trial.values(), part)]
