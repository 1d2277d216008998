"""Stage 3, ladder: try steps of many lengths until every output has been measured well at one.

Each output's cotangent is divided by the error of its measurement. So a tiny output counts as
much as a huge one, and an output that a step has pushed across a kink mutes itself.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

import numpy as np

from opatlas.checks.gradient.confirm import FORGIVEN_SLACKS, confirm
from opatlas.checks.gradient.diagnose import require_finite_gradient
from opatlas.checks.gradient.locate import Lead, locate
from opatlas.checks.gradient.problem import EPS32, EPS64, Problem, join, largest, norm, typical
from opatlas.checks.gradient.report import NoPass
from opatlas.checks.gradient.stencil import Reading, is_double, is_half, read

# What a pass takes. A goal is the error that must be visible, as a share of the slope.
GOAL_DOUBLE = 1e-3  # 100 breaks "wrong beside a kink"
GOAL_SINGLE = 1e-2  # 1e-4 breaks "single sinc"
GOAL_HALF = 0.25  # 0.01 breaks "half square"
AMPLE_POWER = 2  # at this power of the goal, an output is done; 0.5 breaks "fast oscillation"
NEGLIGIBLE = 1e-8  # an error that may be cancellation among terms near 1; 0 breaks "tanh's tail"
TAIL_ULPS = 1e3  # a doubt this small may be the backward's cancellation; 0 breaks "half softplus"
TAIL_LIMIT = 0.03  # the most that those ULPs may come to; 0 breaks "half softplus"
CLEAR_CHANGE = 4  # errors by which a change must differ from 0; no case
STILL_ULPS = 24  # of float32: the resolution claimed for an output that stands still; no case

# The lengths of the steps.
STEP_POWER = 0.2  # of eps, the best step for five points; 0.8 breaks "wrong under an offset"
FIRST_LIMIT = 1 / 8  # the longest first step; 1 breaks "half norm"
RUNG_RATIO_DOUBLE = 16  # from one length to the next; 2 breaks "near a tie"
RUNG_RATIO = 4  # the same in a narrow dtype, where few lengths work; 256 breaks "half square"
RUNGS_DOWN = 12  # counting the first; 3 breaks "near a tie"
RUNGS_UP = 2  # for an output that rounding swamps; 0 breaks "half square"
LONGEST = 0.5  # the longest step; 0.005 breaks "float32 deep inside"
LONGEST_HALF = 2  # half precision needs all the room it can get; 0.02 breaks "half square"
SHORTEST_ULPS = 4  # of x, so that a step is not rounded away; 0 breaks "half, far apart"
GAIN = 2  # by which a rung must cut an output's error to count; 1000 breaks "half square"

# Comparing a group of outputs with the backward.
READING_ULPS = 8  # the rounding expected in a reading; 0 breaks "half norm"
GROUP_MARGIN = 64  # by which a group's noise should stay below the goal; 0.6 breaks "half norm"
MAX_GROUPS = 256  # each costs a call of the backward; 1 breaks "half norm"
BAND_DIGITS = 0.5  # the share of its bits that a cotangent may span; no case
LEAST_ERROR = 1e-307  # errors are divided by, so none is subnormal; 1e-30 breaks "sharp softmax"
NOISE_MARGIN = 2  # the tolerance, in multiples of the noise; 0 breaks "stationary"
UNSEEN_TOLERANCES = 1.5  # how large an error noise could mask; 0 breaks "wrong beside a kink"
COMPARISONS = 512  # groups compared over all rungs, after which no rung is begun; effort
INVESTIGATIONS = 8  # disagreements followed up before giving in; effort


class Findings:
    """What the rungs so far have shown about each output, in units of slope."""

    def __init__(self, size: int) -> None:
        self.blind = np.full(size, np.inf)  # the largest error that could have gone unseen
        self.slope = np.zeros(size)  # 0 where it could not be told from 0
        self.resolved = np.zeros(size, bool)
        self.doubted = np.zeros(size, bool)  # in a disagreement that nothing has explained
        self.steepest = 0.0
        self.comparisons = 0
        self.acquitted: list[tuple[int, int]] = []


def goal(problem: Problem) -> float:
    """How small an error must be visible, relative to a slope, before a pass means anything."""
    eps = max(problem.vjp_eps, problem.f_eps)
    if is_double(eps):
        return GOAL_DOUBLE
    return GOAL_HALF if is_half(eps) else GOAL_SINGLE


def climb(problem: Problem) -> Findings:
    """Steps of equal length suit sin(1e8); steps in proportion to x suit log(1e-8). Take turns."""
    findings, size = Findings(problem.y.size), np.abs(problem.x)
    scales = [np.ones(1), np.where(size > 0, size, 1)]
    if size.any() and not size.all():
        scales.append(size)  # leaves zeros alone, as a kink there would hide every other fault
    for _ in zip_longest(*[_rungs(problem, scale, findings) for scale in scales]):
        pass
    return findings


def unsettled(problem: Problem, findings: Findings) -> np.ndarray:
    """The outputs that stand in the way of a pass. One with little slope is held to the others'."""
    usual = typical(findings.slope[findings.resolved])
    reference = np.where(findings.slope > 0, usual, max(usual, 1))
    sharp = findings.blind <= np.maximum(goal(problem) * reference, NEGLIGIBLE)
    tail = max(NEGLIGIBLE, min(TAIL_ULPS * problem.vjp_eps, TAIL_LIMIT))
    in_a_tail = findings.blind <= tail * min(usual, 1)
    return np.flatnonzero(~findings.resolved & ((findings.doubted & ~in_a_tail) | ~sharp))


