"""How far one result of a right port may lie from the reference's, given what was measured."""

import math

import numpy as np

from opatlas.calls.compare import distance
from opatlas.values.dtypes import FLOAT32, INEXACT, cast, float_limits, widest

MARGIN = 4  # times the reference's own error; both may err, and the port a little more
SPARE_ULPS = 4  # of float32, times the growth below: libraries add and approximate differently
MASK, MASK_GAP = 2**13, 16  # values this large, and this far above all others, are masks
NUDGE_SHARE = 1 / 4  # a nudge is two to four roundings, of every input at once
LOCAL_MARGIN = 16  # times an element's own noise, which a few runs measure only roughly
SPARSE, ENOUGH = 1 / 8, 32  # so small a share of the elements, of so many, may be chance
JUMP = 8  # steps of the largest value: a copy that a nudge moves further was chosen by a tie
CHANGED_COPY = 1e9  # its excess; finite, as a measurement may yet show that it is no copy
LEAST_JUMP = 1e-3  # of the largest value
WHOLE_SLACK = 1e-3  # an integer must be equal; this only keeps its excess finite


def eps_of(dtype: np.dtype) -> float:
    return float(float_limits(dtype).eps) if dtype in INEXACT else 0.0


def is_far_closer(a: np.ndarray, b: np.ndarray, than: np.dtype) -> bool:
    """Whether two arrays differ by much less than a dtype can tell apart."""
    largest = np.abs(a * 1.0).max(initial=0, where=np.isfinite(a))
    return bool((distance(a, b) <= eps_of(than) / 16 * largest).all())


class Rounding:
    """The gaps between two arrays, and an allowance that grows as more noise is measured.

    Noise is pooled over the array, since a port rounds in other places than the reference does.
    That hides the small elements, such as a leaky ReLU's, so those are judged as a crowd too.
    `terms` is about how many numbers an element may be the sum of.
    """

    def __init__(
        self,
        expected: np.ndarray,
        gaps: np.ndarray,
        terms: float,
        is_degenerate: bool,
        least_eps: float = 0,
    ) -> None:
        self.expected, self.gaps = expected, gaps
        self.exact = np.zeros((), bool)  # the elements that are only moved
        sizes = np.abs(cast(expected, widest(expected.dtype)) * 1.0)
        self.is_finite = np.isfinite(sizes)
        sizes = np.where(self.is_finite, sizes, 0)
        self.is_mask = sizes >= MASK
        rest = sizes.max(initial=0, where=~self.is_mask)
        if self.is_mask.all() or sizes.min(initial=np.inf, where=self.is_mask) < MASK_GAP * rest:
            self.is_mask = np.zeros_like(self.is_mask)
        self.scale = self._pooled(sizes)

        eps = max(eps_of(expected.dtype), least_eps) if expected.dtype in INEXACT else 0.0
        self.noise = eps / 2 * np.maximum(self.scale, float(is_degenerate))
        self.own_noise = eps / 2 * sizes
        self.is_crowd = expected.size >= ENOUGH and not is_degenerate and eps > least_eps
        # An error in an angle grows with the position, as in a table of rotary embeddings.
        growth = 4 + math.sqrt(terms) + sum(np.indices(sizes.shape, sparse=True))
        typical = math.sqrt(np.square(np.where(self.is_mask, 0, sizes)).mean())
        self.floor = SPARE_ULPS * min(eps, eps_of(FLOAT32)) * typical * growth
        self.floor += float(float_limits(expected.dtype).tiny) if eps else WHOLE_SLACK

    def _pooled(self, sizes: np.ndarray) -> np.ndarray:
        """The largest, except that masks do not count towards the other elements."""
        rest = sizes.max(initial=0, where=self.is_finite & ~self.is_mask)
        if not self.is_mask.any():
            return rest
        return np.where(self.is_mask, sizes.max(initial=0, where=self.is_finite), rest)

    def observe(self, first: np.ndarray, second: np.ndarray, step: float | None) -> None:
        """Count the distance between two runs as noise. Their inputs differed by `step`, if at all.

        A coarse step says too much of a result that is worked out more finely.
        """
        eps = eps_of(self.expected.dtype)
        share = 1 if step is None else NUDGE_SHARE * (min(eps / step, 1) if step and eps else 1)
        if first.shape != second.shape:
            return
        moves = distance(first, second)
        self.noise = np.maximum(self.noise, share * self._pooled(moves))
        self.own_noise = np.maximum(self.own_noise, share * moves)
        if (moves > (0 if step is None else JUMP * eps * self.scale)).any():
            self.exact = np.zeros((), bool)  # a term was only rounded away, or a tie was broken

    def excess(self) -> np.ndarray:
        """Each gap as a multiple of its allowance."""
        own = self.gaps / (LOCAL_MARGIN * self.own_noise + self.floor)
        is_widespread = self.is_crowd and (own > 1).mean() > SPARSE
        return np.fmax(self._pooled_excess(), own) if is_widespread else self._pooled_excess()

    def is_nearly_within(self) -> bool:
        """A total that is kept in too few bits spoils many elements, and a cancellation few."""
        excess = self._pooled_excess()
        return bool((excess > 1).mean() <= SPARSE / 2 and np.square(excess).mean() <= 1)

    def _pooled_excess(self) -> np.ndarray:
        """Nothing excuses a NaN or a changed copy."""
        excess = self.gaps / (MARGIN * self.noise + self.floor)
        excess = np.where(self.exact & (self.gaps > 0), CHANGED_COPY, excess)
        return np.where(np.isinf(self.gaps), np.inf, excess)

    def worst(self) -> tuple[float, float]:
        """The gap that is largest beside its allowance, and that allowance."""
        excess = self.excess()
        gap, times = float(self.gaps.flat[excess.argmax()]), float(excess.max())
        usual = float(np.max(MARGIN * self.noise + self.floor))
        return gap, gap / times if 0 < times < np.inf else usual

    def least_jump(self, size_of_input: float) -> np.ndarray | float:
        """A gap beyond this is more than a badly conditioned formula makes of rounding."""
        eps = eps_of(self.expected.dtype)
        return max(math.sqrt(eps), LEAST_JUMP) * np.maximum(self.scale, size_of_input) if eps else 0

    def relative_gap(self, least: float = 0) -> float:
        """The largest gap, as a share of the largest value. Between integers, any gap is whole."""
        if self.expected.dtype not in INEXACT:
            return 1.0
        return float(np.nan_to_num(self.gaps / np.maximum(self.scale, least)).max())
