"""Many arrays at once. `fit` spends calls on each pair of an output and an input array, and each
call handles every array, so its time would grow with the square of their number.
"""

import numpy as np

from opatlas.checks.gradient.ladder import lengths
from opatlas.checks.gradient.problem import Packing, Problem, join, norm

MANY_ARRAYS = 4  # no more than these are as quickly tried one by one; speed
SHARED_LENGTHS = 4  # of step, after which what is left is tried one by one; speed
SHARED_TRIALS = 4  # each has a step and a cotangent of its own; effort
SHARED_MISFIT = 0.017  # what `fit` allows one pair after so many trials; derived


def settle(problem: Problem, is_open: np.ndarray, may_fit: bool) -> None:
    """Clear `is_open[output, input]` for the pairs that earn their pass together."""
    if max(is_open.shape) <= MANY_ARRAYS:
        return
    outputs, inputs = map(np.arange, is_open.shape)
    # Any two outputs differ in some bit, so this finds each input that only one of them uses.
    for bit in range(int(outputs[-1]).bit_length()):
        for value in (0, 1):
            _settle_ignored(problem, is_open, (outputs >> bit) % 2 == value)
    if may_fit:
        users = is_open.sum(0)
        _settle_fitting(problem, is_open, is_open @ (users == 1), users == 1)
        if np.count_nonzero(users > 1) < outputs.size:  # such as a weight that all outputs share
            for i in inputs[users > 1]:
                _settle_fitting(problem, is_open, is_open[:, i], inputs == i)
    for j in outputs:
        _settle_ignored(problem, is_open, outputs == j)
        if may_fit:
            _settle_fitting(problem, is_open, outputs == j, is_open[j])


def _settle_ignored(problem: Problem, is_open: np.ndarray, rows: np.ndarray) -> None:
    """The input arrays that these outputs ignore, as the backward says they do."""
    if np.count_nonzero(is_open[rows]) <= 1:
        return
    claims = np.zeros(problem.x.size)
    for _ in range(SHARED_TRIALS):
        claims += problem.vjp(_cotangent(problem, rows)) != 0
    ignored = _totals(problem.inputs, claims) == 0
    if not is_open[np.ix_(rows, ignored)].any():
        return
    moves = _spread(problem.inputs, ignored)
    step = lengths(problem.f_eps)[0] * np.maximum(np.abs(problem.x), 1) * problem.probe(moves.size)
    for moved in (problem.x + step, np.nan):
        changes = problem.f(np.where(moves, moved, problem.x)) != problem.y
        rows = rows & (_totals(problem.outputs, changes) == 0)
    is_open[np.ix_(rows, ignored)] = False


def _settle_fitting(
    problem: Problem, is_open: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> None:
    """Pairs that have an input array each, or else an output array each.

    Their errors add up with random signs, so a pair is right if its own share of the change dwarfs
    the misfit of them all. The fainter ones are then tried again without it.
    """
    rows, columns = rows.copy(), columns.copy()
    is_by_output = np.count_nonzero(columns) == 1
    left = rows if is_by_output else columns
    for length in lengths(problem.f_eps)[:SHARED_LENGTHS]:
        if np.count_nonzero(left) <= MANY_ARRAYS:
            return
        trials = [_shares(problem, rows, columns, length) for _ in range(SHARED_TRIALS)]
        measured, claimed = map(np.array, zip(*trials))
        misfit = norm(measured.sum(1) - claimed.sum(1))
        shares = np.hypot.reduce(measured if is_by_output else claimed)
        fits = left & (misfit < SHARED_MISFIT * shares)
        is_open[np.ix_(fits, columns) if is_by_output else np.ix_(rows, fits)] = False
        left &= ~fits & (shares > 0)


def _shares(
    problem: Problem, rows: np.ndarray, columns: np.ndarray, length: float
) -> tuple[np.ndarray, np.ndarray]:
    """One random change: as measured, by output array, and as the backward has it, by input."""
    x, v = problem.x, _cotangent(problem, rows)
    step = length * np.where(x, np.abs(x), 1) * problem.probe(x.size)
    step = problem.step_of(np.where(_spread(problem.inputs, columns), step, 0))
    ahead, behind = problem.representable(x + step), problem.representable(x - step)
    measured = np.where(v, v * (problem.f(ahead) - problem.f(behind)), 0)
    claimed = np.where(step, problem.vjp(v) * (ahead - behind), 0)
    return _totals(problem.outputs, measured), _totals(problem.inputs, claimed)


def _cotangent(problem: Problem, rows: np.ndarray) -> np.ndarray:
    v = np.where(_spread(problem.outputs, rows), problem.probe(problem.y.size), 0)
    return join(problem.outputs.split(v))


def _spread(packing: Packing, values: np.ndarray) -> np.ndarray:
    """Each array's value, for each of its elements."""
    return np.repeat(values, np.diff(packing.bounds))


def _totals(packing: Packing, values: np.ndarray) -> np.ndarray:
    count = len(packing.arrays)
    return np.bincount(_spread(packing, np.arange(count)), values, count)
