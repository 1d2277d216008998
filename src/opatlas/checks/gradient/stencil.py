"""How far each output moves along one direction, and how far that figure can be trusted."""

from typing import NamedTuple

import numpy as np

from opatlas.checks.gradient.problem import EPS64, Problem

NODES = np.array([-2.0, -1.0, 1.0, 2.0])
# Irregular, so that they cannot fall in step with rounding or with a periodic function.
TESTS = np.array([-1.5317, -0.4142, 0.6931])
_POWERS = np.arange(1, 5)
# Row 0 holds the weights of the five-point slope; the others predict f at the test points.
_WEIGHTS = np.vstack([np.eye(4)[0], TESTS[:, None] ** _POWERS]) @ np.linalg.inv(
    NODES[:, None] ** _POWERS
)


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
        error += 2 * np.abs(problem.f(problem.x + t * step) - problem.y - weights @ rises)
    # An output that stands still may be moving by less than the last bit of some term near 1.
    error[~rises.any(0) & (problem.y != 0)] += eps if eps < 1e-4 else 0
    broken = ~np.isfinite(error)
    change[broken], error[broken] = 0, np.inf
    return Reading(step, change, error), eps


def five_point(problem: Problem, step: np.ndarray, j: int) -> float:
    """The change alone, of output j alone."""
    return _WEIGHTS[0] @ [problem.f(problem.x + t * step)[j] - problem.y[j] for t in NODES]


def grain(values: np.ndarray) -> float:
    """The precision that values really have: float32 arithmetic leaves the last 29 bits at 0."""
    values = values[np.isfinite(values)]
    used = int(np.bitwise_or.reduce(values.view(np.uint64))) | 1 << 52
    eps = (used & -used) * EPS64
    return eps if eps <= 2**-7 and (values != np.rint(values)).any() else 0.0
