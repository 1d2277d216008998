"""A route as arithmetic: each output is a constant, plus some elements times their weights."""

from typing import NamedTuple

import numpy as np

from opatlas.routing.ports import Port
from opatlas.values.dtypes import INEXACT, float_limits

NO_PARTNER = -1  # in a product, the second factor of a term that has only one
NOISE_ULPS = 64  # of the largest output: what a transform such as the FFT spreads over all of them


class Terms(NamedTuple):
    """Element `sources[k]` arrives at output `targets[k]`, times `weights[k]`. Targets ascend."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    constants: np.ndarray  # one for each output
    are_tidied: bool = False  # the weights were measured with noise, and then made round

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each output, the sum of one value for each of its terms."""
        if values.dtype.kind == "c":
            return self.total(values.real) + 1j * self.total(values.imag)
        return np.bincount(self.targets, values, minlength=len(self.constants))

    def misses(
        self, elements: np.ndarray, got: np.ndarray, outputs: list[Port], slack: float = 0
    ) -> np.ndarray:
        """The outputs that are not what these terms make of `elements`, as far as rounding goes."""
        arrived = elements[self.sources] * self.weights
        expected = self.constants + self.total(arrived)
        wrong = (got != expected) & ~(np.isnan(got) & np.isnan(expected))
        if not wrong.any():
            return wrong
        # A copy is exact, but each addition and each weight may round, and a sum may overflow.
        is_weighted = self.total(np.abs(self.weights) != 1) > 0
        roundings = self.total(arrived != 0) - (self.constants == 0) + 3 * is_weighted
        moving = self.total(np.abs(arrived))
        scale = moving + np.abs(np.nan_to_num(self.constants, posinf=0, neginf=0))
        for port in outputs:
            part, dtype = port.numbers, port.values.dtype
            gap = np.abs(got[part] - expected[part])
            if dtype in INEXACT:
                info = float_limits(dtype)
                allowed = (roundings[part].clip(0) * float(info.eps) + slack) * scale[part]
                allowed += (is_weighted[part] + slack) * float(info.tiny)
                if (self.are_tidied or is_weighted.any()) and info.bits > 16:
                    allowed += NOISE_ULPS * float(info.eps) * np.abs(arrived).max()
                reach = np.maximum(moving[part], np.abs(expected[part]) * (moving[part] > 0))
                wrong[part] &= ~(gap <= allowed) & ~(reach > float(info.max))
            elif dtype.kind in "iu":
                wrong[part] &= gap % 2.0 ** (8 * dtype.itemsize) != 0  # integers wrap round
        return wrong
