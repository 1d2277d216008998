"""Stage 7, hand over: call the backward as a model would, with cotangents in every form.

A layout must not change the gradient, and a large cotangent must only scale it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from opatlas.checks.gradient.pairs import Hand
from opatlas.checks.gradient.problem import Problem, join, largest
from opatlas.checks.gradient.report import Verdict
from opatlas.checks.variants import lay_out

LARGE = (2**20, 2**12, 2**6)  # the first that does not overflow is tried; (2,) breaks "clips_large"
REORDER_ULPS = 8  # what another order of addition may cost unmeasured; no case
REORDER_MARGIN = 8  # beyond that, a gap must be this many times the noise; 0 breaks "any_order"
RESCALES = (0.87, 1.13, 1.31)  # of a cotangent, to round afresh; (1,) breaks "any_order"

Vouch = Callable[[np.ndarray, np.ndarray], bool]  # whether a gradient is surely right for v


def _sliced(g: np.ndarray) -> np.ndarray:
    return np.concatenate([g, np.zeros_like(g)], -1)[..., : g.shape[-1]] if g.ndim else g.copy()


def _expanded(g: np.ndarray, axes: int | None = None) -> np.ndarray:
    """The first entry, over and over. Its buffer is of full size, for a kernel that reads on."""
    buffer, first = np.zeros(g.shape, g.dtype), (slice(1),) * (axes or g.ndim)
    if not g.ndim or not g.size:
        return g.copy()
    buffer[first] = g[first]
    return np.ndarray(g.shape, g.dtype, buffer, 0, (0,) * len(first) + buffer.strides[len(first) :])


# What the cotangent is said to be, the least rank at which that differs, and how to make it so.
_FORMS: list[tuple[str, int, Hand]] = [
    ("transposed", 2, partial(lay_out, layout="transposed")),
    ("strided", 1, partial(lay_out, layout="strided")),
    ("a slice of wider rows", 2, _sliced),
    ("at an offset in its buffer", 1, partial(lay_out, layout="offset")),
    ("expanded with stride 0", 1, _expanded),
    ("expanded with stride 0 on its first axis", 2, partial(_expanded, axes=1)),
]


def hand_over(
    problem: Problem, v: np.ndarray, gradient: np.ndarray, vouch: Vouch | None = None
) -> None:
    """`gradient` is the backward's answer for `v` when that is contiguous."""
    pair, rank = problem.pair, max(map(len, problem.outputs.shapes))
    refused = []
    for form, least_rank, hand in _FORMS if pair.has_strides else ():
        if rank < least_rank:
            continue
        w = join(list(map(hand, problem.outputs.split(v)))) if "stride 0" in form else v
        try:
            got = problem.vjp(w, hand=hand, refresh=not vouch)
        except Verdict as verdict:
            if verdict.__cause__ is None or not pair.may_refuse:
                said = verdict.report
                message = f"{said.message} That was with a cotangent that is {form}."
                raise Verdict(said.status, message, argument=said.argument) from None
            refused.append(form)
            continue
        if not (vouch and vouch(w, got)):
            _require_same(problem, form, w, gradient, partial(problem.vjp, hand=hand))
    if refused:
        pair.call.note(f"vjp raised for a cotangent that is {', or '.join(refused)}.")
    for scale in LARGE:
        if _try_large(problem, v, gradient, scale, vouch):
            break


def _try_large(
    problem: Problem, v: np.ndarray, gradient: np.ndarray, scale: int, vouch: Vouch | None
) -> bool:
    """Whether the scale could be tried. An overflow is no fault, and training loops expect it."""
    if not np.isfinite(join(problem.outputs.split(v * scale))).all():
        return False
    got = problem.vjp(v * scale, refresh=not vouch) / scale
    if vouch and vouch(v, got):
        return True
    if not (np.isfinite(got).all() and np.isfinite(join(problem.inputs.split(gradient * scale))).all()):
        return False
    form = f"{scale:,} times as large, and the gradient is scaled back"
    _require_same(problem, form, v, gradient, lambda w: problem.vjp(w * scale) / scale, False)
    return True


def _require_same(
    problem: Problem,
    form: str,
    v: np.ndarray,
    usual: np.ndarray,
    other_way: Callable[[np.ndarray], np.ndarray],
    is_linear: bool = True,
) -> None:
    expected, got = problem.vjp(v), other_way(v)
    gaps = np.nan_to_num(np.abs(got - expected), nan=np.inf)
    noise = None
    for part in problem.inputs.slices:
        size = max(largest(expected[part]), largest(usual[part]))
        rounding = REORDER_ULPS * (problem.vjp_eps * size + problem.underflow)
        if (gap := gaps[part].max(initial=0)) <= rounding:
            continue
        if noise is None:
            ways = [(problem.vjp, expected), (other_way, got)][: 1 + is_linear]
            noise = np.max([abs(way(v * c) / c - g) for way, g in ways for c in RESCALES], 0)
        if gap > rounding + REORDER_MARGIN * largest(noise[part]):
            message = f"The backward gives another gradient when the same cotangent is {form}."
            raise Verdict("fail", message, **problem.place(part.start + int(gaps[part].argmax())))
