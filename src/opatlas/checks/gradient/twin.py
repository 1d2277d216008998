"""A backward in a narrow dtype can be checked in two steps, if it also runs in a wider one.

Its wide twin is checked against differences, which is sharp. Then the two are compared.
"""

import numpy as np

from opatlas.checks.gradient.fit import GROSS
from opatlas.checks.gradient.problem import Problem, join, largest, norm
from opatlas.checks.gradient.report import NoPass
from opatlas.checks.gradient.stencil import is_half

TWIN_TRIALS = 4  # cotangents on which the two are compared; no case
ENTRY_ULPS = 8  # by which one entry may differ, counted at the largest of its array; no case
DEEP_SHARE = 1e-4  # or by this share, as float32 does after many layers; no case
CANCELLED_SHARE = 1e-5  # of the largest gradient: an array below this is only rounding; no case
NEARBY_POINTS = 3  # at x itself, rounding may put one ReLU of thousands on its other side; effort


def twin_of(problem: Problem) -> tuple[Problem, float] | None:
    """The same problem in the wider dtype and its steepest slope, if the two backwards agree."""
    if not problem.wide:
        return None
    steepest = _compare_at(problem, problem.x)
    for _ in range(0 if is_half(problem.vjp_eps) else NEARBY_POINTS):
        if steepest is None:
            nearby = problem.x * (1 + DEEP_SHARE * problem.probe(problem.x.size))
            steepest = _compare_at(problem, join(problem.inputs.split(nearby)))
    if steepest is None:
        return None
    fan = max(np.sqrt(problem.y.size / problem.x.size), 1)  # k random terms add up to sqrt(k)
    return Problem(problem.passes, problem.wide[0].arrays, problem.bits), steepest / fan


def _compare_at(problem: Problem, point: np.ndarray) -> float | None:
    """The largest entry of a gradient, unless the two backwards differ."""
    share = max(ENTRY_ULPS * problem.vjp_eps, DEEP_SHARE)
    for _ in range(TWIN_TRIALS):
        v = problem.probe(problem.y.size)
        try:
            wide = problem.vjp(v, point, wide=True)
        except NoPass:
            return None
        gaps, steepest = problem.vjp(v, point) - wide, largest(wide)
        if not np.isfinite(gaps).all():
            return None
        for part in problem.inputs.slices:
            size, gap = largest(wide[part]), largest(gaps[part])
            is_cancelled = size < CANCELLED_SHARE * steepest
            if is_cancelled and gap < max(problem.vjp_eps, CANCELLED_SHARE) * steepest:
                continue
            if norm(gaps[part]) > GROSS / 2 * norm(wide[part]) or gap > share * size:
                return None
    return steepest
