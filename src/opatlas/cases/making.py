"""The cases of the operators that make a tensor."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Sample, ones, right
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments
from opatlas.values import dtypes
from opatlas.values.dtypes import FLOAT32
from opatlas.values.samples import BLOCK_EDGES, LONG_SIZES, random_shape, sample
from opatlas.values.shapes import Shape


def _strided_ones(rows: int, columns: int, dtype: np.dtype, step: int, count: int) -> np.ndarray:
    out = np.zeros(rows * columns, dtype)
    out[::step][:count] = 1
    return out.reshape(rows, columns)


class Eye(Cases, of=ops.eye):
    ranks = (2,)
    rejected = [
        (ValueError, (-1, 2, FLOAT32)),
        (ValueError, (2, -1, FLOAT32)),
        (TypeError, (2.5, 2, FLOAT32)),
        (TypeError, (True, 2, FLOAT32)),
    ]
    mistakes = {
        "ignores num_columns": lambda rows, columns, dtype: np.eye(rows, dtype=dtype),
        "steps along the diagonal by num_rows + 1; a row is num_columns long": (
            lambda n, m, dtype: _strided_ones(n, m, dtype, step=n + 1, count=min(n, m))
        ),
        "lets the diagonal wrap round when there are more rows than columns": (
            lambda n, m, dtype: _strided_ones(n, m, dtype, step=m + 1, count=n)
        ),
    }

    def valid(self, x: Sample) -> Calls:
        for rows, columns in [(0, 0), (0, 3), (3, 0), (1, 1), (2, 2), (2, 3), (3, 2), (5, 2)]:
            yield rows, columns, x.dtype
        for rows, columns in [(67, 67), (99, 101), (100, 100), (100, 1000), (1000, 100)]:
            yield rows, columns, x.dtype

    def kernel(self, x: Sample, rng: Random) -> Calls:
        yield from self.valid(x)
        for rows, columns in [(1, 3), (3, 1), (2, 1025), (1025, 2), (3, 65537), (1025, 1026)]:
            yield rows, columns, x.dtype
        for n in BLOCK_EDGES:
            yield n, n, x.dtype
        for rows, columns in rng.integers(1, 50, (6, 2)).tolist():
            yield rows, columns, x.dtype

    def mixed(self, m: Mix) -> Arguments:
        return *m.shape, m.dtype


def _hard_fills(dtype: np.dtype) -> list[complex]:
    """Values that come out wrong if they pass through a narrower type."""
    if dtype == dtypes.BOOL:
        return [True, False]
    if dtype.kind in "iu":
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        fills = [7, 0, -3, 2.75, -2.75, 2**24 + 1, 1315454564656, 2**53 + 1, high, low]
        return [fill for fill in dict.fromkeys(fills) if low <= fill <= high]
    limits = dtypes.float_limits(dtype)
    extremes = [float(limits.max), float(limits.smallest_normal), math.inf, -math.inf, math.nan]
    reals: list[complex] = [7, 0.1, 0.0, -0.0, -2.5, 259, *extremes]
    return [*reals, 0.1 - 2j] if dtype.kind == "c" else reals


class Filled(Cases):
    """The six differ only in where the shape comes from, and whether the value is an argument."""

    is_like = takes_fill = False

    def first(self, x: Sample, shape: Shape) -> Any:
        return x(*shape) if self.is_like else shape

    def fills(self, dtype: np.dtype) -> list[Arguments]:
        return [(fill,) for fill in _hard_fills(dtype)] if self.takes_fill else [()]

    def valid(self, x: Sample) -> Calls:
        fills = self.fills(x.dtype)
        for shape in [(), (3,), (3, 3), (3, 4), (2, 0), (2, 1, 3)]:
            tried = fills if shape == (3,) else fills[:1]
            for fill in tried:
                yield self.first(x, shape), *fill, x.dtype
        if self.is_like:
            yield sample((3, 4), FLOAT32), *fills[0], x.dtype

    def kernel(self, x: Sample, rng: Random) -> Calls:
        yield from self.valid(x)
        fills, lines = self.fills(x.dtype), [(n,) for n in (0, 1, *BLOCK_EDGES, *LONG_SIZES)]
        for shape in [*lines, (33, 65), (2, 1, 2, 1, 2, 3), *[random_shape(rng) for _ in range(4)]]:
            yield self.first(x, shape), *fills[0], x.dtype
        if self.is_like:  # the fill must not pass through x's own dtype
            for fill in fills:
                yield sample((4,), np.dtype(np.int32)), *fill, x.dtype


def _like_mistakes(like: Callable[..., Any], is_zero: bool = False) -> dict[str, Any]:
    return {
        "takes the dtype of x, not the one asked for": lambda x, *rest: like(x, *rest[:-1]),
        "computes with the values of x, so a NaN or an infinity there gets through": (
            lambda x, *rest: x * 0 if is_zero else x * 0 + like(x, *rest)
        ),
    }


_UINT8 = np.dtype(np.uint8)


class Full(Filled, of=ops.full):
    takes_fill = True
    rejected = [
        (ValueError, ((2,), 1, "float31")),
        (ValueError, ((2, -1), 1, FLOAT32)),
        (TypeError, ((2.5,), 1, FLOAT32)),
        *[(ValueError, ((2,), fill, _UINT8)) for fill in (300, -1, math.nan)],
    ]


class FullLike(Filled, of=ops.full_like):
    takes_fill = is_like = True
    rejected = [
        (ValueError, (ones(2), 1, "float31")),
        *[(ValueError, (ones(2), fill, _UINT8)) for fill in (300, -1, math.nan)],
    ]
    mistakes = _like_mistakes(right.full_like)


class Ones(Filled, of=ops.ones):
    rejected = [
        (ValueError, ((2,), "float31")),
        (ValueError, ((2, -1), FLOAT32)),
        (TypeError, ((2.5,), FLOAT32)),
    ]


class OnesLike(Filled, of=ops.ones_like):
    is_like = True
    rejected = [(ValueError, (ones(2), "float31"))]
    mistakes = _like_mistakes(right.ones_like)


class Zeros(Ones, of=ops.zeros):
    pass


class ZerosLike(OnesLike, of=ops.zeros_like):
    mistakes = _like_mistakes(right.zeros_like, is_zero=True)


class Progression(Cases):
    """Every number of every case is exact, so any right formula gives the same."""

    ranks = (1,)

    def call(self, start: float, step: float, count: int, dtype: np.dtype) -> Arguments:
        raise NotImplementedError

    def fitted(self, start: float, step: float, count: int, dtype: np.dtype) -> Arguments:
        if dtype.kind in "iu":
            start, step = math.ceil(start), math.ceil(step)
        count = min(count, 33) if dtype.itemsize <= 2 else count
        lowest = min(start, start + step * count) if dtype.kind == "u" else 0
        real = FLOAT32 if dtype.kind in "bc" else dtype
        return self.call(start - min(lowest, 0), step, count, real)

    def valid(self, x: Sample) -> Calls:
        for count in (0, 1, 2, 5):
            yield self.fitted(0, 1, count, x.dtype)
        for start, step in [(2, 3), (-3, 2), (7, -2), (0.5, 0.25)]:
            yield self.fitted(start, step, 5, x.dtype)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        if n <= 33 or x.dtype.itemsize > 2:
            yield self.fitted(1, 1, n, x.dtype)

    def mixed(self, m: Mix) -> Arguments:
        start = m.choose("start", {"zero": 0, "above": 5, "below": -7})
        step = m.choose("step", {"one": 1, "three": 3, "back": -2, "half": 0.5})
        return self.fitted(start, step, m.length, m.dtype)


class Arange(Progression, of=ops.arange):
    rejected = [
        (ValueError, (0, 3, 0, FLOAT32)),
        (ValueError, (0, 3, 0.5, dtypes.INT64)),
        (ValueError, (0, math.inf, 1, FLOAT32)),
        (ValueError, (0, 300, 1, _UINT8)),
    ]
    mistakes = {
        "includes the end; it stops before it": lambda start, end, step, dtype: np.arange(
            start, end + step / 64, step
        ).astype(dtype),
        "rounds the count down, and so loses the last number": lambda start, end, step, dtype: (
            start + step * np.arange((end - start) // step)
        ).astype(dtype),
    }

    def call(self, start: float, step: float, count: int, dtype: np.dtype) -> Arguments:
        short = int(step / 2) if count else 0  # the end need not be a whole number of steps away
        return start, start + step * count - short, step, dtype

    def valid(self, x: Sample) -> Calls:
        yield from super().valid(x)
        if x.dtype == dtypes.INT64:
            yield 2**53, 2**53 + 3, 1, x.dtype


class Linspace(Progression, of=ops.linspace):
    rejected = [
        (ValueError, (0, 1, -1, FLOAT32)),
        (TypeError, (0, 1, 2.5, FLOAT32)),
        (ValueError, (0, math.nan, 2, FLOAT32)),
    ]
    mistakes = {
        "divides by num, and so stops short; stop is the last number": (
            lambda start, stop, num, dtype: np.linspace(start, stop, num, False).astype(dtype)
        ),
        "gives stop if num is 1; it gives start": lambda start, stop, num, dtype: np.linspace(
            stop, start, num
        )[::-1].astype(dtype),
    }

    def call(self, start: float, step: float, count: int, dtype: np.dtype) -> Arguments:
        gaps = 2 ** max((count - 1).bit_length() - 1, 0)  # so that even i / gaps is exact
        return start, start + step * gaps, count if count < 2 else gaps + 1, dtype
