"""Stage 5, confirm: measure one derivative alone, and fail only if no innocent cause fits."""

from contextlib import suppress
from copy import copy
from typing import NamedTuple

import numpy as np

from opatlas.checks.gradient.diagnose import require_repeatable
from opatlas.checks.gradient.problem import EPS32, EPS64, Problem, largest, one_hot, typical
from opatlas.checks.gradient.report import Verdict
from opatlas.checks.gradient.stencil import grain

MARGIN = 4  # a disagreement must be this many times the error of the measurement


class Slope(NamedTuple):
    value: float
    error: float
    step: float


def confirm(problem: Problem, i: int, j: int, noise: float = np.inf) -> None:
    """Raise a failure if the derivative of output j by input i is wrong beyond doubt.

    `noise` bounds the rounding in that output, as far as it is known.
    """
    slopes = _descend(problem, i, j)
    if not slopes:
        return
    witnesses = _witnesses(problem, slopes, j, noise)
    best = next((w for w in witnesses if w.error < 1e-3 * abs(w.value)), witnesses[-1])
    if 0 < abs(best.value) < best.error > MARGIN * slopes[0].error:
        return  # the shorter the step, the wilder: f varies faster than its input can
    for g in (1.0, -1.0, 2.0):  # a backward may be right for a cotangent of 1 alone
        v = one_hot(problem.y.size, j, g)
        row, problem.vjp_eps = problem.vjp_and_eps(v)
        row /= g
        got, gap = float(row[i]), abs(row[i] - best.value)
        slack = _slack(problem, row, i)
        if all(abs(got - w.value) > MARGIN * w.error + slack for w in witnesses):
            break
    else:
        return
    if _is_staircase(slopes, best, got) or _is_tie(problem, i, j, best, gap):
        return
    eps = problem.vjp_eps
    if problem.wide:
        got_wide = np.nan
        with suppress(Verdict):
            got_wide = problem.vjp(v, wide=True)[i] / g
        if not abs(got_wide - best.value) > gap / 2:
            # The fault is in the narrow backward alone, if it is one. Rounding may have sent the
            # narrow f down another branch, so that f must bear out the slope too.
            narrow = copy(problem)
            narrow.wide, narrow.y = False, narrow.run(problem.x)
            seen = _descend(narrow, i, j)
            is_gross = gap > 16 * eps * max(abs(best.value), 1)
            if not is_gross or all(
                abs(s.value - best.value) + s.error > gap / MARGIN for s in seen
            ):
                return
        else:
            eps = max(EPS64, grain(problem.vjp(problem.probe(v.size, fraction_bits=0), wide=True)))
    if _is_rounding(problem, i, j, v, best, got, eps):
        return
    require_repeatable(problem)
    expected = float(best.value) if abs(best.value) > best.error else 0.0
    note = "" if g == 1 else f" It shows with a cotangent of {g:g}, but not of 1."
    raise Verdict(
        "fail", f"A derivative is wrong.{note}", expected=expected, got=got, **problem.place(i, j)
    )


def _slack(problem: Problem, row: np.ndarray, i: int) -> float:
    """An entry may be what is left of terms as large as its neighbours, with their rounding."""
    own = next(part for part in problem.inputs.slices if i < part.stop)
    entry, usual = abs(row[i]), typical(row[own])
    shared = min(
        problem.slack * usual, 1e-4 * entry + 64 * max(problem.vjp_eps, grain(row)) * usual
    )
    return problem.slack * entry + shared + 4 * problem.underflow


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
    x, y, precise = abs(problem.x[i]), problem.y[j], problem.f_eps < 1e-10
    # With a simple ratio, two counts of rounding units could agree exactly by chance.
    step, ratio = 0.19 * max(x, 1), np.pi * (3.6 if precise else 0.73)
    slopes: list[Slope] = []
    last = None
    for _ in range(60):
        if not step > problem.x_eps * x:
            break
        ahead, behind, h = _pair(problem, problem.x, i, j, step)
        step /= ratio
        value, bend = (ahead - behind) / (2 * h), (ahead - 2 * y + behind) / (2 * h)
        if not np.isfinite(bend):
            step, last = min(step, 0.19 * x or step), None
            continue
        rounding = problem.f_eps * (max(abs(ahead), abs(behind)) + abs(value) * h)
        if last:
            # The bend shrinks with the step if f is smooth, and stays put at a kink.
            before, last_bend, last_h, last_rounding = last
            spread = abs(before - value) + abs(bend - last_bend * h / last_h)
            slopes.append(Slope(before, spread + last_rounding / last_h, last_h))
            if spread * h <= 4 * rounding and (h < 1e-4 or not precise):
                break
        last = value, bend, h, rounding
    return slopes


