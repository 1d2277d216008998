"""The cases of reshape, squeeze, unsqueeze and flatten."""

import math

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Sample, ones
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments
from opatlas.values.samples import BLOCK_EDGES, LONG_SIZES, random_shape
from opatlas.values.shapes import with_size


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
