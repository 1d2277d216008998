"""The cases of expand, meshgrid and repeat_interleave."""

import math

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Sample, ones
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments
from opatlas.values.samples import BLOCK_EDGES, LONG_SIZES, ints, random_shape
from opatlas.values.shapes import with_size


class Expand(Cases, of=(ops.expand, ops.broadcast_to)):
    rejected = [
        (ValueError, (ones(2, 3), shape)) for shape in [(3,), (1, 3), (4, 3), (-2, 3), (-1, 2, 3)]
    ]
    mistakes = {
        "lays the copies end to end in memory, which is right only for leading axes": np.resize,
        "repeats each element, which is right only for trailing axes": (
            lambda x, shape: x.repeat(math.prod(shape) // x.size).reshape(shape)
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(), ()
        yield x(), (2, 3)
        yield x(1, 3), (0, 3)
        yield x(1, 0), (2, 0)
        yield x(2, 3), (2, 3)
        yield x(3), (2, 3)
        yield x(2, 1), (2, 3)
        yield x(2), (2, 2)
        yield x(2, 1, 3), (2, 2, 4, 3)

    def kernel(self, x: Sample, rng: Random) -> Calls:
        yield from self.valid(x)
        for n in BLOCK_EDGES + LONG_SIZES:
            yield x(n, 1), (n, 2)
        yield x(1025), (3, 1025)
        yield x(1, 2), (4096, 2)
        yield x(2, 1), (2, 4096)
        for shape in [random_shape(rng) for _ in range(6)]:
            yield x(*[int(rng.choice([1, size])) for size in shape]), (2, *shape)

    def mixed(self, m: Mix) -> Arguments:
        alone = with_size((1,) * m.rank, m.axis, m.length)
        shapes = {
            "axis": (with_size(m.shape, m.axis, 1), m.shape),
            "others": (alone, m.shape),
            "leading": (alone[m.axis :], m.shape),
            "batch": (m.shape, (2, *m.shape)),
            "nothing": (m.shape, m.shape),
        }
        small, large = m.choose("stretched", shapes)
        return m.data(small)[0], large


class Meshgrid(Cases, of=ops.meshgrid):
    ranks = range(1, 5)  # of each result
    rejected = [
        (ValueError, ([],)),
        (ValueError, ([ones(2, 2), ones(2)],)),
        (TypeError, ([ones(2), ones(2, dtype="float32")],)),
    ]
    mistakes = {
        "swaps the first two axes, as NumPy does by default": lambda args: [*np.meshgrid(*args)],
        "does not broadcast the vectors": lambda args: [
            *np.meshgrid(*args, indexing="ij", sparse=True)
        ],
    }

    def valid(self, x: Sample) -> Calls:
        for sizes in [(3,), (2, 2), (2, 3), (3, 1), (2, 0), (2, 3, 4)]:
            yield (x.each(*zip(sizes)),)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield (x.each((n,), (2,)),)

    def mixed(self, m: Mix) -> Arguments:
        return (m.data(*zip(m.shape)),)


class RepeatInterleave(Cases, of=ops.repeat_interleave):
    rejected = [
        (ValueError, (ones(3), -1, 0)),
        (ValueError, (ones(3), ints([1, -1, 2]), 0)),
        (ValueError, (ones(3), ints([1, 2]), 0)),
        (TypeError, (ones(3), 2.5, 0)),
        (IndexError, (ones(3), 2, 1)),
    ]
    mistakes = {
        "repeats the whole block (tile); each element is repeated where it stands": (
            lambda x, repeats, axis: np.concatenate([x] * repeats, axis)
        ),
        "treats 0 copies as 1": lambda x, repeats, axis: x.repeat(np.maximum(repeats, 1), axis),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(), 2, None
        yield x(2), 2, 0
        yield x(2, 2), 2, -1
        yield x(2, 3), 3, 0
        yield x(2, 3), 2, None
        yield x(2, 3), 1, 1
        yield x(2, 3), 0, 0
        yield x(0, 3), 2, 1
        yield x(2, 3, 2), 2, -2
        yield x(3), ints([1, 0, 2]), 0
        yield x(2, 3), ints([2, 1, 3], "int32"), -1

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(n, 2), rng.integers(0, 4, n), 0
        yield x(2), n, 0

    def mixed(self, m: Mix) -> Arguments:
        is_flat = m.choose("axis", {"given": False, "None": True})
        counts = m.rng.integers(0, 4, math.prod(m.shape) if is_flat else m.length)
        counts[0] = 2
        options = {"two": 2, "one": 1, "each": counts, "zero": 0}
        if m.room > 70:
            options["many"] = 70
        repeats = m.choose("repeats", options, apart=["zero"])
        repeats = m.typed(counts) if repeats is counts else repeats
        return m.x(), repeats, None if is_flat else m.one_axis()
