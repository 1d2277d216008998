"""Stage 1, screen: three calls, which pass most correct gradients and never fail any.

For a random step d and cotangent v, `v . (f(x + d) - f(x - d))` must equal `vjp(v) . 2d`.
Most checks end here, so arrays are reused: at a million inputs a fresh one costs more than a sum.
"""

import math

import numpy as np

from opatlas.checks.gradient.locate import Lead
from opatlas.checks.gradient.problem import EPS64, Problem, dot
from opatlas.checks.gradient.stencil import Reading

STEP = 2.0**-18  # where rounding and curvature cost a float64 difference about the same
SHARP = 1e-4  # how small an error must be visible, relative to the smallest thing being checked


def screen(problem: Problem) -> float | Lead | None:
    """The resolution, if the two sides agree as closely as float64 allows.

    In a narrow dtype a disagreement is returned as a lead, since no later test is as sharp.
    """
    # In a narrow dtype only a function that rounds nothing can agree, and that is a linear one.
    length = STEP if problem.x_eps == EPS64 else 1.0
    step = problem.probe(problem.x.size, scale=length)
    ahead = problem.representable(problem.x + step)
    behind = problem.representable(np.subtract(problem.x, step, out=step))
    y = (problem.f if problem.inputs.eps > EPS64 else problem.run)(ahead, lend=True)
    if problem.f_eps > problem.x_eps or not y.size:
        return None
    change = problem.f(behind, lend=True)
    np.subtract(y, change, out=change)
    step = np.subtract(ahead, behind, out=ahead)
    tolerance = 16 * (EPS64 * math.sqrt(dot(y, y)) + STEP**2 * math.sqrt(dot(change, change)))

    # Agreement says little about an output that is dwarfed by the others.
    slopes = np.abs(change, out=behind if behind.size == change.size else None)
    slopes *= 0.5 / length
    sizes = np.add(np.abs(y, out=y), slopes, out=y)
    smallest = sizes[sizes.argmin()] or np.min(sizes, initial=np.inf, where=sizes > 0)
    steepest = slopes[slopes.argmax()]
    hidden = (
        problem.f_eps * sizes.max() if problem.f_eps > EPS64 else 0
    )  # below an output's last bit
    del y, behind, slopes, sizes

    # A narrow backward can agree this closely only if it rounds nothing. Short cotangents leave
    # it room to add copies exactly; there are few of them, so several rounds are needed.
    fraction_bits = round(-math.log2(problem.vjp_eps)) - 4
    for _ in range(math.ceil(20 / (fraction_bits + 1))):
        for v in problem.both_signs(problem.probe(change.size, fraction_bits)):
            # A backward that reads a stale forward can only send us on to the next stage.
            gradient, problem.vjp_eps = problem.vjp_and_eps(v, refresh=problem.inputs.eps > EPS64)
            if not abs(residual := dot(v, change) - dot(gradient, step)) <= tolerance:
                if problem.inputs.eps == EPS64 or not np.isfinite(residual):
                    return None
                return Lead(Reading(step, change, np.full(v.size, tolerance)), v, residual)

    # The same goes for an argument.
    np.abs(gradient, out=gradient)
    influences = [gradient[part][gradient[part].argmax()] for part in problem.inputs.slices]
    resolution = tolerance / length
    if not 0 < resolution <= SHARP * min(smallest, *influences) or 8 * hidden > min(influences):
        return None
    fan = math.sqrt(change.size / step.size)  # a sum of k random terms is about sqrt(k) of them
    steepest = max(steepest * min(fan, 1), max(influences) / max(fan, 1))
    return float(max(resolution, hidden, 4 * problem.slack * steepest))
