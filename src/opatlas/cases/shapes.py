"""Shapes and copies"""

import math
from typing import Any

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Sample, ones, right
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments
from opatlas.values.samples import BLOCK_EDGES, LONG_SIZES, ints, random_shape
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


# A size that means "keep x's" is the shape rule's business, so no kernel gets one.
class Reshape(Cases, of=ops.reshape):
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

    def kernel(self, x: Sample, rng: Random) -> Calls:
        yield from self.valid(x)
        for n in BLOCK_EDGES + LONG_SIZES:
            yield x(2, n), (n, 2)
        for shape in [random_shape(rng) for _ in range(6)]:
            yield x(*shape), (-1, shape[0])

    def mixed(self, m: Mix) -> Arguments:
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


class Squeeze(Cases, of=ops.squeeze):
    rejected = [(IndexError, (ones(1, 2), (2,))), (TypeError, (ones(1, 2), (0.5,)))]
    mistakes = {
        "ignores axis, and drops every axis of size 1": lambda x, axis: x.squeeze(),
        "takes an empty axis for one of size 1": (
            lambda x, axis: x.squeeze(axis) if x.size else x.ravel()
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(1), None
        yield x(2, 3), None
        yield x(1, 3, 1), None
        yield x(1, 3, 1), (0,)
        yield x(1, 3, 1), (-1,)
        yield x(1, 2, 1, 3, 1), (4, 0)
        yield x(2, 1, 0), None

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(n, 1, 2), (1,)

    def mixed(self, m: Mix) -> Arguments:
        [wide] = m.data((*m.shape[: m.axis], 1, *m.shape[m.axis :], 1))
        axes = m.choose("axes", {"one": (m.axis,), "two": (m.rank + 1, m.axis), "None": None})
        return wide, axes and m.spelled(axes, m.rank + 2)


class Unsqueeze(Cases, of=ops.unsqueeze):
    rejected = [(IndexError, (ones(2, 3), axes)) for axes in [(3,), (-4,), (3, 0)]]
    mistakes = {
        "counts a negative axis in x; it is an axis of the result": (
            lambda x, axis: np.expand_dims(x, [k + x.ndim if k < 0 else k for k in axis])
        ),
        "reads a list as places in the result, as NumPy does; they are put in one after another": (
            np.expand_dims
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(), (0,)
        for axes in [(0,), (2,), (-1,), (-3,), (0, 2), (2, 0), (-2, -1)]:
            yield x(2, 3), axes
        yield x(2, 0), (1,)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(n, 2), (1,)

    def mixed(self, m: Mix) -> Arguments:
        axis = m.axis + m.choose("new", {"before": 0, "after": 1})
        return m.x(), m.spelled([axis], m.rank + 1)


class Flatten(Cases, of=ops.flatten):
    rejected = [(ValueError, (ones(2, 3), 1, 0)), (IndexError, (ones(2, 3), 0, 2))]
    mistakes = {
        "ignores stop_axis, and merges up to the last axis": (
            lambda x, start, stop: x.reshape(*x.shape[:start], -1)
        ),
        "leaves stop_axis out; it is merged too": (
            lambda x, start, stop: x.reshape(*x.shape[:start], -1, *x.shape[stop:])
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(), 0, -1
        yield x(2, 3), 0, -1
        for start, stop in [(0, 1), (1, -1), (1, 1), (-3, -2)]:
            yield x(2, 3, 4), start, stop
        yield x(2, 3, 2, 2), 1, 2
        yield x(0, 2, 3), 1, 2

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(n, 2), 0, 1

    def mixed(self, m: Mix) -> Arguments:
        spans = {"rest": (m.axis, m.rank - 1), "front": (0, m.axis), "alone": (m.axis, m.axis)}
        return m.x(), *m.spelled(m.choose("span", spans))


class Transpose(Cases, of=ops.transpose):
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

    def mixed(self, m: Mix) -> Arguments:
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
        apart = ["same"] if moving else []
        return m.x(), m.spelled(m.choose("perm", moving | {"same": axes}, apart))


class Moveaxis(Cases, of=ops.moveaxis):
    rejected = [
        (ValueError, (ones(2, 3), (0, 1), (0,))),
        (ValueError, (ones(2, 3), (0, 1), (0, -2))),
        (IndexError, (ones(2, 3), (2,), (0,))),
    ]
    mistakes = {
        "swaps the two axes; the ones between them shift along": (
            lambda x, source, destination: x.swapaxes(*source, *destination)
        ),
        "moves from destination to source": (
            lambda x, source, destination: np.moveaxis(x, destination, source)
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(2, 3), (0,), (1,)
        yield x(2, 3), (1,), (-1,)
        yield x(2, 2, 2), (0,), (2,)
        yield x(2, 3, 4), (-1,), (0,)
        yield x(2, 3, 2, 4), (0, 1), (-1, 1)
        yield x(2, 0, 3), (0,), (2,)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(n, 2, 2), (0,), (2,)

    def mixed(self, m: Mix) -> Arguments:
        source, turn = m.axes(), m.choose("turn", {"back": -1, "on": 1})
        return m.x(), source, tuple((axis + turn) % m.rank for axis in source)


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
