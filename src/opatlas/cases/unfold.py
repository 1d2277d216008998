"""The cases of unfold and fold."""

import math
from typing import Any

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Rejected, Sample, ones, right
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments
from opatlas.values.shapes import Shape


def _channels_last(x: np.ndarray, *window: Shape) -> np.ndarray:
    out = right.unfold(x, *window)
    return out.reshape(*x.shape[:2], -1, out.shape[2]).swapaxes(1, 2).reshape(out.shape)


def _paddings_by_axis(x: np.ndarray, kernel: Shape, stride: Shape, pad: Shape, gaps: Shape) -> Any:
    return right.unfold(x, kernel, stride, (pad[0], pad[2], pad[1], pad[3]), gaps)


class Unfold(Cases, of=ops.unfold):
    ranks = (4,)
    rejected: Rejected = [
        (ValueError, (ones(1, 2, 2), (1, 1), (1, 1), (0, 0, 0, 0), (1, 1))),
        (ValueError, (ones(1, 1, 2, 2), (3, 3), (2, 2), (0, 0, 0, 0), (1, 1))),
        (ValueError, (ones(1, 1, 2, 2), (0, 1), (1, 1), (0, 0, 0, 0), (1, 1))),
        (ValueError, (ones(1, 1, 2, 2), (1, 1), (0, 1), (0, 0, 0, 0), (1, 1))),
    ]
    mistakes = {
        "puts the channels innermost in a column; they are outermost": _channels_last,
        "reads paddings as top, bottom, left, right; they are top, left, bottom, right": (
            _paddings_by_axis
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(1, 1, 2, 3), (2, 2), (1, 1), (0, 0, 0, 0), (1, 1)
        yield x(1, 2, 1, 3), (1, 2), (1, 1), (0, 0, 0, 0), (1, 1)
        yield x(1, 1, 3, 3), (2, 2), (1, 1), (0, 0, 0, 0), (1, 1)
        yield x(2, 2, 4, 5), (2, 3), (2, 1), (0, 0, 0, 0), (1, 1)
        yield x(1, 1, 2, 2), (2, 2), (1, 1), (1, 0, 1, 0), (1, 1)
        yield x(1, 1, 2, 2), (2, 1), (1, 1), (1, 0, 0, 2), (1, 1)
        yield x(1, 2, 5, 4), (2, 2), (2, 3), (1, 1, 1, 1), (2, 1)
        yield x(0, 1, 2, 2), (2, 2), (1, 1), (0, 0, 0, 0), (1, 1)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        if n < 2000:
            yield x(1, 2, 3, n), (2, 3), (1, 2), (1, 1, 1, 1), (1, 1)

    def mixed(self, m: Mix) -> Arguments:
        return m.x(), *self.window(m)

    def window(self, m: Mix) -> Arguments:
        windows = {"square": (2, 2), "wide": (1, 3), "pixel": (1, 1), "three": (3, 3)}
        fits = {word: size for word, size in windows.items() if size[0] * size[1] <= 2 * m.room}
        return (
            m.choose("kernel", fits),
            m.choose("strides", {"one": (1, 1), "two": (2, 2), "uneven": (1, 3)}),
            m.choose("paddings", {"none": (0,) * 4, "even": (1, 2, 1, 2), "uneven": (1, 0, 0, 2)}),
            m.choose("dilations", {"one": (1, 1), "two": (2, 2), "uneven": (1, 2)}),
        )


def _folding(make: Any, image: Shape, *window: Shape) -> Arguments:
    """The call that takes back the columns of a call of unfold."""
    columns = ops.unfold(np.zeros((0, 1, *image[2:])), *window).shape
    return *make((image[0], image[1] * columns[1], columns[2]), summed=True), image[2:], *window


def _fold_averaging(x: np.ndarray, *how: Shape) -> np.ndarray:
    return (right.fold(x, *how) / right.fold(np.ones(x.shape), *how).clip(1)).astype(x.dtype)


def _fold_overwriting(x: np.ndarray, image: Shape, kernel: Shape, *spacing: Shape) -> np.ndarray:
    shape = len(x), x.shape[1] // (kernel[0] * kernel[1]), *image
    out = np.zeros(1 + math.prod(shape), x.dtype)  # place 0 takes the padding
    out[right.unfold(np.arange(1, out.size).reshape(shape), kernel, *spacing)] = x
    return out[1:].reshape(shape)


def _fold_channels_last(x: np.ndarray, image: Shape, kernel: Shape, *spacing: Shape) -> np.ndarray:
    columns = x.reshape(len(x), kernel[0] * kernel[1], -1, x.shape[2]).swapaxes(1, 2)
    return right.fold(columns.reshape(x.shape), image, kernel, *spacing)


class Fold(Unfold, of=ops.fold):
    rejected = [
        (ValueError, (ones(*shape), (3, 3), (2, 2), (1, 1), (0, 0, 0, 0), (1, 1)))
        for shape in [(4, 4), (1, 3, 4), (1, 4, 5)]
    ]
    mistakes = {
        "takes the average where windows overlap; they are added": _fold_averaging,
        "overwrites where windows overlap; they are added": _fold_overwriting,
        "takes the channels to be innermost in a column; they are outermost": _fold_channels_last,
    }

    def valid(self, x: Sample) -> Calls:
        for image, *window in super().valid(x):
            yield _folding(x.each, image.shape, *window)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        for image, *window in super().sized(x, n, rng):
            yield _folding(x.each, image.shape, *window)

    def mixed(self, m: Mix) -> Arguments:
        return _folding(m.data, m.shape, *self.window(m))

    def adds(self, *args: Any) -> bool:
        return True
