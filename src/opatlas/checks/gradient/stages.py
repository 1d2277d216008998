"""The order in which the stages run, on one input."""

from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from opatlas.checks.gradient import diagnose, ladder
from opatlas.checks.gradient.automatic import Automatic
from opatlas.checks.gradient.confirm import FORGIVEN_SLACKS, confirm
from opatlas.checks.gradient.fit import unearned
from opatlas.checks.gradient.handover import hand_over
from opatlas.checks.gradient.locate import locate
from opatlas.checks.gradient.noise import calibrate
from opatlas.checks.gradient.passes import Passes
from opatlas.checks.gradient.problem import EPS64, Problem
from opatlas.checks.gradient.report import GradReport, NoPass
from opatlas.checks.gradient.screen import Agreement, screen
from opatlas.checks.gradient.stencil import is_half
from opatlas.checks.gradient.twin import DEEP_SHARE, twin_of
from opatlas.values.messages import plural, some_of

COMPARE = "With a reference, check_same can compare the gradients directly."


@lru_cache(maxsize=16)
def _hashed(seed: int) -> Any:
    """Hashing the seed afresh would be a tenth of the time of a small check."""

    class Hashed(np.random.SeedSequence):
        generate_state: Any = staticmethod(cache(np.random.SeedSequence(seed).generate_state))

    return Hashed(seed)


def check_orders(passes: Passes, order: int, seed: int) -> GradReport:
    bits = np.random.SFC64(_hashed(seed))
    resolution, coverage = 0.0, _coverage(passes)
    for k in range(1, order + 1):
        problem = Problem(passes, passes.xs, bits)
        try:
            resolution = max(resolution, _run_stages(problem))
        except NoPass as verdict:
            return _at_order(verdict.report, k, len(passes.inputs.args))
        if k < order and isinstance(passes, Automatic):
            gs = problem.outputs.split(problem.without_masked(problem.probe(problem.outputs.size)))
            passes = passes.next_order(gs)
    if resolution:
        resolution = float(f"{1.5 * max(resolution, ladder.NEGLIGIBLE):.0e}")  # rounded up
    seen = f"An error of about {resolution:.0e} in any one derivative would have been seen."
    message = seen if resolution else "The input or the output is empty, and the shapes are right."
    return GradReport("pass", message + coverage, order, resolution=resolution)


def _coverage(passes: Passes) -> str:
    """What was checked, unless that is plain from the call."""
    parameters = [str(spot) for spot in passes.names if spot.position is None]
    if len(passes.inputs.args) == 1 and not parameters:
        return ""
    positions = [str(k) for k in dict.fromkeys(s.position for s in passes.names) if k is not None]
    lists = {"argument": positions, "parameter": parameters}
    parts = [f"{plural(kind, len(of))} {some_of(of)}" for kind, of in lists.items() if of]
    return f" This covers {' and '.join(parts)}."


def _run_stages(problem: Problem) -> float:
    """The resolution of a pass. Any other verdict is raised."""
    resolution, in_every_form = _measure(problem)
    if not (in_every_form or problem.passes.has_written):
        with problem.aside():
            hand_over(problem)
    if problem.passes.has_written:
        raise NoPass("inconclusive", "The gradient is right only if nothing else needs g.")
    return resolution


def _measure(problem: Problem, is_twin: bool = False) -> Agreement:
    """Compare the backward with differences, for a plain cotangent."""
    narrow = problem.inputs.eps > EPS64
    if narrow:  # so that the screen can run f in a wider dtype
        problem.start()
    try:
        screened = screen(problem)
    except Exception:  # whatever went wrong, the later stages will say it better
        screened = None
    if isinstance(screened, Agreement):
        return screened
    if not narrow:
        problem.start()
    if not problem.x.size or not problem.y.size:
        return Agreement(_check_empty(problem), in_every_form=True)
    diagnose.require_repeatable(problem)
    with problem.aside():
        calibrate(problem, is_twin)
    if is_twin and is_half(problem.vjp_eps):
        raise NoPass("inconclusive", "The twin is no sharper.")
    if screened:
        confirm(problem, *locate(problem, screened))
    resolution = _by_its_twin(problem) if is_half(problem.vjp_eps) else None
    if resolution is not None:
        return Agreement(resolution)
    try:
        return Agreement(_climb(problem))
    except NoPass as verdict:
        # Among many kinks, a backward in float32 cannot bear out steps that are short enough.
        may_be_kinks = verdict.report.status != "fail" and not (is_twin or is_half(problem.vjp_eps))
        if not may_be_kinks or (resolution := _by_its_twin(problem)) is None:
            raise
    return Agreement(resolution)


