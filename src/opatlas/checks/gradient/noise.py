"""Measuring how coarsely f and its backward round. Under autocast or TF32 the dtypes do not say."""

import numpy as np

from opatlas.checks.gradient.problem import EPS32, EPS64, Problem, typical
from opatlas.checks.gradient.stencil import COARSEST_GRAIN, is_double, is_half, read

BEND_STEP = 0.03  # in a cotangent's scale: enough to round afresh; 0 breaks "half inside"
SINGLE_NOISE = 1e-9  # a relative noise above this is not float64's; no case
HALF_NOISE = 3e-5  # and above this, not float32's; 1 breaks "half inside"
NOISE_LIMIT = 0.1  # and above this, no rounding at all; no case
EPS_PER_NOISE = 32  # since perhaps only a part of the work is coarse; no case
FAINT_SHARE = 0.01  # a gradient below this share of the others may be all noise; no case
ROUGH_STEPS = (2**-9, 2**-21)  # relative to x: a last bit or so in 16 bits, and in 32; derived
ROUGH_RATIO = 16  # rounding is the same at a step this much longer; no case
ROUGH_GROWTH = 2  # or less than this many times as large, unlike a kink or a bend; no case


def calibrate(problem: Problem, is_widened: bool) -> None:
    """Raise `vjp_eps` and `f_eps` to what is measured."""
    if not is_half(problem.vjp_eps):
        problem.coarsen(vjp_eps=_backward_noise(problem))
        if is_half(problem.vjp_eps) and not problem.wide and problem.inputs.eps > EPS64:
            problem.coarsen(f_eps=problem.vjp_eps)
            problem.widen()  # the two need agree less closely now
    # A function that is handed float64 may still cast it down inside.
    half, single = ROUGH_STEPS
    if is_half(problem.vjp_eps) and not is_half(problem.f_eps):
        problem.coarsen(f_eps=_forward_noise(problem, half))
    if (problem.wide or is_widened) and is_double(problem.f_eps):
        problem.coarsen(f_eps=min(_forward_noise(problem, single), EPS32))


def _backward_noise(problem: Problem) -> float:
    """The backward is a straight line in the scale of the cotangent, but for rounding."""
    v = problem.probe(problem.y.size)
    low, middle, high = (problem.vjp(v * (1 + t * BEND_STEP)) for t in (-1, 0, 1))
    bend, faint = np.abs(low - 2 * middle + high), FAINT_SHARE * typical(middle)
    eps = 0.0
    for part in problem.inputs.slices:
        bends = bend[part][np.isfinite(bend[part]) & (middle[part] != 0)]
        size = typical(middle[part])
        # A gradient that cancels, as a bias before a norm does, is all noise in any dtype.
        if bends.size and (noise := np.median(bends)) < NOISE_LIMIT * size:
            eps = max(eps, _as_eps(noise / max(size, faint)))
    return eps


def _forward_noise(problem: Problem, length: float) -> float:
    """How far f strays from a smooth curve, if that does not depend on the step."""

    def strays(length: float) -> float:
        step = problem.step_of(length * problem.x * problem.probe(problem.x.size))
        return typical(read(problem, step)[0].error)

    short = strays(length)
    eps = _as_eps(short / (typical(problem.y) or np.inf))
    return eps if eps and strays(ROUGH_RATIO * length) < ROUGH_GROWTH * short else 0.0


def _as_eps(noise: float) -> float:
    """The eps of a dtype that would make this much noise, or 0 if float64 would, or none."""
    if not SINGLE_NOISE < noise < NOISE_LIMIT:
        return 0.0
    return float(min(EPS_PER_NOISE * noise, COARSEST_GRAIN)) if noise > HALF_NOISE else EPS32
