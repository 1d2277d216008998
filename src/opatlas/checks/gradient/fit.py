"""Stage 6, fit: earn a pass, for each input array and each output array in turn.

The other stages look for a fault, and may have been too blunt to find one. This one assumes
nothing about noise. The backward must predict how the output moves so closely that a gradient of
zero, of the wrong sign or 10% off could not have.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from opatlas.checks.gradient.confirm import confirm
from opatlas.checks.gradient.ladder import lengths
from opatlas.checks.gradient.locate import Lead, locate
from opatlas.checks.gradient.problem import Problem, join, norm, typical
from opatlas.checks.gradient.stencil import is_double, is_half, read

GROSS = 0.1  # the relative error that no pass may hide; 10 breaks "faint argument"
LUCK = 1e-3  # the chance that k trials make it look as small as GROSS * LUCK ** (1 / k); derived
TRIALS = 4  # steps, and cotangents; 1 breaks "x"
TRIALS_HALF = 16  # more of them allow more noise; 4 breaks "half square"
LONG_LENGTHS = (1024, 16)  # a faint but straight dependence shows at these; no case
ZERO_ULPS = 64  # of the other terms: what may be left when they cancel; no case
FLATTER = 16  # how much less than a longer step's a slope must be to count as none; no case
LEADS = 3  # followed up where the backward does not fit; effort


class Block:
    """The derivatives of one output array by one input array."""

    def __init__(
        self, problem: Problem, rows: slice, columns: slice, vs: np.ndarray, gradients: np.ndarray
    ) -> None:
        self.problem, self.rows, self.columns, self.vs = problem, rows, columns, vs
        self.gradients = gradients[:, columns]
        self.trials = len(vs) - 2
        self.others = max(norm(gradients[0, : columns.start]), norm(gradients[0, columns.stop :]))
        self.x = np.nan_to_num(problem.x[columns], posinf=0, neginf=0)
        usual = typical(self.x) or 1
        self.scales = [usual, np.where(self.x, np.abs(self.x), usual), 1]

    def step(self, length: np.ndarray | float, signs: np.ndarray | None = None) -> np.ndarray:
        step = np.zeros(self.problem.x.size)
        step[self.columns] = self.problem.probe(self.x.size) if signs is None else signs
        step[self.columns] *= length
        return self.problem.step_of(step)

    def sides(self, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How the output moves, and what the backward says of that for each cotangent."""
        problem = self.problem
        ahead, behind = (problem.representable(problem.x + t * step) for t in (1, -1))
        change = (problem.f(ahead) - problem.f(behind))[self.rows]
        return change, self.gradients @ np.nan_to_num(ahead - behind)[self.columns]

    def fits(self) -> bool:
        tries = product([*lengths(self.problem.f_eps), *LONG_LENGTHS], self.scales)
        return any(self._fits_at(length * scale) for length, scale in tries)

    def _fits_at(self, length: np.ndarray | float) -> bool:
        measured, claimed = [], []
        for k in range(1, self.trials + 1):
            change, claim = self.sides(self.step(length))
            measured.append((self.vs @ change)[: self.trials])
            claimed.append(claim[: self.trials])
            size = min(norm(np.ravel(measured)), norm(np.ravel(claimed)))
            misfit = norm(np.ravel(measured) - np.ravel(claimed)) / (size or np.nan)
            if not np.isfinite(change).all() or not misfit < (2 * GROSS if k > 2 else np.inf):
                return False
            if misfit < GROSS * LUCK ** (1 / k):
                return not is_half(self.problem.vjp_eps) or self._fits_in_step(length, norm(change))
        return False

    def _fits_in_step(self, length: np.ndarray | float, usual: float) -> bool:
        """A term that a norm or a softmax leaves out is faint, unless all inputs move together."""
        for step in self._together(length):
            change, claim = self.sides(step)
            room = GROSS / 2 * max(norm(change), usual) * np.linalg.norm(self.vs, axis=1)
            if not (np.abs(self.vs @ change - claim) <= room).all():
                return False
        return True

    def _together(self, length: np.ndarray | float) -> Iterator[np.ndarray]:
        yield self.step(length, np.where(self.x < 0, -1.5, 1.5))
        yield self.step(length, np.full(self.x.size, 1.5))

    def is_zero(self) -> bool:
        """Whether the backward says that the output does not move, and it really does not."""
        problem = self.problem
        # In float64, terms that cancel can be told from a slope. They leave rounding on both sides.
        ulps = ZERO_ULPS * (is_double(problem.f_eps) and self.others > 0)
        if norm(self.gradients[0]) > ulps * problem.vjp_eps * self.others:
            return False
        last_bit, slope = problem.f_eps * norm(problem.y[self.rows]), None
        best = lengths(problem.f_eps)[0]
        for length in sorted({*lengths(problem.f_eps), *LONG_LENGTHS}, reverse=True):
            change = self.sides(self.step(length * max(typical(self.x), 1)))[0]
            if not np.isfinite(change).all():
                continue
            is_still = norm(change) <= ulps * last_bit * max(length, 1)
            bound = (norm(change) + last_bit) / length
            if length <= best and (is_still if slope is None else FLATTER * bound < slope):
                return True
            slope = slope if is_still else norm(change) / length
        return False

    def follow_leads(self) -> None:
        """Raise a failure if one derivative can be shown to be wrong."""
        problem = self.problem
        length = lengths(problem.f_eps)[0] * self.scales[0]
        for step in [*self._together(length), *(self.step(length) for _ in range(LEADS))]:
            reading = read(problem, step)[0]
            residuals = self.vs @ reading.change[self.rows] - self.gradients @ step[self.columns]
            v, k = np.zeros(problem.y.size), np.abs(residuals).argmax()
            v[self.rows] = self.vs[k]
            if v.any():
                i, j = locate(problem, Lead(reading, v, residuals[k]))
                confirm(problem, i, j, noise=reading.error[j])


def unearned(problem: Problem, resolved: np.ndarray) -> Block | None:
    """The first block in which a gross fault could be hiding."""
    half = is_half(max(problem.vjp_eps, problem.f_eps))
    trials = TRIALS_HALF if half else TRIALS
    for rows in problem.outputs.slices:
        # With one input array, an output that the ladder has measured sharply is proof enough.
        is_shown = not half and len(problem.inputs.slices) == 1 and resolved[rows].any()
        if is_shown or not (y := problem.y[rows]).size:
            continue
        vs = np.zeros((trials + 2, problem.y.size))
        vs[:, rows] = [*(problem.probe(y.size) for _ in range(trials)), np.sign(y), np.ones(y.size)]
        vs = np.array([join(problem.outputs.split(v)) for v in vs])
        gradients = np.array([problem.vjp(v) for v in vs])
        for columns in problem.inputs.slices:
            block = Block(problem, rows, columns, vs[:, rows], gradients)
            if columns.stop > columns.start and not (block.is_zero() or block.fits()):
                return block
    return None
