"""What every stage sees: a function from one flat float64 vector to another, and its backward."""

import math
from bisect import bisect_right
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np

from opatlas.checks.gradient.pairs import Arrays, Automatic, HandWritten
from opatlas.checks.gradient.report import Verdict
from opatlas.values.dtypes import FLOAT32, FLOAT64, FLOATS, float_limits

EPS = {dtype: float(float_limits(dtype).eps) for dtype in FLOATS}
TINY = {dtype: float(float_limits(dtype).smallest_subnormal) for dtype in FLOATS}
EPS32, EPS64 = EPS[FLOAT32], EPS[FLOAT64]
SIGN_BIT, FRACTION_BITS, EXPONENT_BIAS = 1 << 63, 52, 1023  # of a float64

# In every stage, `0 breaks "x"` means that with the value 0, the zoo case or test x goes wrong.
# tests/checks/gradient/test_constants.py tries each. An ULP is one unit in the last place.
SAME_DIGITS = 0.5  # the share that f must keep in float64; 2 breaks "float32 tail flushed to zero"
SHORT_COTANGENT = 32  # below this size, both signs are tried; 0 breaks "cotangent_of_one"
SLACK_ULPS = 2  # the backward's own rounding; 200 breaks "forgotten_mask"
MEDIAN_SAMPLE = 10_007  # about how many values a median looks at; speed
BLAS_THREADS_FROM = 10_000  # from this length, BLAS starts threads that do not pay; speed


class Layout:
    """How several arrays lie end to end in one vector."""

    def __init__(self, arrays: Arrays, positions: list[int]) -> None:
        self.arrays, self.positions = arrays, positions
        self.shapes = [array.shape for array in arrays]
        self.bounds = [0, *accumulate([array.size for array in arrays])]
        self.slices = list(map(slice, self.bounds, self.bounds[1:]))
        self.size = self.bounds[-1]
        self.eps = max([EPS[array.dtype] for array in arrays], default=EPS64)

    def split(self, flat: np.ndarray, wide: bool = False) -> Arrays:
        """The arrays, each in its own memory order and, unless `wide`, its own dtype."""
        parts = []
        for like, where in zip(self.arrays, self.slices):
            part, dtype = flat[where].reshape(like.shape), FLOAT64 if wide else like.dtype
            if part.dtype != dtype or not like.flags.c_contiguous:
                values, part = part, np.empty_like(like, dtype)
                part[...] = values
            parts.append(part)
        return parts

    def index(self, flat_index: int) -> tuple[int, tuple[int, ...]]:
        k = bisect_right(self.bounds, flat_index) - 1
        index = np.unravel_index(flat_index - self.bounds[k], self.shapes[k])
        return self.positions[k], tuple(map(int, index))


def join(arrays: Arrays) -> np.ndarray:
    """Always a copy, since a kernel may hand back the same buffer every time."""
    if len(arrays) == 1:
        return arrays[0].astype(FLOAT64, order="C").ravel()
    return np.concatenate([np.empty(0), *[array.astype(FLOAT64).ravel() for array in arrays]])


