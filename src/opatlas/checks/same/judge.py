"""The finding on one trial. A near-tie may fall either way, so a doubtful failure must recur."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from opatlas.calls.layouts import lay_out
from opatlas.checks.failure import Failure
from opatlas.checks.same.comparison import Comparison, Finding
from opatlas.checks.same.sides import Refused, Sides
from opatlas.checks.same.trial import Trial, nudged
from opatlas.values.dtypes import FLOAT64, INT64

REPEATS, NEEDED = 4, 2  # it is tried again with so many other values, and must fail with so many


@np.errstate(all="ignore")
def judge(sides: Sides, trial: Trial) -> Finding:
    """A failure that does not recur becomes a gap of 1: nothing was learned."""
    found = Comparison(sides, trial, trial.values()).finding()
    if found.failure and _narrow_jax(sides, trial):
        return judge(sides, trial)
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
    if failure.kind in ("raised", "dtype") and sides.reference.adapter.name != "numpy":
        return sides.candidate.advice("candidate")
    with suppress(Refused):
        if failure.kind == "values" and Comparison(sides, trial, trial.values()).agree_when_wider():
            return "In float64 they agree, so look for a step that rounds or overflows."
        has_own_values = not (trial.as_given or trial.gradient or trial.given.is_placeholder)
        if has_own_values and not judge(sides, replace(trial, as_given=True)).failure:
            return (
                "They agree on your own values. If an array of floats must keep its values, as a "
                "mask must, make it inside the functions, or pass it as integers or bools."
            )
    return ""


def _fails_when_contiguous(sides: Sides, trial: Trial) -> bool:
    """Equal cotangents cancel in a softmax or a norm, and leave only rounding to compare."""
    values = trial.values()
    g = sides.cotangents(trial, values) or {}
    g = {name: lay_out(array, trial.variant).copy() for name, array in g.items()}
    plain = replace(trial, targets=frozenset())
    return Comparison(sides, plain, values, g).finding().failure is not None


def _narrow_jax(sides: Sides, trial: Trial) -> bool:
    """An int64 array turns JAX's 64-bit types on, and then its code may return float64."""
    dtypes = set(map(trial.dtype_of, trial.given.arrays))
    in_jax = [side for side in (sides.reference, sides.candidate) if side.adapter.name == "jax"]
    if INT64 not in dtypes or FLOAT64 in dtypes or all(side.narrows for side in in_jax):
        return False
    for side in in_jax:
        side.narrows = True
    sides.note("JAX was given int32 for int64, wherever the values fit.")
    return True
