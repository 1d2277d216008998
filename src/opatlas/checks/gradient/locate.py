"""Stage 4, locate: narrow a disagreement down to one output, and then to one input."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opatlas.checks.gradient.problem import Problem, one_hot
from opatlas.checks.gradient.stencil import Reading, five_point, is_double

SHOWS = 2  # errors of measurement by which a row must miss to be worth searching; no case
GLARING = 1e4  # a miss of this many errors is searched with two calls of f, not four; speed
SHORTENING = 32  # of the step then, to make up for the cruder difference; speed

ZOOMS = (1024, 32)  # how far a guess may narrow the range, boldest first; (2,) breaks "60_calls"
ZOOM_ABOVE = 8  # a range no wider is halved as quickly; speed
ZOOM_MISS = 0.5  # the share of the total that a zoom may lose; 50 breaks "ends_on_a_culprit"
ZOOM_AGAIN_AFTER = 2  # halvings, which have probably parted two culprits; speed
OVERSHOOT = 1 / 32  # a guess further outside the range than this share is dropped; speed


class Lead(NamedTuple):
    reading: Reading
    v: np.ndarray
    residual: float  # v . change - vjp(v) . step


def locate(problem: Problem, lead: Lead) -> tuple[int, int]:
    """The input and the output most to blame for the residual."""
    (step, change, error), v, residual = lead
    group = np.flatnonzero(v)

    def of_outputs(weights: np.ndarray) -> float:  # calls only the backward
        part = np.zeros(v.size)
        part[group] = weights
        part *= v
        gradient = problem.vjp(part)
        return part @ change - gradient @ step

    j = int(group[narrow(of_outputs, group.size, residual)])
    for g in (1.0, v[j]):  # the second is for a backward that is right when given 1
        row = problem.vjp(one_hot(v.size, j, g))
        row /= g
        if abs(residual := change[j] - row @ step) > SHOWS * error[j]:
            break

    def of_inputs(weights: np.ndarray) -> float:  # calls only f
        part = step * weights
        if abs(residual) < GLARING * error[j] or not is_double(problem.x_eps):
            return five_point(problem, part, j) - row @ part
        ahead, behind = problem.x + part / SHORTENING, problem.x - part / SHORTENING
        span = np.subtract(ahead, behind, out=np.zeros(part.size), where=part != 0)  # x may be -inf
        miss = problem.f(ahead)[j] - problem.f(behind)[j] - row @ span
        return SHORTENING / 2 * miss

    return narrow(of_inputs, step.size, residual), j


def narrow(residual_of: Callable[[np.ndarray], float], size: int, total: float) -> int:
    """The position that contributes most to a sum, given the sum under any weights.

    Halving always works. But if one position holds it all, weights that rise from 0 to 1 return
    its own weight, which says where it is; so try that for as long as it proves right.
    """

    def within(start: int, stop: int, weights: np.ndarray | float = 1.0) -> float:
        padded = np.zeros(size)
        padded[start:stop] = weights
        return residual_of(padded)

    low, high, zooms, halvings = 0, size, list(ZOOMS), 0
    while high - low > 1:
        if zooms and high - low > ZOOM_ABOVE and total:
            width = high - low
            guess = low + within(low, high, np.arange(width) / width) / total * width + 0.5
            if not low - width * OVERSHOOT < guess < high + width * OVERSHOOT:
                zooms = []
            while zooms:
                span = -(-width // zooms[0])
                start = int(np.clip(guess - (span - 1) / 2, low, high - span))
                if abs((part := within(start, start + span)) - total) < abs(total) * ZOOM_MISS:
                    low, high, total = start, start + span, part
                    break
                zooms.pop(0)
        else:
            middle = (low + high) // 2
            left = within(low, middle)
            if abs(left) >= abs(total - left):
                high, total = middle, left
            else:
                low, total = middle, total - left
            halvings += 1
            zooms = [ZOOMS[0]] if halvings == ZOOM_AGAIN_AFTER else []
    return low