def resolution(problem: Problem, findings: Findings) -> float:
    """The largest error that might go unseen here, or be seen and then forgiven by `confirm`."""
    still = problem.y[findings.slope < EPS32 * np.abs(problem.y)]
    steepest = findings.steepest or largest(findings.slope)
    hidden = STILL_ULPS * EPS32 * min(largest(still), 1)
    forgiven = max(FORGIVEN_SLACKS * problem.slack * steepest, hidden)
    return max(float(findings.blind.max()), forgiven)


def lengths(eps: float) -> list[float]:
    """Start at the best step for a smooth function, go down, then go up."""
    first = min(eps**STEP_POWER, FIRST_LIMIT)
    ratio = RUNG_RATIO_DOUBLE if is_double(eps) else RUNG_RATIO
    longest = LONGEST_HALF if is_half(eps) else LONGEST
    finer = [first / ratio**k for k in range(RUNGS_DOWN)]
    coarser = [first * ratio**k for k in range(1, RUNGS_UP + 1)]
    return finer + [length for length in coarser if length <= longest]


def _rungs(problem: Problem, scale: np.ndarray, findings: Findings) -> Iterator[None]:
    """Measure at each length that could help some output, and add what it shows to `findings`."""
    pending = np.isfinite(problem.y)
    best = np.full(problem.y.size, np.inf)  # the least error per unit of step so far
    rungs = lengths(problem.f_eps)
    for length in rungs:
        could_improve = pending & (np.abs(problem.y) * (GAIN * problem.f_eps / length) < best)
        if not could_improve.any() or length < problem.x_eps:
            continue
        if findings.comparisons >= COMPARISONS:
            return
        step = np.maximum(length * scale, SHORTEST_ULPS * problem.x_eps * np.abs(problem.x))
        step *= problem.probe(step.size)
        step = problem.step_of(step)
        reading, seen_eps = read(problem, step)
        problem.coarsen(f_eps=seen_eps)
        reading = _with_vjp_rounding(problem, reading, length)
        improved = pending & (reading.error / length < best / GAIN)
        shortest = np.min(np.abs(step), initial=np.inf, where=np.isfinite(problem.x))
        for group in _groups(problem, reading.error, improved):
            findings.comparisons += 1
            unseen, agrees = _compare(problem, reading, group, findings)
            change, error = np.abs(reading.change[group]), reading.error[group]
            pending[group] = unseen > goal(problem) ** AMPLE_POWER * change
            best[group] = (error if agrees else unseen) / length
            if shortest > 0:
                findings.resolved[group] |= unseen <= goal(problem) * change
                if length <= rungs[0] or not agrees:  # a long step may stride over the trouble
                    findings.doubted[group] = not agrees
                sharper = unseen / shortest < findings.blind[group]
                findings.blind[group[sharper]] = unseen[sharper] / shortest
                # A probe's magnitudes run from 1 to 2, so the step's unit is half its largest.
                slope = np.where(change > CLEAR_CHANGE * error, 2 * change / largest(step), 0)
                findings.slope[group] = np.maximum(findings.slope[group], slope)
        yield


