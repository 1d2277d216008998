"""The cases of tile."""

import math

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Sample, ones
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments
from opatlas.values.samples import BLOCK_EDGES, LONG_SIZES, random_shape
from opatlas.values.shapes import Shape, pad_left, with_size


def _interleave(x: np.ndarray, repeats: Shape) -> np.ndarray:
    out = x.reshape(pad_left(x.shape, len(repeats)))
    for axis, count in enumerate(pad_left(repeats, x.ndim)):
        out = out.repeat(count, axis)
    return out


class Tile(Cases, of=ops.tile):
    rejected = [
        (ValueError, (ones(2), (-1,))),
        (ValueError, (ones(2, 3), (0, -1))),
        (ValueError, (ones(2, 0), (-1, 1))),
        (TypeError, (ones(2), (2.5,))),
        (TypeError, (ones(2), (True,))),
    ]
    mistakes = {
        "repeats each element (repeat_interleave); tile repeats the whole block": _interleave,
        "matches short repeats with the first axes; they belong to the last": (
            lambda x, repeats: np.tile(x, repeats + (1,) * (x.ndim - len(repeats)))
        ),
        "has the axes of the repeats swapped": lambda x, repeats: np.tile(x, repeats[::-1]),
        "lays the copies end to end in memory, which is right only along the first axis": (
            lambda x, repeats: np.resize(x, np.tile(x, repeats).shape)
        ),
        "treats 0 copies as 1": lambda x, repeats: np.tile(x, [n or 1 for n in repeats]),
    }

    def valid(self, x: Sample) -> Calls:
        for repeats in [(), (2,), (3,), (2, 3)]:
            yield x(), repeats
        for repeats in [(), (2,), (2, 3), (2, 1, 2), (0, 2)]:
            yield x(2, 3), repeats
        yield x(3), (1, 0, 2)
        yield x(2, 0), (1,)
        yield x(2, 100), (0,)
        yield x(100), (2,)
        yield x(120), (2, 2)
        yield x(12, 14), (1, 1)
        yield x(12, 14), (2, 3)
        yield x(2, 10, 5), (1, 1, 1)
        yield x(2, 10, 5), (2, 2)
        yield x(2, 4, 15), (2, 1, 4)
        yield x(2, 4, 5, 7), (3, 2, 1, 2)
        yield x(1, 2, 3, 4, 5), (1, 1, 1, 2, 1, 2, 1)
        yield x(1, 2, 3, 4, 5, 1, 2), (3, 2, 2, 1, 1, 2, 1)

    def kernel(self, x: Sample, rng: Random) -> Calls:
        yield from self.valid(x)
        yield x(2), (2,)
        yield x(2, 2), (2,)
        yield x(2, 1), (1, 3)
        yield x(2, 3), (3, 1)
        yield x(0, 3), (2, 2)
        for n in (4, 2, 100):
            yield x(n, 4, 5), (2, 1, 4)
        yield x(2, 3), (1, 1, 1)
        yield x(2, 3, 4), (3, 2, 1, 1, 1)
        yield x(4, 2, 2, 2, 6), (2, 3, 4, 5, 7)
        yield x(2, 2, 2, 2, 2, 6), (2, 2, 3, 4, 5, 7)
        for n in BLOCK_EDGES + LONG_SIZES:
            yield x(n), (2,)
        for n in (9, 33, 65, 257, 4096):
            yield x(2), (n,)
        yield x(33, 65), (2, 3)
        yield x(1025, 2), (2, 2)
        yield x(2, 1025), (2, 2)
        yield x(1, 2), (5000, 1)
        for _ in range(6):
            yield x(*random_shape(rng)), random_shape(rng, 3)

    def mixed(self, m: Mix) -> Arguments:
        once = (1,) * m.rank
        options = {
            "one": with_size(once, m.axis, 2),
            "short": with_size(once, m.axis, min(3, m.room))[m.axis :],
            "long": (2, *once),
            "every": (2,) * m.rank,
            "two": with_size(with_size(once, m.axis - 1 if m.axis else m.rank - 1, 2), m.axis, 3),
            "many": with_size(once, m.axis, 70),
            "none": once,
            "zero": with_size(once, m.axis, 0),
        }
        fits = {word: counts for word, counts in options.items() if math.prod(counts) <= m.room}
        return m.x(), m.choose("repeats", fits, apart=["zero"])
