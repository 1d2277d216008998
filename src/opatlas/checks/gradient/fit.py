"""Stage 6, fit: earn a pass, for each input array and each output array in turn.

The other stages look for a fault, and may have been too blunt to find one. This one assumes
nothing about noise. The backward must predict how the output moves so closely that a gradient of
zero, of the wrong sign or 10% off could not have.
"""

from collections.abc import Iterator
from itertools import compress, product

import numpy as np

from opatlas.checks.gradient.confirm import confirm
from opatlas.checks.gradient.ladder import lengths
from opatlas.checks.gradient.locate import Lead, locate
from opatlas.checks.gradient.many import settle
from opatlas.checks.gradient.problem import Problem, join, norm, typical
from opatlas.checks.gradient.stencil import is_double, is_half, read

GROSS = 0.1  # the relative error that no pass may hide; 1000 breaks "lucky rounding"
LUCK = 1e-3  # the chance that k trials make it look as small as GROSS * LUCK ** (1 / k); derived
TRIALS = 4  # steps, and cotangents; effort
TRIALS_HALF = 16  # more of them allow more noise; 1 breaks "half square"
LONG_LENGTHS = (1024, 16)  # a faint, straight slope shows at these; () breaks "faint, but right"
ZERO_ULPS = 64  # of the other terms: what may be left when they cancel; 0 breaks "bias cancels"
FLATTER = 16  # how far a slope must fall with the step to count as none; 1e30 breaks "floor"
FINE_ULPS = 8  # of x: the shortest step that counts; 0 breaks "lucky rounding"
REROUND = 8  # by which a step that dwarfs x is lengthened, to round x afresh; no case
LEADS = 3  # followed up where the backward does not fit; effort


