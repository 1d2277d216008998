"""Stage 4, locate: narrow a disagreement down to one output, and then to one input."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opatlas.checks.gradient.problem import Problem, one_hot
from opatlas.checks.gradient.stencil import Reading, five_point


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
        gradient, problem.vjp_eps = problem.vjp_and_eps(part)
        return part @ change - gradient @ step

    j = int(group[narrow(of_outputs, group.size, residual)])
    for g in (1.0, v[j]):  # the second is for a backward that is right when given 1
        row, problem.vjp_eps = problem.vjp_and_eps(one_hot(v.size, j, g))
        row /= g
        if abs(residual := change[j] - row @ step) > 2 * error[j]:
            break

    def of_inputs(weights: np.ndarray) -> float:  # calls only f
        part = step * weights
        if abs(residual) < 1e4 * error[j] or problem.x_eps > 1e-10:
            return five_point(problem, part, j) - row @ part
        ahead, behind = problem.x + part / 32, problem.x - part / 32  # at half the calls
        return 16 * (problem.f(ahead)[j] - problem.f(behind)[j] - row @ (ahead - behind))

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

    low, high, zooms, halvings = 0, size, [1024, 32], 0
    while high - low > 1:
        if zooms and high - low > 8 and total:
            width = high - low
            guess = low + within(low, high, np.arange(width) / width) / total * width + 0.5
            if not low - width / 32 < guess < high + width / 32:
                zooms = []
            while zooms:
                span = -(-width // zooms[0])
                start = int(np.clip(guess - (span - 1) / 2, low, high - span))
                if abs((part := within(start, start + span)) - total) < abs(total) / 2:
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
            zooms = [1024] if halvings == 2 else []  # two culprits have probably been parted by now
    return low