def _by_its_twin(problem: Problem) -> float | None:
    """The resolution, if the backward is right in a wider dtype and much the same in its own."""
    if not (found := twin_of(problem)):
        return None
    twin, steepest = found
    try:
        resolution = _measure(twin, is_twin=True).resolution
    except NoPass as verdict:
        if verdict.entry:  # the report must be about the backward in the user's own dtype
            confirm(problem, *verdict.entry, is_wrong_wide=True)
        problem.is_suspect = verdict.report.status == "fail"
        return None
    return max(resolution, max(FORGIVEN_SLACKS * problem.slack, DEEP_SHARE) * steepest)


def _climb(problem: Problem) -> float:
    findings = ladder.climb(problem)
    left = ladder.unsettled(problem, findings)
    if left.size or findings.acquitted:
        diagnose.require_repeatable(problem, tries=4)
        diagnose.require_linear_backward(problem)
    diagnose.require_finite_outputs(problem)
    with problem.aside():
        if block := unearned(problem, findings.resolved):
            block.follow_leads()
        if left.size or block:  # a misread layout shows without any differences
            hand_over(problem)
    if left.size:
        why = _why_unsettled(problem, findings, left)
        raise NoPass("inconclusive", f"{why} {COMPARE}", **problem.place(j=int(left[0])))
    if block:
        spot = problem.inputs.index(block.columns.start)[0]
        raise NoPass(
            "inconclusive",
            f"Differences cannot bear out the gradient of {spot.name()}: one of zero, or of the "
            f"wrong sign, might have passed too. {COMPARE}",
            argument=spot.position,
            path=spot.path,
        )
    if problem.is_suspect:
        why = (
            "The backward is wrong in a wider dtype, and rounding hides whether it is in this one."
        )
        raise NoPass("inconclusive", f"{why} {COMPARE}")
    return ladder.resolution(problem, findings)


def _why_unsettled(problem: Problem, findings: ladder.Findings, left: np.ndarray) -> str:
    """A kink touches few outputs. If most are in doubt, the cause lies elsewhere."""
    which = "the output element below"
    if left.size > 1:
        which += f" and {left.size - 1:,} more"
    disagreement = (
        f"There is a disagreement for {which}, but no one derivative is wrong beyond doubt."
    )
    if 2 * findings.doubted[left].sum() > problem.y.size:
        return f"{disagreement} That is most of the outputs, so suspect the backward."
    if is_half(problem.f_eps) and 2 * left.size > problem.y.size:
        return (
            f"Rounding to 16 bits swamps the slope of {which}, so a gradient of zero might have "
            "passed too. Try a wider dtype."
        )
    why = disagreement if findings.doubted[left[0]] else f"No step gave a steady slope for {which}."
    wider = ", fewer elements, or float64" if problem.inputs.eps > EPS64 else ""
    return (
        f"{why} The input may be on a kink, a tie or a jump, or rounding may swamp the slope. "
        f"Try a slightly different input{wider}."
    )


def _check_empty(problem: Problem) -> float:
    gradient = problem.vjp(problem.probe(problem.y.size))
    for i in map(int, np.flatnonzero(gradient)[:1]):
        message = "The output is empty, so the gradient must be zero."
        raise NoPass("fail", message, expected=0.0, got=float(gradient[i]), **problem.place(i))
    return 0.0


def _at_order(report: GradReport, order: int, count: int) -> GradReport:
    message = report.message
    if order > 1:
        if report.got == 0:
            message += " The backward may be detached from the graph."
        if report.output is not None:
            message += f" The outputs here are the gradients of order {order - 1}."
        if report.argument is not None and report.argument >= count:
            message += f" Argument {report.argument} is a cotangent."
    return replace(report, order=order, message=message)
