"""What every stage sees: a function from one flat float64 vector to another, and its backward."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import cache, cached_property
from typing import Any

import numpy as np

from opatlas.checks.gradient.passes import Arrays, Hand, Passes
from opatlas.checks.gradient.report import NoPass, Spot
from opatlas.values.dtypes import FLOAT32, FLOAT64, INEXACT, float_limits, promote

EPS = {dtype: float(float_limits(dtype).eps) for dtype in INEXACT}
TINY = {dtype: float(float_limits(dtype).smallest_subnormal) for dtype in INEXACT}
EPS32, EPS64 = EPS[FLOAT32], EPS[FLOAT64]
SIGN_BIT, FRACTION_BITS, EXPONENT_BIAS = 1 << 63, 52, 1023  # of a float64

# In every stage, `0 breaks "x"` means that with the value 0, the zoo case or test x goes wrong.
# tests/checks/gradient/test_constants.py tries each. An ULP is one unit in the last place.
SAME_DIGITS = 0.5  # the share that f must keep in float64; 2 breaks "float32 tail flushed to zero"
SHORT_COTANGENT = 32  # below this size, both signs are tried; 0 breaks "cotangent_of_one"
SLACK_ULPS = 2  # the backward's own rounding; 200 breaks "forgotten_mask"
MEDIAN_SAMPLE = 10_007  # about how many values a median looks at; speed
BLAS_THREADS_FROM = 10_000  # from this length, BLAS starts threads that do not pay; speed


class Packing:
    """How several arrays lie end to end in one vector. A complex element takes two places."""

    def __init__(self, arrays: Arrays, spots: list[Spot]) -> None:
        self.arrays, self.spots = arrays, spots
        self.shapes, self.slices, self.bounds = [], [], [0]
        self.size, self.eps = 0, EPS64
        for array in arrays:
            start, dtype = self.size, array.dtype
            self.size += 2 * array.size if dtype.kind == "c" else array.size
            self.shapes.append(array.shape)
            self.slices.append(slice(start, self.size))
            self.bounds.append(self.size)
            self.eps = max(self.eps, EPS[dtype])
        self.is_plain = len(arrays) == 1 and dtype == FLOAT64 and array.flags.c_contiguous

    @cached_property
    def underflow(self) -> float:
        return max([TINY[array.dtype] for array in self.arrays], default=0.0)

    def split(self, flat: np.ndarray) -> Arrays:
        """The arrays, each in its own memory order and its own dtype."""
        if self.is_plain:
            return [flat.reshape(self.shapes[0])]
        parts = []
        for like, where in zip(self.arrays, self.slices):
            part = flat[where].view(complex) if like.dtype.kind == "c" else flat[where]
            part = part.reshape(like.shape)
            if part.dtype != like.dtype or not like.flags.c_contiguous:
                values, part = part, np.empty_like(like)
                part[...] = values
            parts.append(part)
        return parts

    def index(self, flat_index: int) -> tuple[Spot, tuple[int, ...], str]:
        """The array, the index in it and, if it is complex, the part."""
        k = bisect_right(self.bounds, flat_index) - 1
        element, part = flat_index - self.bounds[k], ""
        if self.arrays[k].dtype.kind == "c":
            element, part = element // 2, ("real", "imaginary")[element % 2]
        return self.spots[k], tuple(map(int, np.unravel_index(element, self.shapes[k]))), part


def join(arrays: Arrays, fresh: bool = True) -> np.ndarray:
    """A copy unless told otherwise, since a kernel may hand back the same buffer every time."""
    if len(arrays) == 1:
        return flat(arrays[0], fresh)
    return np.concatenate([np.empty(0), *map(flat, arrays)])


def flat(array: np.ndarray, fresh: bool = False) -> np.ndarray:
    if array.dtype == FLOAT64:
        return array.flatten() if fresh else array.ravel()
    if array.dtype.kind == "c":
        return array.astype(complex, order="C", copy=fresh).ravel().view(float)
    return array.astype(float, order="C").ravel()


class Problem:
    """One order of one check.

    Attributes:
        x, y: The point being checked, and the outputs there once `start` has run.
        masked: Which outputs are -inf at x, if any. While they stay so, they count as 0.
        wide: The inputs and the outputs in a wider dtype, if f is being run in that.
        drift: If so, how far that moves each output, relative to the output.
        unlike: If not, the inputs in a wider dtype in which f ran, but gave other values.
        is_suspect: Whether the backward has been found wrong in that wider dtype.
        f_eps, vjp_eps: The relative spacing of the numbers that each of the two returns. They
            follow the dtypes, and the noise that a stage reports to `coarsen`.
    """

    y: np.ndarray
    outputs: Packing

    def __init__(self, passes: Passes, xs: Arrays, bits: np.random.BitGenerator) -> None:
        self.passes, self.bits = passes, bits
        self.inputs = Packing(xs, passes.names)
        self.x = join(xs, fresh=False)
        self.masked: np.ndarray | None = None
        self.wide: tuple[Packing, Packing] | None = None
        self.unlike: Arrays | None = None
        self.is_suspect = False
        self.drift: np.ndarray | float = 0.0
        self.f_eps = self.vjp_eps = self.inputs.eps
        self._last_point: np.ndarray | None = None

    def probe(self, size: int, fraction_bits: int = FRACTION_BITS, scale: float = 1) -> np.ndarray:
        """Random signs on random magnitudes in [1, 2), so that no entry is weighted near zero.

        `scale`, a power of two, multiplies them.
        """
        raw = self.bits.random_raw(size)
        kept, exponent = _probe_bits(fraction_bits, scale)
        raw &= kept
        raw |= exponent
        return raw.view(FLOAT64)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Probes drawn meanwhile do not shift those that the next stage gets."""
        state = self.bits.state
        yield
        self.bits.state = state

    def run(self, point: np.ndarray, lend: bool = False) -> np.ndarray:
        """Call f in its own dtypes, and take the layout of the outputs from what it returns."""
        ys = self.passes.forward(self.inputs.split(point), lend)
        self._last_point = point
        self.outputs = Packing(ys, self.passes.outputs)
        self.f_eps = self.vjp_eps = max(self.inputs.eps, self.outputs.eps)
        return self._unmasked(ys)

    def _unmasked(self, ys: Arrays, fresh: bool = True) -> np.ndarray:
        y = join(ys, fresh or self.masked is not None)
        if self.masked is not None:
            y[self.masked & (y == -np.inf)] = 0
        return y

    def start(self) -> None:
        self.y = self.run(self.x)
        if not self.outputs.arrays:
            caller = self.passes.inputs.caller
            raise ValueError(f"{caller}: f must return a floating-point array, got none")
        if (masked := self.y == -np.inf).any() and not masked.all():
            self.masked, self.y[masked] = masked, 0
            self.passes.inputs.note(
                "Outputs of -inf are taken as masked, and get a cotangent of 0."
            )
        self.widen()

    def widen(self) -> None:
        """Differences are far sharper in a wider dtype, so use one if f is willing."""
        for dtype in (FLOAT64, FLOAT32):
            if self.wide or self.inputs.eps <= EPS[dtype]:
                return
            with suppress(Exception):
                self._last_point = None
                xs = [x.astype(promote(x.dtype, dtype)) for x in self.inputs.arrays]
                outputs = Packing(self.passes.forward(xs), self.outputs.spots)
                y, eps = self._unmasked(outputs.arrays), max(outputs.eps, EPS[dtype])
                gap = np.where(np.isfinite(y), np.abs(y - self.y), 0)
                if eps >= self.inputs.eps:
                    continue
                if gap.max() <= self.f_eps**SAME_DIGITS * largest(self.y):
                    self.drift = np.fmin(gap / (np.abs(y) + TINY[FLOAT64]), 1)
                    self.wide = Packing(xs, self.inputs.spots), outputs
                    self.y, self.f_eps = y, eps
                elif outputs.shapes == self.outputs.shapes:
                    self.unlike = self.unlike or xs

    def coarsen(self, f_eps: float = 0, vjp_eps: float = 0) -> None:
        self.f_eps = max(self.f_eps, f_eps)
        self.vjp_eps = max(self.vjp_eps, vjp_eps)

    def forget_last_call(self) -> None:
        """f has been called by other means, so what its backward remembers is stale."""
        self._last_point = None

    def narrowed(self) -> "Problem":
        """A copy in which f runs in its own dtypes."""
        narrow = copy(self)
        if self.wide:
            narrow.wide, narrow.y = None, narrow.run(self.x)
            narrow.coarsen(f_eps=self.vjp_eps)
            self._last_point = None
        return narrow

    @property
    def f_inputs(self) -> Packing:
        return self.wide[0] if self.wide else self.inputs

    def representable(self, point: np.ndarray) -> np.ndarray:
        """The point that f would really be given."""
        return point if self.x_eps == EPS64 else join(self.f_inputs.split(point))

    def step_of(self, wanted: np.ndarray) -> np.ndarray:
        """The step from x that would really be taken."""
        return np.nan_to_num(self.representable(self.x + wanted) - self.x, posinf=0, neginf=0)

    @property
    def x_eps(self) -> float:
        return self.f_inputs.eps

    def f(self, point: np.ndarray, lend: bool = False) -> np.ndarray:
        """The outputs, or NaN where a step has left the domain of f.

        With `lend`, neither the point nor the outputs need be copied.
        """
        self._last_point = None
        try:
            ys = self.passes.forward(self.f_inputs.split(point), lend)
        except NoPass:
            raise
        except Exception:
            ys = []
        if [y.shape for y in ys] != self.outputs.shapes:
            return np.full(self.outputs.size, np.nan)
        return self._unmasked(ys, fresh=not lend)

    def vjp(
        self,
        v: np.ndarray,
        point: np.ndarray | None = None,
        wide: bool = False,
        refresh: bool = True,
        hand: Hand = np.ndarray.copy,
    ) -> np.ndarray:
        """The backward's answer for the cotangent `v`, at x unless another point is given."""
        point = self.x if point is None else point
        inputs, outputs = self.wide if wide and self.wide else (self.inputs, self.outputs)
        xs = inputs.arrays if point is self.x else inputs.split(point)
        gs = outputs.split(self.without_masked(v))
        try:
            if refresh and self.passes.may_remember and (wide or self._last_point is not point):
                self.passes.forward(xs)
                self._last_point = None if wide else point
            gradients = self.passes.backward(xs, gs, hand)
        except NoPass:
            raise
        except Exception as error:
            raise NoPass("fail", f"The backward raised {type(error).__name__}: {error}") from error
        for spot, x, g in zip(self.inputs.spots, xs, gradients):
            if g.shape != x.shape:
                message = f"The gradient of {spot.name()} has the wrong shape: {g.shape}, not"
                raise NoPass(
                    "fail", f"{message} {x.shape}.", argument=spot.position, path=spot.path
                )
            if not wide:
                self.vjp_eps = max(self.vjp_eps, EPS.get(g.dtype, 0))
        return join(gradients)

    def without_masked(self, v: np.ndarray) -> np.ndarray:
        return v if self.masked is None else np.where(self.masked, 0, v)

    def both_signs(self, v: np.ndarray) -> list[np.ndarray]:
        """v, and -v too if v is short: a backward may be wrong for one sign of cotangent only."""
        return [v, -v] if v.size < SHORT_COTANGENT else [v]

    @property
    def slack(self) -> float:
        """The relative error that is forgiven in a derivative. float32 constants are common."""
        return max(SLACK_ULPS * self.vjp_eps, EPS32)

    @property
    def underflow(self) -> float:
        return max(self.inputs.underflow, self.outputs.underflow)

    def place(self, i: int | None = None, j: int | None = None) -> dict[str, Any]:
        """Input i and output j, as fields of a report."""
        fields: dict[str, Any] = {"aside": ""}
        if i is not None:
            (fields["argument"], fields["path"]), fields["input_index"], part = self.inputs.index(i)
            if part:
                fields["aside"] += f" The input is the element's {part} part."
        if j is not None:
            spot, fields["output_index"], part = self.outputs.index(j)
            fields["output"], fields["output_path"] = spot
            if part:
                fields["aside"] += f" The output is the element's {part} part."
        return fields


