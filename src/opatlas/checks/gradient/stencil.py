"""How far each output moves along one direction, and how far that figure can be trusted."""

from typing import NamedTuple

import numpy as np

from opatlas.checks.gradient.problem import EPS64, FRACTION_BITS, Problem

NODES = np.array([-2.0, -1.0, 1.0, 2.0])  # with 0, the five points of a quartic; derived
# Irregular, so that they cannot fall in step with rounding or with a periodic function.
TESTS = np.array([-1.5317, -0.4142, 0.6931])  # (-1.5, -0.5, 0.5) breaks "floor"
STRAY_FACTOR = 2  # the error charged for each miss at a test point; 0 breaks "float32 inside"
COARSEST_GRAIN = 2**-7  # the eps of bfloat16, the coarsest dtype; 0 breaks "float32 inside"
DOUBLE_BELOW = 1e-10  # between the eps of float64 and float32; 0 breaks "narrow spike"
HALF_ABOVE = 1e-4  # between the eps of float32 and float16; 1 breaks "half square"
CENTRAL_STEP_POWER = 1 / 3  # of eps, the best step for two points; 0.1 breaks "NaN near an edge"

_POWERS = np.arange(1, NODES.size + 1)
# Row 0 holds the weights of the five-point slope; the others predict f at the test points.
_WANTED = np.vstack([np.eye(NODES.size)[0], np.power.outer(TESTS, _POWERS)])
_WEIGHTS = _WANTED @ np.linalg.inv(np.power.outer(NODES, _POWERS))


class Reading(NamedTuple):
    step: np.ndarray  # the direction, with its length
    change: np.ndarray  # the Jacobian times the step
    error: np.ndarray  # of each change: infinite where the step left the domain of f


def read(problem: Problem, step: np.ndarray) -> tuple[Reading, float]:
    """Five points fix a quartic, and three more show how far f strays from it.

    That one figure covers curvature, kinks and rounding, without needing to know which it was.
    With the reading comes what `f_eps` should be, now that more values of f have been seen.
    """
    rises = np.empty((NODES.size, problem.y.size))
    for rise, t in zip(rises, NODES):
        y = problem.f(problem.x + t * step)
        np.subtract(y, problem.y, out=rise)
    eps = max(problem.f_eps, grain(y))
    change = _WEIGHTS[0] @ rises
    error = eps * (np.abs(problem.y) + np.abs(change))
    for t, weights in zip(TESTS, _WEIGHTS[1:]):
        miss = problem.f(problem.x + t * step) - problem.y - weights @ rises
        error += STRAY_FACTOR * np.abs(miss)
    # An output that stands still may be moving by less than the last bit of some term near 1.
    error[~rises.any(0) & (problem.y != 0)] += 0 if is_half(eps) else eps
    broken = ~np.isfinite(error)
    change[broken], error[broken] = 0, np.inf
    return Reading(step, change, error), eps


def five_point(problem: Problem, step: np.ndarray, j: int) -> float:
    """The change alone, of output j alone."""
    return _WEIGHTS[0] @ [problem.f(problem.x + t * step)[j] - problem.y[j] for t in NODES]


def grain(values: np.ndarray) -> float:
    """The precision that values really have: float32 arithmetic leaves the last 29 bits at 0."""
    values = values[np.isfinite(values)]
    used = int(np.bitwise_or.reduce(values.view(np.uint64))) | 1 << FRACTION_BITS
    eps = (used & -used) * EPS64
    return eps if eps <= COARSEST_GRAIN and (values != np.rint(values)).any() else 0.0


def is_double(eps: float) -> bool:
    return eps < DOUBLE_BELOW


def is_half(eps: float) -> bool:
    return eps > HALF_ABOVE
