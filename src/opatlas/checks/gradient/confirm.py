"""Stage 5, confirm: measure one derivative alone, and fail only if no innocent cause fits."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from opatlas.checks.gradient.diagnose import require_repeatable
from opatlas.checks.gradient.problem import EPS32, EPS64, Problem, largest, one_hot, typical
from opatlas.checks.gradient.report import NoPass
from opatlas.checks.gradient.stencil import CENTRAL_STEP_POWER, grain, is_double, is_half

# What counts as a disagreement.
MARGIN = 4  # errors of measurement that it must exceed; 0.04 breaks "ripple"
COTANGENTS = (1.0, -1.0, 2.0)  # a backward may be right for 1 alone; (1,) breaks "cotangent_of_one"
ENTRY_SHARE = 1e-4  # forgiven for cancellation; 10 breaks "wrong at an input of little weight"
CANCELLED_ULPS = 64  # what cancellation in a backward may cost; no case
UNDERFLOW_ULPS = 4  # the same among subnormal numbers; no case
GROSS_ULPS = 16  # less may be rounding, if only the narrow backward is off; no case
FORGIVEN_SLACKS = 4  # what a resolution allows for all this; 0 breaks "fair_estimate"

# Measuring a slope. With a simple ratio, two counts of rounding units could agree by chance.
FIRST_STEP = 0.19  # relative to x, or to 1; 0.002 breaks "forgotten_mask"
DESCENT_DOUBLE = np.pi * 3.6  # the ratio of one step to the next; 1.2 breaks "ripple"
DESCENT = np.pi * 0.73  # the same in a narrow dtype; 100 breaks "forgotten_mask"
MAX_STEPS = 60  # at x = 0, nothing else may end the descent; effort
ROUNDING_REACHED = 4  # a spread within this many roundings ends it; 0 breaks "half 50% off"
FEATURE_STEP = 1e-4  # but in float64 only below this step; 10 breaks "narrow spike"
V_DEPTH = 3  # how far the error must rise again after a low point; 1e4 breaks "huge offset"
CLEAR_SLOPE = 4  # errors by which the slope there must differ from 0; 1e4 breaks "huge offset"
PRECISE = 1e-3  # the first slope with this relative error is the best; 0 breaks "single versine"

# Innocent causes: a staircase, a tie, and rounding in the backward.
STAIR_POWER = 3  # a smooth error falls only as the step's square; 30 breaks "staircase"
STAIR_BACKING = 0.4  # a longer step must leave less of the gap than this; 0 breaks "staircase"
TIE_OFFSETS = (-0.7, 0.4)  # in steps, the range over which a tie is parted; (0, 0) breaks "tie"
TIE_PARTS = 100  # parting it must move the slope by the gap over this; 1 breaks "tie"
NUDGE_BELOW = 1e-3  # for a smaller relative gap, x is nudged; 0 breaks "float32 in the backward"
NUDGE_REACH = 2  # the gap excused, per unit that a nudge moves; 0 breaks "float32 in the backward"
NUDGES = 2  # how many are tried; 0 breaks "single sinc"
NUDGES_LIKELY = 12  # or, if rounding is likely; 0 breaks "float32 in the backward"
LIKELY_SLACKS = 64  # it is likely for a gap below this; effort
LOST_ULPS = 1e3  # of 1: what a tail may lose to cancellation; 1e8 breaks "tail flushed to zero"
LOST_LIMIT = 1e-5  # the most that those ULPs may come to; 1 breaks "half tail cut"
LOST_LEAST_ULPS = 4  # but this many are always allowed; 0 breaks "half softplus"
SHRINKS = (0.5, 0.75)  # of x, on the way in from a tail; () breaks "far tail flushed to zero"
FAULT_FADING = 4  # how much a real fault may fade there; 0.04 breaks "far tail flushed to zero"


class Slope(NamedTuple):
    value: float
    error: float
    step: float


def confirm(
    problem: Problem, i: int, j: int, noise: float = np.inf, is_wrong_wide: bool = False
) -> None:
    """Raise a failure if the derivative of output j by input i is wrong beyond doubt.

    `noise` bounds the rounding in that output, as far as it is known. If the derivative is known to
    be wrong in a wider dtype, the rounding of its neighbours is no excuse.
    """
    slopes = _descend(problem, i, j)
    if not slopes:
        return
    witnesses = _witnesses(problem, slopes, j, noise)
    best = next((w for w in witnesses if w.error < PRECISE * abs(w.value)), witnesses[-1])
    is_swamped = 0 < abs(best.value) < best.error
    if is_swamped and best.error > MARGIN * slopes[0].error:
        return  # the shorter the step, the wilder: f varies faster than its input can
    for g in COTANGENTS:
        v = one_hot(problem.y.size, j, g)
        row = problem.vjp(v)
        row /= g
        got, gap = float(row[i]), abs(row[i] - best.value)
        slack = problem.slack * abs(got) if is_wrong_wide else _slack(problem, row, i)
        if all(abs(got - w.value) > MARGIN * w.error + slack for w in witnesses):
            break
    else:
        return
    if _is_staircase(slopes, best, got) or _is_tie(problem, i, j, best, gap):
        return
    eps = problem.vjp_eps
    if problem.wide:
        got_wide = np.nan
        with suppress(NoPass):
            got_wide = problem.vjp(v, wide=True)[i] / g
        if abs(got_wide - best.value) > gap / 2:  # most of the gap is there in float64 too
            eps = max(EPS64, grain(problem.vjp(problem.probe(v.size, fraction_bits=0), wide=True)))
        elif not _is_narrow_fault(problem, i, j, best, gap):
            return
    if _is_rounding(problem, i, j, v, best, got, eps) or _is_right_wide(problem, i, j):
        return
    require_repeatable(problem)
    expected = float(best.value) if abs(best.value) > best.error else 0.0
    note = "" if g == 1 else f" It shows with a cotangent of {g:g}, but not of 1."
    verdict = NoPass(
        "fail", f"A derivative is wrong.{note}", expected=expected, got=got, **problem.place(i, j)
    )
    verdict.entry = i, j
    raise verdict


def _is_narrow_fault(problem: Problem, i: int, j: int, best: Slope, gap: float) -> bool:
    """Rounding may have sent the narrow f down another branch, so it must bear out the slope."""
    narrow = problem.narrowed()
    misses = [abs(slope.value - best.value) + slope.error for slope in _descend(narrow, i, j)]
    is_gross = gap > GROSS_ULPS * problem.vjp_eps * max(abs(best.value), 1)
    return is_gross and not all(miss > gap / MARGIN for miss in misses)


def _is_right_wide(problem: Problem, i: int, j: int) -> bool:
    """If rounding has cost f most of its digits, a fault must also show in a wider dtype."""
    if problem.wide or problem.unlike is None:
        return False
    twin = Problem(problem.passes, problem.unlike, problem.bits)
    twin.y = twin.run(twin.x)
    problem.forget_last_call()
    try:
        confirm(twin, i, j)
    except NoPass:
        return False
    return True


def _slack(problem: Problem, row: np.ndarray, i: int) -> float:
    """An entry may be what is left of terms as large as its neighbours, with their rounding."""
    own = next(part for part in problem.inputs.slices if i < part.stop)
    entry, usual = abs(row[i]), typical(row[own])
    cancelled = CANCELLED_ULPS * max(problem.vjp_eps, grain(row)) * usual
    shared = min(problem.slack * usual, ENTRY_SHARE * entry + cancelled)
    return problem.slack * entry + shared + UNDERFLOW_ULPS * problem.underflow


def _pair(problem: Problem, at: np.ndarray, i: int, j: int, step: float) -> tuple[float, ...]:
    """Output j a step ahead and a step behind, and the length of the step after rounding."""
    ahead = problem.representable(at + one_hot(at.size, i, step))
    step = ahead[i] - at[i]
    return problem.f(ahead)[j], problem.f(at - one_hot(at.size, i, step))[j], step


def _central(problem: Problem, at: np.ndarray, i: int, j: int, step: float) -> float:
    ahead, behind, step = _pair(problem, at, i, j, step)
    return (ahead - behind) / (2 * step)


def _descend(problem: Problem, i: int, j: int) -> list[Slope]:
    """Central differences at ever shorter steps, each judged by the next, until rounding is all."""
    x, y, precise = abs(problem.x[i]), problem.y[j], is_double(problem.f_eps)
    step, ratio = FIRST_STEP * max(x, 1), DESCENT_DOUBLE if precise else DESCENT
    slopes: list[Slope] = []
    last = None
    for _ in range(MAX_STEPS):
        if not step > problem.x_eps * x:
            break
        ahead, behind, h = _pair(problem, problem.x, i, j, step)
        step /= ratio
        value, bend = (ahead - behind) / (2 * h), (ahead - 2 * y + behind) / (2 * h)
        if not np.isfinite(bend):
            step, last = min(step, FIRST_STEP * x or step), None
            continue
        rounding = problem.f_eps * (max(abs(ahead), abs(behind)) + abs(value) * h)
        if last:
            # The bend shrinks with the step if f is smooth, and stays put at a kink.
            before, last_bend, last_h, last_rounding = last
            spread = abs(before - value) + abs(bend - last_bend * h / last_h)
            slopes.append(Slope(before, spread + last_rounding / last_h, last_h))
            if spread * h <= ROUNDING_REACHED * rounding and (h < FEATURE_STEP or not precise):
                break
        last = value, bend, h, rounding
    return slopes


def _witnesses(problem: Problem, slopes: list[Slope], j: int, noise: float) -> list[Slope]:
    """The bottom of each V in the error. A ripple or a staircase has more than one."""
    y = abs(problem.y[j])
    # An output that stands still may have moved by less than the last bit of a hidden term.
    unseen = (min(EPS32 * min(y, 1), noise) + problem.f_eps * max(y, 1)) / slopes[0].step
    if is_half(problem.f_eps):  # in half precision, that can be any amount
        unseen += noise / slopes[0].step
    errors = [slope.error for slope in slopes]
    found = []
    for k, (value, error, step) in enumerate(slopes):
        if k + 1 == len(slopes):
            found.append(Slope(value, error if value else max(error, unseen), step))
        elif error <= min(errors[max(k - 1, 0) : k + 2]) and V_DEPTH * error < max(errors[k:]):
            shown_by_next = errors[k + 1] * (slopes[k + 1].step / step) ** 2
            if CLEAR_SLOPE * error < abs(value) or not any(s.value for s in slopes[k:]):
                found.append(Slope(value, max(error + shown_by_next, 0 if value else unseen), step))

    def adds_nothing(w: Slope) -> bool:
        return any(u.error < w.error and abs(u.value - w.value) <= MARGIN * w.error for u in found)

    return [w for w in found if not adds_nothing(w)]


def _is_staircase(slopes: list[Slope], best: Slope, got: float) -> bool:
    """Steps too short to cross a stair agree on a false slope. The longer ones would back `got`."""
    for k in range(sum(slope.step >= best.step for slope in slopes) - 1, 0, -1):
        coarse, fine = slopes[k - 1], slopes[k]
        if fine.error < coarse.error * (fine.step / coarse.step) ** STAIR_POWER:
            near = STAIR_BACKING * abs(best.value - got)
            return any(abs(slope.value - got) < near for slope in slopes[:k])
    return False


def _is_tie(problem: Problem, i: int, j: int, best: Slope, gap: float) -> bool:
    """The median of three equal numbers ignores each of them alone, yet it has no gradient."""
    peers = problem.x == problem.x[i]
    peers[i] = False
    if not peers.any():
        return False
    apart = np.zeros(peers.size)
    apart[peers] = np.linspace(*TIE_OFFSETS, peers.sum()) * best.step
    nearby = [_central(problem, problem.x + t * apart, i, j, best.step) for t in (1, -1)]
    return bool(abs(sum(nearby) / 2 - best.value) > gap / TIE_PARTS + MARGIN * best.error)


def _is_rounding(
    problem: Problem, i: int, j: int, v: np.ndarray, best: Slope, got: float, eps: float
) -> bool:
    """Whether cancellation inside the backward could account for the gap."""
    gap, size = abs(got - best.value), max(abs(got), abs(best.value))
    if gap < max(NUDGE_BELOW, CANCELLED_ULPS * problem.vjp_eps) * max(size, 1):
        # The answer is good enough if it is the right one for an input a few bits away:
        # a probe is below 2, so a nudge is below the slack.
        is_likely = gap < LIKELY_SLACKS * problem.slack * max(size, 1)
        for _ in range(NUDGES_LIKELY if is_likely else NUDGES):
            nearby = problem.x * (1 + problem.slack / 2 * problem.probe(problem.x.size))
            row = problem.vjp(v, nearby)
            if gap < NUDGE_REACH * abs(row[i] / v[j] - got):
                return True
    lost = max(LOST_LEAST_ULPS * eps, min(LOST_ULPS * eps, LOST_LIMIT))
    if gap >= lost:
        return False
    # 1 - 1 / (1 + exp(x)) is 0 far out in its tail. A real fault is still there at an ordinary
    # input, or outgrows rounding on the way to one.
    step = min(best.step, problem.f_eps**CENTRAL_STEP_POWER)
    to_ordinary = 1 / max(largest(problem.x), 1)
    for shrink, least in [(to_ordinary, 0.0), *[(shrink, lost) for shrink in SHRINKS]]:
        at = problem.representable(problem.x * shrink)
        slope = _central(problem, at, i, j, step)
        row = problem.vjp(v, at)
        claim = row[i] / v[j]
        relative = gap / size / FAULT_FADING * max(abs(slope), abs(claim))
        if abs(slope - claim) > max(relative, least):
            return False
    return True
