"""Stage 2, diagnose: faults that need no differences, each with its own message."""

import numpy as np

from opatlas.checks.gradient.problem import Problem, join, largest, one_hot
from opatlas.checks.gradient.report import NoPass
from opatlas.checks.gradient.stencil import CENTRAL_STEP_POWER, is_half

JITTER_ULPS = 16  # the noise in f's last bits, as in a parallel sum; 0 breaks "shuffled sum"

# A gradient that is not finite is a fault only if the slope holds steady as the step shrinks.
SUSPECTS = 8  # about how many such entries are examined; 1 breaks "NaN behind inf"
STEP_SPREAD = 4  # one step is this much longer, one this much shorter; 1 breaks "cube root at 0"
SLOPE_GROWTH = 1.5  # the most that a steady slope grows between them; 100 breaks "cube root at 0"
OVERFLOW_ROOM = 4  # this multiple of the slope must fit the dtype; 0 breaks "slope overflows"

LINEAR_TRIES = 8  # random pairs of cotangents; 0 breaks "adds_wrongly"
LINEAR_BITS = 3  # in their fractions: so few that a + b is exact in any dtype; no case
LINEAR_DIGITS = 0.5  # the share of digits that must agree; 0 breaks "adds_wrongly"
LINEAR_FLOOR = 1e-6  # a float64 backward may work in float32; 0 breaks "rounded backward"


def require_repeatable(problem: Problem, tries: int = 1) -> None:
    for _ in range(tries):
        gap = largest(problem.f(problem.x) - problem.y)
        if gap > JITTER_ULPS * problem.f_eps * largest(problem.y):
            raise NoPass(
                "inconclusive",
                "f is random or keeps state: the same input gave different outputs. Fix its seed "
                "inside f, or pass the random numbers in as an argument.",
            )


def require_finite_gradient(problem: Problem, gradient: np.ndarray) -> None:
    broken = np.flatnonzero(~np.isfinite(gradient))
    if not broken.size:
        return
    require_finite_outputs(problem)
    for i in map(int, broken[:: 1 + broken.size // SUSPECTS]):
        step = problem.f_eps**CENTRAL_STEP_POWER * (abs(problem.x[i]) or 1)
        step = max(step, STEP_SPREAD * problem.underflow)
        coarse = _one_sided_slopes(problem, i, STEP_SPREAD * step)
        fine = _one_sided_slopes(problem, i, step / STEP_SPREAD)
        steepest = np.abs(fine).max(initial=0)
        noise = JITTER_ULPS * problem.f_eps * largest(problem.y) / step
        is_steady = steepest <= SLOPE_GROWTH * np.abs(coarse).max(initial=0) + noise
        in_dtype = join(problem.inputs.split(one_hot(problem.x.size, i, OVERFLOW_ROOM * steepest)))
        if is_steady and np.isfinite(in_dtype).all():
            j = int(np.abs(fine).sum(0).argmax()) if fine.size else None
            raise NoPass(
                "fail",
                f"The gradient is {_name(gradient[i])} where f is finite and so is its slope. "
                "Look for 0/0 or 0 * inf, perhaps in a branch that is not taken.",
                expected=0.0 if j is None else float(fine[:, j].mean()),
                got=float(gradient[i]),
                **problem.place(i, j),
            )
    raise NoPass(
        "inconclusive",
        f"The gradient is {_name(gradient[broken[0]])}, but f has no finite slope there either. "
        "Try an input further from the edge of its domain.",
        **problem.place(int(broken[0])),
    )


def require_finite_outputs(problem: Problem) -> None:
    for j in np.flatnonzero(~np.isfinite(problem.y))[:1]:
        raise NoPass(
            "inconclusive",
            f"f is {_name(problem.y[j])} at this input, so it has no slope to compare with. "
            "Try an input inside its domain.",
            **problem.place(j=int(j)),
        )


def require_linear_backward(problem: Problem) -> None:
    """A backward can be right for every one-hot cotangent and still not add them up."""
    for _ in range(0 if is_half(problem.vjp_eps) else LINEAR_TRIES):  # half is never that linear
        a, b, chosen = (problem.probe(problem.y.size, LINEAR_BITS) for _ in range(3))
        a[chosen < 0] = 0
        first = problem.vjp(a)
        second = problem.vjp(b)
        both = problem.vjp(a + b)
        gaps = np.nan_to_num(np.abs(first + second - both))
        scale = max(largest(first) + largest(second), largest(problem.y), 1)
        if gaps.max() > max(problem.vjp_eps**LINEAR_DIGITS, LINEAR_FLOOR) * scale:
            raise NoPass(
                "fail",
                "The backward is not linear in the cotangent: vjp(a + b) is not vjp(a) + vjp(b). "
                "Look for clipping, a maximum in place of a sum, or state kept between calls.",
                **problem.place(int(gaps.argmax())),
            )


def _one_sided_slopes(problem: Problem, i: int, step: float) -> np.ndarray:
    moved = [(h, problem.x + one_hot(problem.x.size, i, h)) for h in (step, -step)]
    return np.array([(problem.f(point) - problem.y) / h for h, point in moved])


def _name(value: float) -> str:
    return "NaN" if np.isnan(value) else "infinite"