def _witnesses(problem: Problem, slopes: list[Slope], j: int, noise: float) -> list[Slope]:
    """The bottom of each V in the error. A ripple or a staircase has more than one."""
    y = abs(problem.y[j])
    # An output that stands still may have moved by less than the last bit of a hidden term.
    unseen = (min(EPS32 * min(y, 1), noise) + problem.f_eps * max(y, 1)) / slopes[0].step
    if problem.f_eps > 1e-4:  # in half precision, that can be any amount
        unseen += noise / slopes[0].step
    errors = [slope.error for slope in slopes]
    found = []
    for k, (value, error, step) in enumerate(slopes):
        if k + 1 == len(slopes):
            found.append(Slope(value, error if value else max(error, unseen), step))
        elif error <= min(errors[max(k - 1, 0) : k + 2]) and 3 * error < max(errors[k:]):
            shown_by_next = errors[k + 1] * (slopes[k + 1].step / step) ** 2
            if 4 * error < abs(value) or (value == 0 and not any(s.value for s in slopes[k:])):
                found.append(Slope(value, max(error + shown_by_next, unseen * (not value)), step))

    def adds_nothing(w: Slope) -> bool:
        return any(u.error < w.error and abs(u.value - w.value) <= MARGIN * w.error for u in found)

    return [w for w in found if not adds_nothing(w)]


def _is_staircase(slopes: list[Slope], best: Slope, got: float) -> bool:
    """Steps too short to cross a stair agree on a false slope. The longer ones would back `got`."""
    for k in range(sum(slope.step >= best.step for slope in slopes) - 1, 0, -1):
        coarse, fine = slopes[k - 1], slopes[k]
        if fine.error < coarse.error * (fine.step / coarse.step) ** 3:  # faster than smoothness
            return any(abs(slope.value - got) < 0.4 * abs(best.value - got) for slope in slopes[:k])
    return False


def _is_tie(problem: Problem, i: int, j: int, best: Slope, gap: float) -> bool:
    """The median of three equal numbers ignores each of them alone, yet it has no gradient."""
    peers = problem.x == problem.x[i]
    peers[i] = False
    if not peers.any():
        return False
    apart = np.zeros(peers.size)
    apart[peers] = np.linspace(-0.7, 0.4, peers.sum()) * best.step
    nearby = [_central(problem, problem.x + t * apart, i, j, best.step) for t in (1, -1)]
    return bool(abs(sum(nearby) / 2 - best.value) > gap / 100 + MARGIN * best.error)


def _is_rounding(
    problem: Problem, i: int, j: int, v: np.ndarray, best: Slope, got: float, eps: float
) -> bool:
    """Whether cancellation inside the backward could account for the gap."""
    gap, size = abs(got - best.value), max(abs(got), abs(best.value))
    if gap < max(1e-3, 64 * problem.vjp_eps) * max(size, 1):
        # The answer is good enough if it is the right one for an input a few bits away.
        for _ in range(12 if gap < 64 * problem.slack * max(size, 1) else 2):
            nearby = problem.x * (1 + problem.slack / 2 * problem.probe(problem.x.size))
            row, problem.vjp_eps = problem.vjp_and_eps(v, nearby)
            if gap < 2 * abs(row[i] / v[j] - got):
                return True
    lost = max(4 * eps, min(1e3 * eps, 1e-5))
    if gap >= lost:
        return False
    # 1 - 1 / (1 + exp(x)) is 0 far out in its tail. A real fault is still there at an ordinary
    # input, or outgrows rounding on the way to one.
    step = min(best.step, problem.f_eps ** (1 / 3))
    for shrink, least in (1 / max(largest(problem.x), 1), 0), (0.5, lost), (0.75, lost):
        at = problem.representable(problem.x * shrink)
        slope = _central(problem, at, i, j, step)
        row, problem.vjp_eps = problem.vjp_and_eps(v, at)
        claim = row[i] / v[j]
        relative = gap / size / 4 * max(abs(slope), abs(claim))
        if abs(slope - claim) > max(relative, least):
            return False
    return True