@cache
def _probe_bits(fraction_bits: int, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Which bits of a float64 stay random, and which are then set."""
    kept = SIGN_BIT | (1 << FRACTION_BITS) - (1 << FRACTION_BITS - fraction_bits)
    exponent = EXPONENT_BIAS - 1 + math.frexp(scale)[1] << FRACTION_BITS
    return np.array(kept, np.uint64), np.array(exponent, np.uint64)


def largest(values: np.ndarray) -> float:
    """The largest finite magnitude, or 0."""
    return float(np.max(np.abs(values), initial=0, where=np.isfinite(values)))


def typical(values: np.ndarray) -> float:
    """The median of the finite magnitudes other than 0, or 0."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(sizes[:: 1 + sizes.size // MEDIAN_SAMPLE])) if sizes.size else 0.0


def norm(values: np.ndarray) -> float:
    scale = largest(values) or 1  # squares of tiny numbers underflow
    return scale * float(np.linalg.norm(values / scale))


def dot(a: np.ndarray, b: np.ndarray) -> float:
    return a.dot(b) if a.size < BLAS_THREADS_FROM else np.einsum("i,i", a, b)


def one_hot(size: int, index: int, value: float) -> np.ndarray:
    vector = np.zeros(size)
    vector[index] = value
    return vector
