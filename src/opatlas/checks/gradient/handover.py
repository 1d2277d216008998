"""Stage 7, hand over: call the backward as a model would, with cotangents in every form.

A layout must not change the gradient, and a large cotangent must only scale it.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from opatlas.checks.gradient.pairs import Hand
from opatlas.checks.gradient.problem import Problem, join, largest
from opatlas.checks.gradient.report import Verdict
from opatlas.checks.variants import lay_out

LARGE = (2**20, 2**12, 2**6)  # the first that does not overflow is tried; (2,) breaks "clips_large"
OFFSET = 16  # elements before a view in its buffer, which keeps it aligned; 0 breaks "offset"
REORDER_ULPS = 8  # what another order of addition may cost, before noise is measured; speed
REORDER_MARGIN = 8  # beyond that, a gap must be this many times the noise; 0 breaks "any_order"
RESCALES = (0.87, 1.13, 1.31)  # of a cotangent, so that it rounds afresh; no case


def _in_buffer(g: np.ndarray, step: int) -> np.ndarray:
    view = np.zeros(OFFSET + step * g.size, g.dtype)[OFFSET::step].reshape(g.shape)
    view[...] = g
    return view


def _sliced(g: np.ndarray) -> np.ndarray:
    return np.concatenate([g, np.zeros_like(g)], -1)[..., : g.shape[-1]] if g.ndim else g.copy()


def _moved(g: np.ndarray, axis: int, to: int) -> np.ndarray:
    return np.moveaxis(np.moveaxis(g, axis, to).copy(), to, axis) if g.ndim > 2 else g.copy()


def _expanded(g: np.ndarray, axes: int | None = None) -> np.ndarray:
    """The first entry, over and over. Its buffer is of full size, for a kernel that reads on."""
    if not g.ndim or not g.size:
        return g.copy()
    buffer, first = np.zeros(g.shape, g.dtype), (slice(1),) * (axes or g.ndim)
    buffer[first] = g[first]
    return np.ndarray(g.shape, g.dtype, buffer, 0, (0,) * len(first) + buffer.strides[len(first) :])


class Form(NamedTuple):
    name: str
    least_rank: int  # below this it is the same as some other form
    hand: Hand
    repeats: bool = False  # whether it can hold only values that repeat


PLAIN = Form("contiguous", 0, np.ndarray.copy)
AT_OFFSET = Form("at an offset in its buffer", 0, partial(_in_buffer, step=1))
STRIDED = Form("strided", 1, partial(_in_buffer, step=2))
FORMS = [
    AT_OFFSET,
    Form("transposed", 2, partial(lay_out, layout="transposed")),
    Form("transposed as attention's heads are", 3, partial(_moved, axis=-3, to=-2)),
    Form("transposed to channels last", 3, partial(_moved, axis=1, to=-1)),
    STRIDED,
    Form("a slice of wider rows", 2, _sliced),
    Form("expanded with stride 0", 1, _expanded, repeats=True),
    Form("expanded with stride 0 on its first axis", 2, partial(_expanded, axes=1), repeats=True),
]


def forms_for(problem: Problem) -> list[Form]:
    """A masked output must get 0, so then no cotangent can be the same throughout."""
    rank, may_repeat = max(map(len, problem.outputs.shapes)), problem.masked is None
    forms = FORMS if problem.pair.has_strides else []
    return [form for form in forms if form.least_rank <= rank and form.repeats <= may_repeat]


def hand_over(problem: Problem) -> None:
    """Compare each form with the plain one, in which the stages before have found no fault."""
    v = problem.probe(problem.outputs.size)
    usual, refused = problem.vjp(v), []
    for form in forms_for(problem):
        in_form = partial(problem.vjp, hand=form.hand)
        w = join(list(map(form.hand, problem.outputs.split(v)))) if form.repeats else v
        try:
            _require_same(problem, form.name, w, usual, in_form)
        except Verdict as verdict:
            if verdict.__cause__ is None:  # the backward did not raise
                raise
            if not problem.pair.may_refuse:
                said = verdict.report.message.rstrip(". \n")
                raise Verdict("fail", f"{said}. The cotangent was {form.name}.") from None
            refused.append(form.name)
    if refused:
        problem.pair.call.note(f"vjp raised for a cotangent that is {', or '.join(refused)}.")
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
            raise Verdict("fail", message, **problem.place(part.start + int(gaps[part].argmax())))
