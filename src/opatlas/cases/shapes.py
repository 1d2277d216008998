"""Shapes and copies"""

import math

import numpy as np

from opatlas.cases.base import WIDTH, Calls, Cases, Random, Sample, ones, x
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Case
from opatlas.ops.repeat import repeat_interleave
from opatlas.ops.reshape import expand, reshape
from opatlas.ops.tile import tile
from opatlas.ops.transpose import transpose
from opatlas.values.samples import BLOCK_EDGES, LONG_SIZES, ints, random_shape
from opatlas.values.shapes import Shape, pad_left, with_size


def _interleave(x: np.ndarray, repeats: Shape) -> np.ndarray:
    out = x.reshape(pad_left(x.shape, len(repeats)))
    for axis, count in enumerate(pad_left(repeats, x.ndim)):
        out = out.repeat(count, axis)
    return out


class Tile(Cases, of=tile):
    example = x(2, 2), (2, 2)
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

    def mixed(self, m: Mix) -> Case:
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

    def scaled(self, x: Sample, n: int, rng: Random) -> Case:
        return x(n // 2, WIDTH // 2), (2, 2)


# A size that means "keep x's" is the shape rule's business, so no kernel gets one.
class Reshape(Cases, of=reshape):
    example = x(2, 3), (3, 2)
    rejected = [
        (ValueError, (ones(2, 3), shape)) for shape in [(4,), (4, -1), (-1, -1), (-2, 3), (2, 3, 0)]
    ]
    mistakes = {
        "reads and writes down the columns; the order is along the rows": (
            lambda x, shape: x.reshape(shape, order="F")
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(), ()
        yield x(), (1, 1)
        yield x(1), ()
        yield x(2, 0), (0, 5)
        yield x(2, 0), (-1, 3)
        yield x(2, 3), (3, 2)
        yield x(2, 3), (-1,)
        yield x(6), (2, 1, 3)
        yield x(2, 3, 4), (4, -1, 2)

    def rare(self, x: Sample) -> Calls:
        yield x(2, 0), (0, -1)
        yield x(2, 3, 4), (0, -1)

    def kernel(self, x: Sample, rng: Random) -> Calls:
        yield from self.valid(x)
        for n in BLOCK_EDGES + LONG_SIZES:
            yield x(2, n), (n, 2)
        for shape in [random_shape(rng) for _ in range(6)]:
            yield x(*shape), (-1, shape[0])

    def mixed(self, m: Mix) -> Case:
        before, after = m.shape[: m.axis], m.shape[m.axis :]
        shapes = {
            "flat": (math.prod(m.shape),),
            "merged": (*before, math.prod(after)),
            "backwards": m.shape[::-1],
            "opened": (*before, 1, *after),
            "same": m.shape,
        }
        shape = m.choose("shape", shapes)
        inferred = with_size(shape, m.axis % len(shape), -1)
        return m.x(), m.choose("sizes", {"given": shape, "inferred": inferred})

    def scaled(self, x: Sample, n: int, rng: Random) -> Case:
        return x(n, WIDTH), (-1, 2)


class Transpose(Cases, of=transpose):
    example = x(2, 3), (1, 0)
    rejected = [
        (ValueError, (ones(2, 3, 2), (1, 0))),
        (ValueError, (ones(2, 3), (0, 0))),
        (IndexError, (ones(2, 3), (0, 2))),
    ]
    mistakes = {
        "sends axis k to place perm[k]; it is axis perm[k] that comes to place k": (
            lambda x, perm: np.moveaxis(x, range(x.ndim), perm)
        ),
        "only changes the shape, as reshape does": (
            lambda x, perm: x.reshape(x.transpose(perm).shape)
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(), ()
        yield x(3), (0,)
        yield x(2, 3), (0, 1)
        yield x(2, 3), (1, 0)
        yield x(2, 2), (-1, 0)
        yield x(2, 2, 2), (1, 2, 0)
        yield x(2, 3, 4), (2, 0, 1)
        yield x(2, 0, 3), (2, 1, 0)
        yield x(2, 3, 2, 4), (0, 2, 1, 3)
        yield x(2, 1, 3, 2, 1, 2), (5, 0, 3, 1, 4, 2)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(n, 35 if n < 300 else 2), (1, 0)

    def mixed(self, m: Mix) -> Case:
        axes = [*range(m.rank)]
        others = [axis for axis in axes if axis != m.axis]
        orders = {
            "last": [*others, m.axis],
            "first": [m.axis, *others],
            "matrix": [*axes[:-2], *axes[-2:][::-1]],
            "backwards": axes[::-1],
            "rolled": [*axes[1:], 0],
        }
        # Most kernels have nothing to do when no axis moves, so that would hide their faults.
        moving = {word: order for word, order in orders.items() if order != axes}
        return m.x(), m.spelled(
            m.choose("perm", moving | {"same": axes}, apart=["same"] * bool(moving))
        )

    def scaled(self, x: Sample, n: int, rng: Random) -> Case:
        return x(n, WIDTH), (1, 0)


class Expand(Cases, of=expand):
    example = x(3), (3, 3)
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

    def rare(self, x: Sample) -> Calls:
        yield x(1, 3), (2, -1)

    def kernel(self, x: Sample, rng: Random) -> Calls:
        yield from self.valid(x)
        for n in BLOCK_EDGES + LONG_SIZES:
            yield x(n, 1), (n, 2)
        yield x(1025), (3, 1025)
        yield x(1, 2), (4096, 2)
        yield x(2, 1), (2, 4096)
        for shape in [random_shape(rng) for _ in range(6)]:
            yield x(*[int(rng.choice([1, size])) for size in shape]), (2, *shape)

    def mixed(self, m: Mix) -> Case:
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

    def scaled(self, x: Sample, n: int, rng: Random) -> Case:
        return x(n, 1), (n, WIDTH)


class RepeatInterleave(Cases, of=repeat_interleave):
    example = x(2, 2), 2, 1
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

    def mixed(self, m: Mix) -> Case:
        is_flat = m.choose("axis", {"given": False, "None": True})
        counts = m.rng.integers(0, 4, math.prod(m.shape) if is_flat else m.length)
        counts[0] = 2
        options = {"two": 2, "one": 1, "each": counts, "zero": 0} | (
            {"many": 70} if m.room > 70 else {}
        )
        repeats = m.choose("repeats", options, apart=["zero"])
        repeats = m.typed(counts) if repeats is counts else repeats
        return m.x(), repeats, None if is_flat else m.one_axis()

    def scaled(self, x: Sample, n: int, rng: Random) -> Case:
        return x(n // 2, WIDTH), 2, 0