class Block:
    """The derivatives of one output array, the rows, by one input array, the columns.

    `vs` holds the cotangents of that output: the random ones, and two that move it all together.
    """

    def __init__(
        self, problem: Problem, rows: slice, columns: slice, vs: np.ndarray, gradients: np.ndarray
    ) -> None:
        self.problem, self.rows, self.columns, self.vs = problem, rows, columns, vs
        self.gradients = gradients[:, columns]
        self.trials = len(vs) - 2
        self.others = max(norm(gradients[0, : columns.start]), norm(gradients[0, columns.stop :]))
        self.x = np.nan_to_num(problem.x[columns], posinf=0, neginf=0)
        self.usual = typical(self.x) or 1

    def fits(self) -> bool:
        scales = [self.usual, np.where(self.x, np.abs(self.x), self.usual), 1]
        tries = product([*lengths(self.problem.f_eps), *LONG_LENGTHS], scales)
        return any(self._fits_unbiased(length * scale) for length, scale in tries)

    def is_zero(self) -> bool:
        """Whether the backward says that the output does not move, and it really does not."""
        problem = self.problem
        # In float64, terms that cancel can be told from a slope. They leave rounding on both sides.
        ulps = ZERO_ULPS * (is_double(problem.f_eps) and self.others > 0)
        if norm(self.gradients[0]) > ulps * problem.vjp_eps * self.others:
            return False
        return all(self._is_flat(scale, ulps) for scale in {self.usual, max(self.usual, 1)})

    def follow_leads(self) -> None:
        """Raise a failure if one derivative can be shown to be wrong."""
        problem = self.problem
        if is_half(problem.f_eps):  # in 16 bits the largest gap may be where rounding cancels
            return
        length = lengths(problem.f_eps)[0] * self.usual
        for step in [*self._together(length), *(self._step(length) for _ in range(LEADS))]:
            reading = read(problem, step)[0]
            residuals = self.vs @ reading.change[self.rows] - self.gradients @ step[self.columns]
            v, k = np.zeros(problem.y.size), np.abs(residuals).argmax()
            v[self.rows] = self.vs[k]
            if v.any():
                i, j = locate(problem, Lead(reading, v, residuals[k]))
                confirm(problem, i, j, noise=reading.error[j])

    def _step(self, length: np.ndarray | float, signs: np.ndarray | None = None) -> np.ndarray:
        step = np.zeros(self.problem.x.size)
        step[self.columns] = self.problem.probe(self.x.size) if signs is None else signs
        step[self.columns] *= length
        return self.problem.step_of(step)

    def _together(self, length: np.ndarray | float) -> Iterator[np.ndarray]:
        """A term that a norm or a softmax leaves out is faint, unless all inputs move together."""
        yield self._step(length, np.where(self.x < 0, -1.5, 1.5))
        yield self._step(length, np.full(self.x.size, 1.5))

    def _sides(self, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How the output moves, and what the backward says of that for each cotangent."""
        problem = self.problem
        ahead, behind = (problem.representable(problem.x + t * step) for t in (1, -1))
        change = (problem.f(ahead) - problem.f(behind))[self.rows]
        return change, self.gradients @ np.nan_to_num(ahead - behind)[self.columns]

    def _fits_unbiased(self, length: np.ndarray | float) -> bool:
        """Luck would last through all the trials if they were rounded alike."""
        size, eps = float(np.median(length)) / self.usual, self.problem.x_eps
        if size < FINE_ULPS * eps:  # there are few such steps, and they move few inputs
            return False
        rounds_x_off = size * eps > GROSS**2
        return self._fits_at(length) and (not rounds_x_off or self._fits_at(REROUND * length))

    def _fits_at(self, length: np.ndarray | float) -> bool:
        measured, claimed = np.empty(0), np.empty(0)
        for k in range(1, self.trials + 1):
            change, claim = self._sides(self._step(length))
            measured = np.append(measured, self.vs[: self.trials] @ change)
            claimed = np.append(claimed, claim[: self.trials])
            misfit = norm(measured - claimed) / (min(norm(measured), norm(claimed)) or np.nan)
            if not misfit < (2 * GROSS if k > 2 else np.inf):  # more trials would not save it
                return False
            if misfit < GROSS * LUCK ** (1 / k):
                is_sharp = not is_half(self.problem.vjp_eps)
                return is_sharp or self._fits_together(length, norm(change))
        return False

    def _fits_together(self, length: np.ndarray | float, usual_change: float) -> bool:
        for step in self._together(length):
            change, claim = self._sides(step)
            room = GROSS / 2 * max(norm(change), usual_change) * np.linalg.norm(self.vs, axis=1)
            if not (np.abs(self.vs @ change - claim) <= room).all():
                return False
        return True

    def _is_flat(self, scale: float, ulps: float) -> bool:
        """It never moves, or, like a stair, far less at a short step than at a long one."""
        problem, rungs = self.problem, lengths(self.problem.f_eps)
        last_bit = problem.f_eps * norm(problem.y[self.rows])
        if not problem.wide:
            last_bit += problem.underflow
        slope = None
        for length in sorted({*rungs, *LONG_LENGTHS}, reverse=True):
            change = self._sides(self._step(length * scale))[0]
            if not np.isfinite(change).all():
                continue
            is_still = norm(change) <= ulps * last_bit * max(length, 1) ** 2
            if length <= rungs[0] and slope is None and is_still:
                return scale < 1 or not self._may_hide_a_slope()
            if length <= rungs[0] and FLATTER * (norm(change) + last_bit) / length < (slope or 0):
                return True
            slope = slope if is_still else norm(change) / length
        return False

    def _may_hide_a_slope(self) -> bool:
        """In float32, 1 + sin(x) / 1e9 is as still as a constant, but a NaN gets through it."""
        problem = self.problem
        is_negligible = is_double(problem.f_eps) or (self.others and not is_half(problem.f_eps))
        if is_negligible or not problem.y[self.rows].any():
            return False
        point = problem.x.copy()
        point[self.columns] = np.nan
        return bool(np.isnan(problem.f(point)[self.rows]).any())


def unearned(problem: Problem, resolved: np.ndarray) -> Block | None:
    """The first block in which a gross fault could be hiding."""
    half = is_half(max(problem.vjp_eps, problem.f_eps))
    trials = TRIALS_HALF if half else TRIALS
    inputs, outputs = problem.inputs, problem.outputs
    is_open = np.outer(np.diff(outputs.bounds) > 0, np.diff(inputs.bounds) > 0)
    if not half and len(inputs.slices) == 1:
        # With one input array, an output that the ladder has measured sharply is proof enough.
        is_open[[resolved[rows].any() for rows in outputs.slices]] = False
    settle(problem, is_open, may_fit=not half)
    for rows, chosen in zip(outputs.slices, is_open):
        if not chosen.any():
            continue
        y = problem.y[rows]
        vs = np.zeros((trials + 2, problem.y.size))
        vs[:, rows] = [*(problem.probe(y.size) for _ in range(trials)), np.sign(y), np.ones(y.size)]
        vs = np.array([join(problem.outputs.split(v)) for v in vs])
        gradients = np.array([problem.vjp(v) for v in vs])
        for columns in compress(inputs.slices, chosen):
            block = Block(problem, rows, columns, vs[:, rows], gradients)
            if not (block.is_zero() or block.fits()):
                return block
    return None
