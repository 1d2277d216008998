"""Stage 7, hand over: call the backward as a model would, with cotangents in every form.

A layout must not change the gradient, and a large cotangent must only scale it.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from opatlas.calls.layouts import LAYOUTS, OF_A_MODEL, lay_out
from opatlas.checks.gradient.problem import Problem, join, largest
from opatlas.checks.gradient.report import NoPass

LARGE = (2**20, 2**12, 2**6)  # the first that does not overflow is tried; (2,) breaks "clips_large"
REORDER_ULPS = 8  # what another order of addition may cost, before noise is measured; speed
REORDER_MARGIN = 8  # beyond that, a gap must be this many times the noise; 0 breaks "any_order"
RESCALES = (0.87, 1.13, 1.31)  # of a cotangent, so that it rounds afresh; no case


def layouts_for(problem: Problem) -> list[str]:
    """A masked output must get 0, so then no cotangent can be the same throughout."""
    if not problem.passes.has_strides:
        return []
    return _fitting(max(map(len, problem.outputs.shapes)), problem.masked is None)


@cache
def _fitting(rank: int, may_repeat: bool) -> list[str]:
    names = [name for name in OF_A_MODEL if LAYOUTS[name].least_rank <= rank]
    return [name for name in names if may_repeat or not LAYOUTS[name].repeats]


def hand_over(problem: Problem) -> None:
    """Compare each form with the plain one, in which the stages before have found no fault."""
    v = problem.probe(problem.outputs.size)
    usual, refused = problem.vjp(v), []
    for name in layouts_for(problem):
        layout, hand = LAYOUTS[name], partial(lay_out, name=name)
        w = join(list(map(hand, problem.outputs.split(v)))) if layout.repeats else v
        try:
            _require_same(problem, layout.words, w, usual, partial(problem.vjp, hand=hand))
        except NoPass as verdict:
            if verdict.__cause__ is None:  # the backward did not raise
                raise
            if not problem.passes.may_refuse:
                said = verdict.report.message.rstrip(". \n")
                raise NoPass("fail", f"{said}. The cotangent was {layout.words}.") from None
            refused.append(layout.words)
    if refused:
        problem.passes.inputs.note(f"vjp raised for a cotangent that is {', or '.join(refused)}.")
    _require_scaling(problem, v, usual)


def _require_scaling(problem: Problem, v: np.ndarray, usual: np.ndarray) -> None:
    """An overflow is no fault: a training loop expects it, and lowers its scale."""
    for scale in LARGE:
        fitted = problem.outputs.split(v * scale) + problem.inputs.split(usual * scale)
        if np.isfinite(join(fitted)).all() and np.isfinite(problem.vjp(v * scale)).all():
            break
    else:
        return
    form = f"{scale:,} times as large, and the gradient is scaled back"
    _require_same(problem, form, v, usual, lambda w: problem.vjp(w * scale) / scale)


def _require_same(
    problem: Problem,
    form: str,
    v: np.ndarray,
    usual: np.ndarray,
    other_way: Callable[[np.ndarray], np.ndarray],
) -> None:
    """Another layout may be added up in another order, so a gap is weighed against the noise."""
    expected, got = problem.vjp(v), other_way(v)
    gaps = np.nan_to_num(np.abs(got - expected), nan=np.inf)
    gaps[~np.isfinite(expected)] = 0  # equal cotangents may add up to an overflow
    noise = None
    for part in problem.inputs.slices:
        size = max(largest(expected[part]), largest(usual[part]))
        rounding = REORDER_ULPS * (problem.vjp_eps * size + problem.underflow)
        if (gap := gaps[part].max(initial=0)) <= rounding:
            continue
        if noise is None:
            noise = np.max([np.abs(problem.vjp(v * c) / c - expected) for c in RESCALES], 0)
        if gap > rounding + REORDER_MARGIN * largest(noise[part]):
            message = f"The backward gives another gradient when the same cotangent is {form}."
            raise NoPass("fail", message, **problem.place(part.start + int(gaps[part].argmax())))