def _with_vjp_rounding(problem: Problem, reading: Reading, length: float) -> Reading:
    """The backward rounds too, and often works from the output, as 1 - tanh(x)**2 does."""
    step, change, error = reading
    usual = float(np.sqrt(np.mean(np.square(change / (largest(change) or 1))))) * largest(change)
    from_output = np.fmin(np.abs(problem.y) * length, usual)
    # Rounding to the nearest number costs eps / 2.
    error += problem.vjp_eps * (np.abs(change) + from_output) / 2 + problem.drift * np.abs(change)
    error[error == 0] = problem.vjp_eps * (typical(change) or length) / 2
    return Reading(step, change, np.maximum(error, max(problem.underflow * length, LEAST_ERROR)))


def _groups(problem: Problem, error: np.ndarray, chosen: np.ndarray) -> list[np.ndarray]:
    """Outputs that can share a cotangent: few enough for their noise, near enough for its dtype."""
    outputs = np.flatnonzero(chosen)
    if not outputs.size:
        return []
    roughness = max(problem.vjp_eps, READING_ULPS * problem.f_eps ** (1 - STEP_POWER))
    # The noise of k outputs together is sqrt(k) times that of one.
    needed = outputs.size * (GROUP_MARGIN * roughness / goal(problem)) ** 2
    count = min(math.ceil(needed), MAX_GROUPS)
    octaves = np.log2(error[outputs])
    bands = (octaves - octaves.min()) // math.floor(-math.log2(problem.vjp_eps) * BAND_DIGITS)
    bands_of = [outputs[bands == band] for band in np.flatnonzero(np.bincount(bands.astype(int)))]
    share = math.ceil(outputs.size / count)
    return [band[k : k + share] for band in bands_of for k in range(0, band.size, share)]


def _compare(
    problem: Problem, reading: Reading, group: np.ndarray, findings: Findings
) -> tuple[np.ndarray, bool]:
    """The error in each output's change that could have gone unseen, and whether none was seen."""
    step, change, error = reading
    cotangent = np.zeros(change.size)
    cotangent[group] = problem.probe(group.size) * (error[group].min() / error[group])
    if problem.outputs.eps > EPS64:
        cotangent = join(problem.outputs.split(cotangent))
    for v in problem.both_signs(cotangent):
        gradient = problem.vjp(v)
        require_finite_gradient(problem, gradient)
        residual = v @ change - gradient @ step
        noise = norm(v[group] * error[group]) + problem.vjp_eps / 2 * norm(gradient * step)
        tolerance = NOISE_MARGIN * (noise + problem.underflow * norm(step))
        if not (agrees := abs(residual) <= tolerance):
            break
    if not agrees and len(findings.acquitted) < INVESTIGATIONS:
        i, j = locate(problem, Lead(reading, v, residual))
        if (i, j) not in findings.acquitted:  # trying it until it fails would be a false alarm
            alike = [j] if change[j] else (change != 0) & (problem.y[j] == 0)  # as in a dead relu
            confirm(problem, i, j, noise=typical(error[alike]) or np.inf)
        findings.acquitted.append((i, j))
    if not agrees and problem.wide:  # if float64 ends the disagreement, it was only rounding
        with suppress(NoPass):
            agrees = abs(v @ change - problem.vjp(v, wide=True) @ step) <= tolerance
    weights = np.abs(v[group])
    if agrees and change.size < step.size:
        findings.steepest = max(findings.steepest, largest(gradient) / weights.max())
    return (UNSEEN_TOLERANCES * tolerance + abs(residual)) / weights, agrees
