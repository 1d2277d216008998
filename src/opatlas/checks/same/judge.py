"""The finding on one trial. A near-tie may fall either way, so a doubtful failure must recur."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from opatlas.calls.layouts import lay_out
from opatlas.checks.failure import Failure
from opatlas.checks.same.comparison import Comparison, Finding
from opatlas.checks.same.sides import Refused, Sides
from opatlas.checks.same.trial import Trial, nudged

DOUBTFUL = 1e-3  # a gap that may be a tie's, though nudging the inputs has made it look like noise
MOST_RANKS = 16  # from either end of a line, at which a tie is tried
REPEATS, NEEDED = 4, 2  # it is tried again with so many other values, and must fail with so many


@np.errstate(all="ignore")
def judge(sides: Sides, trial: Trial) -> Finding:
    """A failure that does not recur becomes a gap of 1: nothing was learned."""
    trial = replace(trial, lone_tie=None)
    found = Comparison(sides, trial, trial.values()).finding()
    is_raised = found.failure and found.failure.kind == "raised"
    if trial.variant == "ties" and (found.failure or found.gap > DOUBTFUL) and not is_raised:
        return _judge_lone_ties(sides, trial)
    if found.failure and trial.repeats_cotangent and _fails_when_contiguous(sides, trial):
        return Finding(None, gap=1.0)
    if found.is_certain:
        return found
    failures = 0
    for turn in range(1, REPEATS + 1):
        again = replace(trial, seed=trial.seed + 1000 * turn)
        values = again.values()
        if trial.as_given:
            values = nudged(values, np.random.default_rng(again.seed), trial.given.is_placeholder)
        with suppress(Refused):
            failures += bool(Comparison(sides, again, values).finding().failure)
        if failures == NEEDED:
            return found
    return Finding(None, gap=1.0)


@np.errstate(all="ignore")
def advice(sides: Sides, failure: Failure) -> str:
    """Where to look, if the two agree after one change to the failing trial."""
    trial = failure.case.trial
    if trial.given.variation:
        return trial.given.variation.remedy
    if trial.variant in ("zeros", "ties"):
        return "If your data never has such values, let the reference assert that."
    if failure.kind in ("raised", "dtype") and sides.reference.adapter.name != "numpy":
        return sides.candidate.advice("candidate")
    with suppress(Refused):
        if failure.kind == "values" and Comparison(sides, trial, trial.values()).agree_when_wider():
            return "In float64 they agree, so look for a step that rounds or overflows."
        has_own_values = not (trial.as_given or trial.gradient or trial.given.is_placeholder)
        if has_own_values and not judge(sides, replace(trial, as_given=True)).failure:
            return (
                "They agree on your own values. If an array of floats must keep its values, make "
                "it inside the functions, or let the reference assert what it needs of it."
            )
    return ""


def _fails_when_contiguous(sides: Sides, trial: Trial) -> bool:
    """Equal cotangents cancel in a softmax or a norm, and leave only rounding to compare."""
    values = trial.values()
    g = sides.cotangents(trial, values) or {}
    g = {name: lay_out(array, trial.variant).copy() for name, array in g.items()}
    plain = replace(trial, targets=frozenset())
    return Comparison(sides, plain, values, g).finding().failure is not None


def _judge_lone_ties(sides: Sides, trial: Trial) -> Finding:
    """Among many ties there are countless fair choices. At one tie there are just two."""
    shapes = [trial.given.arrays[path].shape for path in trial.targets]
    axes = (-1, 0) if any(len(shape) > 1 for shape in shapes) else (-1,)
    for axis in axes:
        ranks = range(max((shape[axis] for shape in shapes if shape), default=0) - 1)
        for rank in dict.fromkeys([*ranks[:MOST_RANKS], *ranks[-MOST_RANKS:]]):
            lone = replace(trial, lone_tie=(axis, rank))
            with suppress(Refused):
                comparison = Comparison(sides, lone, lone.values())
                failure = comparison.finding().failure
                if failure and not comparison.is_a_fair_choice():
                    return Finding(failure)
    return Finding(None)
