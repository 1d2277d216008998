"""Measuring every output's slope in one direction, and telling a kink from a tight bend.

Both look alike from afar. So the step shrinks until the slopes on the two sides agree, or until
rounding would hide their difference.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

AGREEMENT = 1e-5  # of the slope. What is extrapolated from such a sounding is good to about 1e-10
MAX_STEPS = 24


class Sounding(NamedTuple):
    """For each output, what five samples at one spacing show."""

    slope: np.ndarray
    falling: np.ndarray  # the slope on the side where the input falls
    rising: np.ndarray
    bend: np.ndarray  # how much the slope changes when the spacing is doubled
    blur: np.ndarray  # how much of all this may be rounding

    @property
    def gap(self) -> np.ndarray:
        return np.abs(self.rising - self.falling)

    @property
    def roughness(self) -> np.ndarray:
        return np.nan_to_num(self.gap + self.bend, nan=np.inf, posinf=np.inf)

    @property
    def error(self) -> np.ndarray:
        return self.roughness + self.blur

    def is_smooth(self, floor: np.ndarray) -> np.ndarray:
        allowed = AGREEMENT * np.abs(self.slope) + 2 * self.blur + floor
        return np.isfinite(self.roughness) & (self.roughness <= allowed)


class Gauge:
    """`f` near one point. An output that is not finite there has the slope 0."""

    def __init__(
        self, f: Callable[[np.ndarray], np.ndarray], point: np.ndarray, eps: float
    ) -> None:
        self.f, self.point, self.eps = f, point, eps
        self.here = f(point)
        self.is_live = np.isfinite(self.here)
        sizes = np.where(np.isfinite(point), np.abs(point), 0)
        self.scales = np.where(sizes > 0, sizes, sizes[sizes > 0].min(initial=1)).clip(max=2**10)
        self.noise, size = self._noise()
        is_coarse = self.noise.max(initial=0) > 2**-36 * size.max(initial=0)  # float32 inside
        self.first_step, self.ratio = (2**-7, 8) if is_coarse else (2**-13, 64)

    def _change(self, offset: np.ndarray) -> np.ndarray:
        return np.where(self.is_live, self.f(self.point + offset) - self.here, 0)

    def _noise(self) -> tuple[np.ndarray, np.ndarray]:
        """Each output's rounding, and the size of what it is made of.

        A fourth difference cancels all that is smooth. It is taken beside the point, clear of any
        kink there.
        """
        rng, wiggles, rates = np.random.default_rng(0), [], []
        for step in 2.0 ** np.linspace(-23, -20, 8):
            direction = step * self.scales * rng.normal(size=self.point.size)
            line = np.array([self._change(t * direction) for t in range(16, 21)])
            wiggles.append(np.abs(np.diff(line, 4, axis=0)[0]))
            rates.append(np.abs(line[-1] - line[0]) / (4 * step))
        wiggle, rate = (np.sort(np.nan_to_num(v, posinf=0), axis=0)[-3] for v in (wiggles, rates))
        size = rate + np.where(self.is_live, np.abs(self.here), 0)
        return np.maximum(2 * wiggle, 8 * self.eps * size), size

    def _read(self, direction: np.ndarray, step: float) -> Sounding:
        changes = [self._change(k * step * direction) / step for k in (-2, -1, 1, 2)]
        far_back, back, ahead, far_ahead = changes
        near, far = (ahead - back) / 2, (far_ahead - far_back) / 4
        largest = np.nan_to_num(np.abs(changes).max(axis=0), posinf=0)
        return Sounding(
            slope=(4 * near - far) / 3,
            falling=(far_back - 4 * back) / 2,
            rising=(4 * ahead - far_ahead) / 2,
            bend=np.abs(near - far),
            blur=self.noise / step + 8 * self.eps * largest,
        )

    def along(self, direction: np.ndarray, size: float) -> tuple[Sounding, np.ndarray]:
        """The best sounding, and which outputs have no slope. `size` is that of what is moved."""
        step = self.first_step * 2.0 ** np.floor(np.log2(max(size, 1)))
        least = 2**-44 * (size or 1)
        best = self._read(direction, step)
        floor = 1e-4 * np.minimum(best.roughness, 1)  # what shrinks so far is going to zero
        floor[np.isinf(best.roughness)] = 0
        is_open, has_grown = ~best.is_smooth(floor), np.zeros_like(self.is_live)
        for _ in range(MAX_STEPS):
            step /= self.ratio
            is_open &= 8 * self.noise / step < best.roughness
            if step < least or not is_open.any():
                break
            finer = self._read(direction, step)
            moved = np.abs(finer.falling - best.falling) + np.abs(finer.rising - best.rising)
            is_sharp = (moved < 1e-7 * finer.gap) & (size == 0 or step < size / 2**10)
            has_grown = np.where(is_open, finer.roughness > best.roughness, has_grown)
            best = Sounding(*np.where(is_open, finer, best))
            is_open &= ~best.is_smooth(floor) & ~is_sharp
        is_kink = best.gap > np.maximum(best.bend, 4 * best.blur)
        is_wild = has_grown | (best.roughness > 8 * self.ratio * best.blur)
        return best, ~best.is_smooth(floor) & (is_kink | is_wild)
