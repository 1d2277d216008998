"""The cases of pixel_shuffle and pixel_unshuffle."""

import math
from typing import Any

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Sample, ones, right
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments
from opatlas.values.shapes import Shape


def _dealt(x: np.ndarray, groups: int, layout: str) -> np.ndarray:
    """Cut the channels into groups, and deal them together."""
    axis = layout.index("C")
    last = np.moveaxis(x, axis, -1)
    dealt = last.reshape(*last.shape[:3], groups, -1).swapaxes(3, 4).reshape(last.shape)
    return np.moveaxis(dealt, -1, axis)


def _pixel_mistakes(kernel: Any, other_order: Any) -> dict[str, Any]:
    def turned(x: np.ndarray, layout: str) -> np.ndarray:
        return x.swapaxes(layout.index("H"), layout.index("W"))

    return {
        "has the channel innermost in the depth, as TensorFlow does; put it outermost": other_order,
        "swaps the rows and the columns of each block": (
            lambda x, r, layout: turned(kernel(turned(x, layout), r, layout), layout)
        ),
        "only changes the shape, as reshape does": lambda x, *how: x.reshape(kernel(x, *how).shape),
    }


class PixelShuffle(Cases, of=ops.pixel_shuffle):
    ranks = (4,)
    rejected = [
        (ValueError, (ones(4, 2, 2), 2, "NCHW")),
        (ValueError, (ones(1, 6, 3, 2), 2, "NCHW")),
        (ValueError, (ones(1, 4, 2, 2), 0, "NCHW")),
        (ValueError, (ones(1, 4, 2, 2), 2, "CHWN")),
    ]
    mistakes = _pixel_mistakes(
        right.pixel_shuffle, lambda x, r, at: right.pixel_shuffle(_dealt(x, r * r, at), r, at)
    )

    def shape(self, r: int, n: int, c: int, h: int, w: int) -> Shape:
        """That of x, if there are h × w blocks in each of c channels."""
        return n, c * r * r, h, w

    def call(self, x: Any, sizes: Shape, r: int, layout: str) -> Arguments:
        shape = self.shape(r, *sizes)
        return x(*(shape["NCHW".index(axis)] for axis in layout)), r, layout

    def valid(self, x: Sample) -> Calls:
        for layout in ("NCHW", "NHWC"):
            yield self.call(x, (1, 1, 1, 1), 2, layout)
            yield self.call(x, (1, 2, 1, 1), 2, layout)
            yield self.call(x, (1, 2, 2, 3), 1, layout)
            yield self.call(x, (2, 2, 2, 3), 2, layout)
            yield self.call(x, (1, 2, 1, 2), 3, layout)
        yield self.call(x, (0, 1, 2, 2), 2, "NCHW")

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield self.call(x, (1, 1, 1, n), 2, "NCHW")

    def mixed(self, m: Mix) -> Arguments:
        r = m.choose("factor", {"two": 2, "three": 3, "four": 4, "one": 1}, apart=["one"])
        layout = m.word("data_format", "NCHW", "NHWC")
        sizes = [*m.shape]
        while math.prod(sizes) * r * r > math.prod(m.shape) * m.room:
            sizes[sizes.index(max(sizes))] //= 2
        return self.call(lambda *shape: m.data(shape)[0], (*sizes,), r, layout)

    def rests_on(self, *args: Any) -> dict[str, bool]:
        return {"channels-last": "NHWC" in args[2:]}


class PixelUnshuffle(PixelShuffle, of=ops.pixel_unshuffle):
    mistakes = _pixel_mistakes(
        right.pixel_unshuffle,
        lambda x, r, at: _dealt(right.pixel_unshuffle(x, r, at), x.shape[at.index("C")], at),
    )

    def shape(self, r: int, n: int, c: int, h: int, w: int) -> Shape:
        return n, c, h * r, w * r
