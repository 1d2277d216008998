"""The finding on one trial. A near-tie may fall either way, so a doubtful failure must recur."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from opatlas.checks.failure import Failure
from opatlas.checks.same.comparison import Comparison, Finding
from opatlas.checks.same.pair import Pair, Refused
from opatlas.checks.same.trial import Trial, nudged
from opatlas.values.dtypes import FLOAT64, INT64

REPEATS, NEEDED = 4, 2  # it is tried again with so many other values, and must fail with so many


@np.errstate(all="ignore")
def judge(pair: Pair, trial: Trial) -> Finding:
    """A failure that does not recur becomes a gap of 1: nothing was learned."""
    found = Comparison(pair, trial, trial.values()).finding()
    if found.failure and _narrow_jax(pair, trial):
        return judge(pair, trial)
    if found.is_certain:
        return found
    failures = 0
    for turn in range(1, REPEATS + 1):
        again = replace(trial, seed=trial.seed + 1000 * turn)
        values = again.values()
        if trial.as_given:
            values = nudged(values, np.random.default_rng(again.seed), trial.given.is_placeholder)
        with suppress(Refused):
            failures += bool(Comparison(pair, again, values).finding().failure)
        if failures == NEEDED:
            return found
    return Finding(None, gap=1.0)


@np.errstate(all="ignore")
def advice(pair: Pair, failure: Failure) -> str:
    """Where to look, if the two agree after one change to the failing trial."""
    trial = failure.case.trial
    if failure.kind in ("raised", "dtype") and pair.reference.adapter.name != "numpy":
        return pair.candidate.advice("candidate")
    with suppress(Refused):
        if failure.kind == "values" and Comparison(pair, trial, trial.values()).agree_when_wider():
            return "In float64 they agree, so look for a step that rounds or overflows."
        has_own_values = not (trial.as_given or trial.gradient or trial.given.is_placeholder)
        if has_own_values and not judge(pair, replace(trial, as_given=True)).failure:
            return (
                "They agree on your own values. If an array of floats must keep its values, as a "
                "mask must, make it inside the functions, or pass it as integers or bools."
            )
    return ""


def _narrow_jax(pair: Pair, trial: Trial) -> bool:
    """An int64 array turns JAX's 64-bit types on, and then its code may return float64."""
    dtypes = set(map(trial.dtype_of, trial.given.arrays))
    sides = [side for side in (pair.reference, pair.candidate) if side.adapter.name == "jax"]
    if INT64 not in dtypes or FLOAT64 in dtypes or all(side.narrows for side in sides):
        return False
    for side in sides:
        side.narrows = True
    pair.note("JAX was given int32 for int64, wherever the values fit.")
    return True
