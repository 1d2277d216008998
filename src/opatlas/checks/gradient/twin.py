"""A backward that rounds to 16 bits is checked in two steps, if it also runs in a wider dtype.

Its wide twin is checked against differences, which is sharp. Then the two are compared.
"""

import numpy as np

from opatlas.checks.gradient.fit import GROSS
from opatlas.checks.gradient.problem import Problem, largest, norm
from opatlas.checks.gradient.report import NoPass

TWIN_TRIALS = 4  # cotangents on which the two are compared; no case
ENTRY_ULPS = 8  # by which one entry may differ, counted at the largest of its array; no case
CANCELLED_SHARE = 1e-5  # of the largest gradient: an array below this is only rounding; no case


def twin_of(problem: Problem) -> tuple[Problem, float] | None:
    """The same problem in the wider dtype and its steepest slope, if the two backwards agree."""
    if not problem.wide:
        return None
    for _ in range(TWIN_TRIALS):
        v = problem.probe(problem.y.size)
        try:
            wide = problem.vjp(v, wide=True)
        except NoPass:
            return None
        gaps = problem.vjp(v) - wide
        if not np.isfinite(gaps).all():
            return None
        for part in problem.inputs.slices:
            size, gap = largest(wide[part]), largest(gaps[part])
            if size < CANCELLED_SHARE * largest(wide) and gap < problem.vjp_eps * largest(wide):
                continue
            if (
                norm(gaps[part]) > GROSS / 2 * norm(wide[part])
                or gap > ENTRY_ULPS * problem.vjp_eps * size
            ):
                return None
    fan = max(np.sqrt(problem.y.size / problem.x.size), 1)  # k random terms add up to sqrt(k)
    return Problem(problem.passes, problem.wide[0].arrays, problem.bits), largest(wide) / fan