class Problem:
    """One order of one check.

    Attributes:
        x, y: The point being checked, and the outputs there once `start` has run.
        wide: Whether f is being run in float64 although its inputs are narrower.
        drift: If so, how far that moves each output, relative to the output.
        f_eps, vjp_eps: The relative spacing of the numbers that each of the two returns. `run`
            and `start` set them from the dtypes; a stage that sees coarser numbers assigns them.
    """

    y: np.ndarray
    outputs: Layout

    def __init__(
        self, pair: HandWritten | Automatic, xs: Arrays, bits: np.random.BitGenerator
    ) -> None:
        self.pair, self.bits = pair, bits
        self.inputs = Layout(xs, pair.positions)
        self.x = join(xs) if len(xs) > 1 else xs[0].astype(FLOAT64, copy=False).ravel()
        self.wide = False
        self.drift: np.ndarray | float = 0.0
        self.f_eps = self.vjp_eps = self.inputs.eps
        self._last_point: np.ndarray | None = None

    def probe(self, size: int, fraction_bits: int = FRACTION_BITS, scale: float = 1) -> np.ndarray:
        """Random signs on random magnitudes in [1, 2), so that no entry is weighted near zero.

        `scale`, a power of two, multiplies them.
        """
        raw = self.bits.random_raw(size)
        raw &= SIGN_BIT | (1 << FRACTION_BITS) - (1 << FRACTION_BITS - fraction_bits)
        raw |= EXPONENT_BIAS - 1 + math.frexp(scale)[1] << FRACTION_BITS
        return raw.view(FLOAT64)

    def run(self, point: np.ndarray, lend: bool = False) -> np.ndarray:
        """Call f in its own dtypes, and take the layout of the outputs from what it returns."""
        ys = self.pair.forward(self.inputs.split(point), lend)
        self._last_point = point
        self.outputs = Layout(ys, self.pair.outputs)
        self.f_eps = self.vjp_eps = max(self.inputs.eps, self.outputs.eps)
        return join(ys)

    def start(self) -> None:
        """Run f at x. Differences are far sharper in float64, so use it if f is willing."""
        self.y = self.run(self.x)
        if not self.outputs.arrays:
            raise ValueError(f"{self.pair.caller}: f must return a floating-point array, got none")
        if self.inputs.eps > EPS64:
            with suppress(Exception):
                self._last_point = None
                ys = self.pair.forward(self.inputs.split(self.x, wide=True))
                y = join(ys)
                gap = np.where(np.isfinite(y), np.abs(y - self.y), 0)
                is_same = gap.max() <= self.f_eps**SAME_DIGITS * largest(self.y)
                if is_same and all(output.dtype == FLOAT64 for output in ys):
                    self.drift = np.fmin(gap / (np.abs(y) + TINY[FLOAT64]), 1)
                    self.wide, self.y, self.f_eps = True, y, EPS64

    def representable(self, point: np.ndarray) -> np.ndarray:
        """The point that f would really be given."""
        return point if self.x_eps == EPS64 else join(self.inputs.split(point))

    @property
    def x_eps(self) -> float:
        return EPS64 if self.wide else self.inputs.eps

    def f(self, point: np.ndarray, lend: bool = False) -> np.ndarray:
        """The outputs, or NaN where a step has left the domain of f."""
        self._last_point = None
        try:
            ys = self.pair.forward(self.inputs.split(point, self.wide), lend)
        except Verdict:
            raise
        except Exception:
            ys = []
        if [y.shape for y in ys] != self.outputs.shapes:
            return np.full(self.outputs.size, np.nan)
        return join(ys)

    def vjp(self, v: np.ndarray, point: np.ndarray | None = None, wide: bool = False) -> np.ndarray:
        """The backward's answer for the cotangent `v`, at x unless another point is given."""
        return self.vjp_and_eps(v, point, wide)[0]

    def vjp_and_eps(
        self,
        v: np.ndarray,
        point: np.ndarray | None = None,
        wide: bool = False,
        refresh: bool = True,
    ) -> tuple[np.ndarray, float]:
        """That answer, and what `vjp_eps` should be now that its dtypes have been seen."""
        point = self.x if point is None else point
        xs = self.inputs.split(point, wide)
        try:
            if refresh and self.pair.may_remember and (wide or self._last_point is not point):
                self.pair.forward(xs)
                self._last_point = None if wide else point
            gradients = self.pair.backward(xs, self.outputs.split(v, wide))
        except Verdict:
            raise
        except Exception as error:
            raise Verdict("fail", f"The backward raised {type(error).__name__}: {error}") from error
        eps = self.vjp_eps
        for position, x, g in zip(self.inputs.positions, xs, gradients):
            if g.shape != x.shape:
                message = f"The gradient of argument {position} has the wrong shape"
                raise Verdict("fail", f"{message}: {g.shape}, not {x.shape}.", argument=position)
            if g.dtype != FLOAT64:
                eps = max(eps, EPS.get(g.dtype, 0))
        return join(gradients), eps

    def both_signs(self, v: np.ndarray) -> list[np.ndarray]:
        """v, and -v too if v is short: a backward may be wrong for one sign of cotangent only."""
        return [v, -v] if v.size < SHORT_COTANGENT else [v]

    @property
    def slack(self) -> float:
        """The relative error that is forgiven in a derivative. float32 constants are common."""
        return max(SLACK_ULPS * self.vjp_eps, EPS32)

    @property
    def underflow(self) -> float:
        return max(TINY[array.dtype] for array in self.inputs.arrays + self.outputs.arrays)

    def place(self, i: int | None = None, j: int | None = None) -> dict[str, Any]:
        """Input i and output j, as fields of a report."""
        fields: dict[str, Any] = {}
        if i is not None:
            fields["argument"], fields["input_index"] = self.inputs.index(i)
        if j is not None:
            fields["output"], fields["output_index"] = self.outputs.index(j)
        return fields


def largest(values: np.ndarray) -> float:
    """The largest finite magnitude, or 0."""
    return float(np.max(np.abs(values), initial=0, where=np.isfinite(values)))


def typical(values: np.ndarray) -> float:
    """The median of the finite magnitudes other than 0, or 0."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(sizes[:: 1 + sizes.size // MEDIAN_SAMPLE])) if sizes.size else 0.0


def dot(a: np.ndarray, b: np.ndarray) -> float:
    return a.dot(b) if a.size < BLAS_THREADS_FROM else np.einsum("i,i", a, b)


def one_hot(size: int, index: int, value: float) -> np.ndarray:
    vector = np.zeros(size)
    vector[index] = value
    return vector
