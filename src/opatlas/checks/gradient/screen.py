"""Stage 1, screen: two calls of f, which pass most correct gradients and never fail any.

For a random step d and cotangent v, `v . (f(x + d) - f(x - d))` must equal `vjp(v) . 2d`.
Most checks end here, so arrays are reused: at a million inputs a fresh one costs more than a sum.
"""

import math
from typing import NamedTuple

import numpy as np

from opatlas.calls import undo
from opatlas.calls.compare import LARGE_ARRAY
from opatlas.calls.layouts import LAYOUTS, OF_A_SUM, lay_out
from opatlas.checks.gradient.confirm import FORGIVEN_SLACKS
from opatlas.checks.gradient.handover import LARGE, layouts_for
from opatlas.checks.gradient.locate import Lead
from opatlas.checks.gradient.problem import EPS64, Problem, dot, join
from opatlas.checks.gradient.stencil import Reading

STEP = 2.0**-18  # where rounding and curvature cost about the same; 0.004 breaks "two_calls"
AGREEMENT = 16  # the tolerance, in multiples of those two costs; 0.2 breaks "two_calls"
SHARP = 1e-4  # a visible error, as a share of the least thing checked; 10 breaks "wrong near 1e8"
SPARE_BITS = 4  # left at 0 in a cotangent, so that copies add exactly; 0 breaks "two_swapped"
RANDOM_BITS = 20  # in an output's cotangents over all rounds, lest two match by chance; no case
HIDDEN_MARGIN = 8  # by which an argument must outweigh a last bit; 800 breaks "two_swapped"


class Agreement(NamedTuple):
    resolution: float
    in_every_form: bool = False  # of cotangent, so that there is nothing left to hand over


def screen(problem: Problem) -> Agreement | Lead | None:
    """An agreement, if the two sides agree as closely as float64 allows.

    In a narrow dtype a disagreement is returned as a lead, since no later test is as sharp.
    """
    # In a narrow dtype only a function that rounds nothing can agree, and that is a linear one.
    length = STEP if problem.x_eps == EPS64 else 1.0
    step = problem.probe(problem.x.size, scale=length)
    ahead = problem.representable(problem.x + step)
    behind = problem.representable(np.subtract(problem.x, step, out=step))
    is_narrow = problem.inputs.eps > EPS64
    y = problem.f(ahead) if is_narrow else problem.run(ahead, lend=True)
    if problem.f_eps > problem.x_eps or not y.size:
        return None
    change = y - problem.f(behind, lend=True)
    step = np.subtract(ahead, behind, out=ahead)
    rounding, curvature = EPS64 * math.sqrt(dot(y, y)), STEP**2 * math.sqrt(dot(change, change))
    tolerance = AGREEMENT * (rounding + curvature)

    # Agreement says little about an output that is dwarfed by the others.
    slopes = np.abs(change, out=behind if behind.size == change.size else None)
    slopes *= 0.5 / length
    sizes = np.add(np.abs(y, out=y), slopes, out=y)
    smallest = sizes.item(sizes.argmin()) or np.min(sizes, initial=np.inf, where=sizes > 0)
    steepest = slopes.item(slopes.argmax())
    hidden = problem.f_eps * sizes.max() if problem.f_eps > EPS64 else 0  # below the last bit
    del y, behind, slopes, sizes

    # A narrow backward can agree this closely only if it rounds nothing. Short cotangents leave
    # it room to add copies exactly; there are few of them, so several rounds are needed.
    fraction_bits = round(-math.log2(problem.vjp_eps)) - SPARE_BITS
    # To NumPy a contiguous view is like any other array, so one call can stand for both.
    first = "aligned" if problem.passes.may_refuse else "plain"
    hand = LAYOUTS[first].make if first in LAYOUTS else np.ndarray.copy
    for _ in range(math.ceil(RANDOM_BITS / (fraction_bits + 1))):
        for v in problem.both_signs(problem.probe(change.size, fraction_bits)):
            # A backward that reads a stale forward can only send us on to the next stage.
            gradient = problem.vjp(v, refresh=is_narrow, hand=hand)
            measured = dot(v, change)
            residual = measured - dot(gradient, step)
            if not abs(residual) <= tolerance:
                if not is_narrow or not np.isfinite(residual):
                    return None
                return Lead(Reading(step, change, np.full(v.size, tolerance)), v, residual)

    # The same goes for an argument.
    np.abs(gradient, out=gradient)
    influences = [gradient[part].item(gradient[part].argmax()) for part in problem.inputs.slices]
    resolution = tolerance / length
    is_sharp = 0 < resolution <= SHARP * min(smallest, *influences)
    if not is_sharp or HIDDEN_MARGIN * hidden > min(influences):
        return None
    fan = math.sqrt(change.size / step.size)  # a sum of k random terms is about sqrt(k) of them
    steepest = max(steepest * min(fan, 1), max(influences) / max(fan, 1))
    resolution = float(max(resolution, hidden, FORGIVEN_SLACKS * problem.slack * steepest))

    del gradient
    scale = float(LARGE[0])
    v *= scale
    # A kernel that ignores strides trips on stride 0, so a large array is spared the call.
    spared = [first, "spaced"] if v.size >= LARGE_ARRAY else [first]
    others = [name for name in layouts_for(problem) if name not in spared] or ["plain"]
    gs = problem.outputs.split(problem.without_masked(v))

    def agrees_in(layout: str) -> bool:
        """The same two values of f vouch for every other form of cotangent, made large as well."""
        handed = [lay_out(g, layout) for g in gs]
        has_other_values = layout in OF_A_SUM
        wanted = dot(join(handed, fresh=False), change) if has_other_values else scale * measured
        gradients = problem.passes.backward(problem.inputs.arrays, handed, hand=None)
        return abs(wanted - dot(join(gradients, fresh=False), step)) <= scale * tolerance

    start = undo.mark()
    try:
        return Agreement(resolution, all(map(agrees_in, others)))
    except Exception:  # the last stage will say which form it was
        return Agreement(resolution)
    finally:
        undo.back_to(start)
