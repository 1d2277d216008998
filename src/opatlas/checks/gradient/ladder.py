"""Stage 3, ladder: try steps of many lengths until every output has been measured well at one.

Each output's cotangent is divided by the error of its measurement. So a tiny output counts as
much as a huge one, and an output that a step has pushed across a kink mutes itself.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

import numpy as np

from opatlas.checks.gradient.confirm import confirm
from opatlas.checks.gradient.diagnose import require_finite_gradient
from opatlas.checks.gradient.locate import Lead, locate
from opatlas.checks.gradient.problem import EPS32, EPS64, Problem, join, largest, typical
from opatlas.checks.gradient.report import Verdict
from opatlas.checks.gradient.stencil import Reading, read

INVESTIGATIONS = 8
NEGLIGIBLE = 1e-8  # an error this small in a derivative may be cancellation among terms near 1


class Findings:
    """What the rungs so far have shown about each output, in units of slope."""

    def __init__(self, size: int) -> None:
        self.blind = np.full(size, np.inf)  # the largest error that could have gone unseen
        self.slope = np.zeros(size)  # 0 where it could not be told from 0
        self.resolved = np.zeros(size, bool)
        self.doubted = np.zeros(size, bool)  # in a disagreement that nothing has explained
        self.steepest = 0.0
        self.acquitted: list[tuple[int, int]] = []


def goal(problem: Problem) -> float:
    """How small an error must be visible, relative to a slope, before a pass means anything."""
    eps = max(problem.vjp_eps, problem.f_eps)
    return 1e-3 if eps < 1e-10 else 1e-2 if eps < 1e-4 else 0.25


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
    in_a_tail = findings.blind <= max(NEGLIGIBLE, min(1e3 * problem.vjp_eps, 0.03)) * min(usual, 1)
    return np.flatnonzero(~findings.resolved & ((findings.doubted & ~in_a_tail) | ~sharp))


def resolution(problem: Problem, findings: Findings) -> float:
    """The largest error that might go unseen here, or be seen and then forgiven by `confirm`."""
    still = problem.y[findings.slope < EPS32 * np.abs(problem.y)]
    steepest = findings.steepest or largest(findings.slope)
    forgiven = max(4 * problem.slack * steepest, 24 * EPS32 * min(largest(still), 1))
    return max(float(findings.blind.max()), forgiven)


def _rungs(problem: Problem, scale: np.ndarray, findings: Findings) -> Iterator[None]:
    """Start at the best step for a smooth function, go down while that can help, then go up."""
    pending = np.isfinite(problem.y)
    best = np.full(problem.y.size, np.inf)  # the least error per unit of step so far
    first = min(problem.f_eps**0.2, 1 / 8)
    ratio = 16 if problem.f_eps < 1e-10 else 4
    longest = 0.5 if problem.f_eps < 1e-4 else 2  # half precision needs all the room it can get
    finer = [first / ratio**k for k in range(12)]
    coarser = [first * ratio**k for k in (1, 2) if first * ratio**k <= longest]
    for length in finer + coarser:
        could_improve = pending & (np.abs(problem.y) * (2 * problem.f_eps / length) < best)
        if not could_improve.any() or length < problem.x_eps:
            continue
        step = np.maximum(length * scale, 4 * problem.x_eps * np.abs(problem.x))
        step *= problem.probe(step.size)
        step = np.nan_to_num(
            problem.representable(problem.x + step) - problem.x, posinf=0, neginf=0
        )
        reading, problem.f_eps = read(problem, step)
        reading = _with_vjp_rounding(problem, reading, length)
        improved = pending & (reading.error / length < best / 2)
        shortest = np.min(np.abs(step), initial=np.inf, where=np.isfinite(problem.x))
        for group in _groups(problem, reading.error, improved):
            unseen, agrees = _compare(problem, reading, group, findings)
            change, error = np.abs(reading.change[group]), reading.error[group]
            pending[group] = unseen > goal(problem) ** 2 * change
            best[group] = (error if agrees else unseen) / length
            if shortest > 0:
                findings.resolved[group] |= unseen <= goal(problem) * change
                if length <= first or not agrees:  # a long step may stride over the trouble
                    findings.doubted[group] = not agrees
                sharper = unseen / shortest < findings.blind[group]
                findings.blind[group[sharper]] = unseen[sharper] / shortest
                slope = np.where(change > 4 * error, 2 * change / largest(step), 0)
                findings.slope[group] = np.maximum(findings.slope[group], slope)
        yield


def _with_vjp_rounding(problem: Problem, reading: Reading, length: float) -> Reading:
    """The backward rounds too, and often works from the output, as 1 - tanh(x)**2 does."""
    step, change, error = reading
    usual = float(np.sqrt(np.mean(np.square(change / (largest(change) or 1))))) * largest(change)
    from_output = np.fmin(np.abs(problem.y) * length, usual)
    error += problem.vjp_eps * (np.abs(change) + from_output) / 2 + problem.drift * np.abs(change)
    error[error == 0] = problem.vjp_eps * (typical(change) or length) / 2
    return Reading(step, change, np.maximum(error, max(problem.underflow * length, 1e-307)))


def _groups(problem: Problem, error: np.ndarray, chosen: np.ndarray) -> list[np.ndarray]:
    """Outputs that can share a cotangent: few enough for their noise, near enough for its dtype."""
    outputs = np.flatnonzero(chosen)
    if not outputs.size:
        return []
    roughness = max(problem.vjp_eps, 8 * problem.f_eps**0.8)
    count = min(math.ceil(outputs.size * (64 * roughness / goal(problem)) ** 2), 256)
    octaves = np.log2(error[outputs])
    bands = (octaves - octaves.min()) // (-math.log2(problem.vjp_eps) // 2)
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
        gradient, problem.vjp_eps = problem.vjp_and_eps(v)
        require_finite_gradient(problem, gradient)
        residual = v @ change - gradient @ step
        noise = _norm(v[group] * error[group]) + problem.vjp_eps / 2 * _norm(gradient * step)
        tolerance = 2 * (noise + problem.underflow * _norm(step))
        if not (agrees := abs(residual) <= tolerance):
            break
    if not agrees and len(findings.acquitted) < INVESTIGATIONS:
        i, j = locate(problem, Lead(reading, v, residual))
        if (i, j) not in findings.acquitted:  # trying it until it fails would be a false alarm
            alike = [j] if change[j] else (change != 0) & (problem.y[j] == 0)  # as in a dead relu
            confirm(problem, i, j, noise=typical(error[alike]) or np.inf)
        findings.acquitted.append((i, j))
    if not agrees and problem.wide:  # if float64 ends the disagreement, it was only rounding
        with suppress(Verdict):
            agrees = abs(v @ change - problem.vjp(v, wide=True) @ step) <= tolerance
    weights = np.abs(v[group])
    if agrees and change.size < step.size:
        findings.steepest = max(findings.steepest, largest(gradient) / weights.max())
    return (1.5 * tolerance + abs(residual)) / weights, agrees


def _norm(values: np.ndarray) -> float:
    scale = largest(values) or 1  # squares of tiny numbers underflow
    return scale * float(np.linalg.norm(values / scale))
