"""The cases of scatter and scatter_nd_add."""

import math
from functools import partial
from typing import Any

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Indexed, Random, Sample, has_duplicates, ones, right
from opatlas.cases.gather import GatherNd
from opatlas.cases.mixing import ROOM, Mix
from opatlas.core.registry import Arguments
from opatlas.values.samples import ints
from opatlas.values.shapes import Shape
from opatlas.values.sums import sum_rows


def _scattering(x: Sample, shape: Shape, index: np.ndarray, overwrite: bool) -> Arguments:
    target, updates = x.each(shape, index.shape[:1] + shape[1:], summed=not overwrite)
    return target, index, updates, overwrite


def _scatter_onto(x: Any, index: Any, updates: Any, overwrite: bool) -> np.ndarray:
    if overwrite:
        return right.scatter(x, index, updates)
    return x + sum_rows(updates, index.astype(np.int64) % len(x), len(x))


def _scatter_backwards(x: Any, index: Any, updates: Any, overwrite: bool) -> np.ndarray:
    return right.scatter(x, index[::-1], updates[::-1], overwrite)


def _scatter_paying_every_update(
    g: Any, x: Any, index: Any, updates: Any, overwrite: bool
) -> list[np.ndarray]:
    return [right.scatter(g, index, np.zeros_like(updates)), g[index]]


class Scatter(Indexed, of=ops.scatter):
    rejected = [
        (IndexError, (ones(3), ints([3, 0]), ones(2), True)),
        (ValueError, (ones(3), ints([0]), ones(2), True)),
        (ValueError, (ones(3, 2), ints([0]), ones(1, 1), True)),
        (TypeError, (ones(3), ints([0]), ones(1, dtype="float32"), True)),
    ]
    mistakes = {
        "adds onto the row of x; with overwrite=False the row is cleared first": _scatter_onto,
        "keeps the first of several updates to a row; the last one wins": _scatter_backwards,
        "lets duplicates overwrite each other; with overwrite=False they are added": (
            lambda x, index, updates, overwrite: right.scatter(x, index, updates)
        ),
    }
    wrong_gradients = {
        "gives a gradient to an update that was overwritten; it gets 0": (
            _scatter_paying_every_update
        ),
    }

    def valid(self, x: Sample) -> Calls:
        def both_ways(shape: Shape, index: np.ndarray) -> list[Arguments]:
            return [_scattering(x, shape, index, overwrite) for overwrite in (True, False)]

        yield from both_ways((3,), ints([2, 0]))
        yield from both_ways((3,), ints([1, 1]))
        yield from both_ways((3,), ints([-1, 0, 2]))
        yield from both_ways((3, 2), ints([2, 0, 2], "int32"))
        yield from both_ways((2, 2), ints([]))
        yield from both_ways((3, 1, 2), ints([1]))
        yield from both_ways((0, 2), ints([]))

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield _scattering(x, (n, 2), rng.integers(0, n, n), True)
        yield _scattering(x, (n, 2), rng.integers(0, n, n), False)
        if n == 4097:
            target, updates = ones(2, 1, dtype=x.dtype), ones(4096, 1, dtype=x.dtype)
            yield target, ones(4096, dtype="int64"), updates, False

    def mixed(self, m: Mix) -> Arguments:
        overwrite = m.choose("overwrite", {"True": True, "False": False})
        m.length, *row = m.shape  # it acts on the first axis, whichever is asked for
        count = m.indices(math.prod(row), most=m.length if overwrite else ROOM)
        target, updates = m.data(m.shape, (count, *row), summed=not overwrite)
        return target, (m.writes if overwrite else m.index)((count,), m.length), updates, overwrite

    def rests_on(self, *args: Any) -> dict[str, bool]:
        target, index, _, overwrite = args
        races = overwrite and has_duplicates(index.ravel(), len(target), 0)
        return super().rests_on(*args) | {"duplicate-writes": races}

    def adds(self, *args: Any) -> bool:
        return not args[-1]


def _adding(make: Any, shape: Shape, index: np.ndarray) -> Arguments:
    target, updates = make(shape, index.shape[:-1] + shape[index.shape[-1] :], summed=True)
    return target, index, updates


def _add_at(target: Any, index: Any, updates: Any, onto: bool, duplicates: bool) -> np.ndarray:
    out, key = target.copy(), tuple(np.moveaxis(index, -1, 0))
    if not onto:
        out[key] = 0
    if duplicates:
        np.add.at(out, key, updates)
    else:
        out[key] += updates
    return out


class ScatterNdAdd(GatherNd, of=ops.scatter_nd_add):
    rejected = [
        (IndexError, (ones(2, 3), ints([[0, 3]]), ones(1))),
        (ValueError, (ones(2, 3), ints([[0, 0, 0]]), ones(1))),
        (ValueError, (ones(2, 3), ints([[0]]), ones(1, 2))),
        (TypeError, (ones(2), ints([[0]]), ones(1, dtype="float32"))),
    ]
    mistakes = {
        "lets duplicates overwrite each other, as x[index] += updates does; all are added": (
            partial(_add_at, onto=True, duplicates=False)
        ),
        "clears a place first, as scatter does; what was there stays in the sum": (
            partial(_add_at, onto=False, duplicates=True)
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield from (_adding(x.each, target.shape, index) for target, index in super().valid(x))
        yield _adding(x.each, (0, 2), ones(0, 1, dtype="int64"))

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield _adding(x.each, (2, n), rng.integers(0, [2, n], (n, 2)))

    def mixed(self, m: Mix) -> Arguments:
        return _adding(m.data, m.shape, self.addresses(m))

    def adds(self, *args: Any) -> bool:
        return True
