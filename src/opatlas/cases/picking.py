"""Picking and placing"""

import math
from functools import partial
from typing import Any

import numpy as np

from opatlas.cases.base import WIDTH, Calls, Cases, Random, Rejected, Sample, on_arrays, ones, x
from opatlas.cases.mixing import ROOM, Mix
from opatlas.core.registry import Case
from opatlas.ops.along_axis import put_along_axis, take_along_axis
from opatlas.ops.combining import COMBINE
from opatlas.ops.gather import gather, gather_nd, index_select
from opatlas.ops.scatter import scatter, scatter_nd_add
from opatlas.ops.where import masked_fill, masked_select, where
from opatlas.values.samples import ints
from opatlas.values.shapes import Shape, with_size
from opatlas.values.sums import sum_rows

_take, _put = on_arrays(take_along_axis), on_arrays(put_along_axis)
_gather_nd, _scatter = on_arrays(gather_nd), on_arrays(scatter)


class Indexed(Cases):
    """An operator whose second argument is an index."""

    def rests_on(self, *args: Any) -> dict[str, bool]:
        return {"negative-indices": bool((args[1] < 0).any())}


def _has_duplicates(index: np.ndarray, size: int, axis: int) -> bool:
    return not np.diff(np.sort(index % max(size, 1), axis), axis=axis).all()


def _slice_size(m: Mix) -> int:
    return math.prod(m.shape) // m.length


class Gather(Indexed, of=gather):
    example = x(3, 2), ints([2, 0, 2]), 0
    rejected = [
        (IndexError, (ones(3), ints([3]), 0)),
        (IndexError, (ones(3), ints([-4]), 0)),
        (IndexError, (ones(3), ints([0]), 1)),
        (ValueError, (ones(3), ints([[0, 1]]), 0)),
        (TypeError, (ones(3), ones(1), 0)),
    ]
    mistakes = {
        "clamps a negative index to 0; it counts from the end": (
            lambda x, index, axis: x.take(index, axis, mode="clip")
        ),
        "ignores axis": lambda x, index, axis: x[index],
    }

    def valid(self, x: Sample) -> Calls:
        yield x(2), ints([0, 0]), 0
        yield x(3), ints([2, 0]), 0
        yield x(3), ints([-1, 2, -3]), 0
        yield x(3, 2), ints([2, 0, 2], "int32"), 0
        yield x(2, 3), ints([1, 1, 0, 2]), -1
        yield x(2, 3), ints(1), 1
        yield x(3, 2), ints([]), 0
        yield x(2, 3, 2), ints([2, 0, 0]), 1

    def rare(self, x: Sample) -> Calls:
        yield x(3), ints([[0], [2]]), None

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(n, 2), rng.integers(0, n, n + 1), 0
        if n == 4097:
            yield x(2, 1), ones(4096, dtype="int64"), 0
        if n in (33, 1025):
            yield x(3, n), ints([2, 0, 2]), 0

    def mixed(self, m: Mix) -> Case:
        return m.x(), m.index((m.indices(_slice_size(m)),), m.length), m.one_axis()

    def rests_on(self, *args: Any) -> dict[str, bool]:
        return super().rests_on(*args) | {"scalar-index": not args[1].ndim}

    def scaled(self, x: Sample, n: int, rng: Random) -> Case:
        return x(n, WIDTH), rng.integers(0, n, n)


class IndexSelect(Gather, of=index_select):
    chapter = "gather"

    def valid(self, x: Sample) -> Calls:
        yield from (call for call in super().valid(x) if call[1].ndim)

    def rare(self, x: Sample) -> Calls:
        yield x(2, 3), ints(1), 1


class GatherNd(Indexed, of=gather_nd):
    example: Case = x(2, 3), ints([[1, 2], [0, 0]])
    rejected: Rejected = [
        (IndexError, (ones(2, 3), ints([[0, 3]]))),
        (ValueError, (ones(2, 3), ints([[0, 0, 0]]))),
        (ValueError, (ones(2, 3), ints(0))),
    ]
    mistakes = {
        "reads an address down the first axis of index; it lies along the last": (
            lambda x, index: x[tuple(index)]
        ),
        "reads each address backwards": lambda x, index: _gather_nd(x, index[..., ::-1]),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(2, 3), ints([1, 2])
        yield x(2, 3), ints([[0, 1], [1, 0], [0, 1]], "int32")
        yield x(2, 3), ints([[-1, -3]])
        yield x(3, 2), ints([[2], [0], [2]])
        yield x(2, 3, 2), ints([[[1, 2]], [[0, 1]]])
        yield x(2, 3), ones(0, 1, dtype="int64")

    def rare(self, x: Sample) -> Calls:
        yield x(2), ones(3, 0, dtype="int64")

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(2, n), rng.integers(0, [2, n], (n, 2))

    def mixed(self, m: Mix) -> Case:
        return m.x(), self.addresses(m)

    def addresses(self, m: Mix) -> np.ndarray:
        addressed, rest = m.shape[: m.axis + 1], m.shape[m.axis + 1 :]
        count = m.indices(math.prod(rest))
        batch = m.choose("addresses", {"line": (count,), "table": (2, (count + 1) // 2)})
        return m.index((*batch, len(addressed)), np.array(addressed))

    def scaled(self, x: Sample, n: int, rng: Random) -> Case:
        return x(n, WIDTH), rng.integers(0, n, (n, 1))


# The shape of arr, the indices and the axis.
_PICKS: list[tuple[Shape, np.ndarray, int]] = [
    ((3,), ints([2, 0]), 0),
    ((2, 3), ints([[2], [0]]), 1),
    ((2, 3), ints([[1, 0, 1]]), 0),
    ((2, 3), ints([[1, 1], [-1, 0]]), -1),
    ((2, 3), ints([[2, 0]], "int32"), 1),
    ((2, 3), ints([[], []]), 1),
    ((2, 3, 2), ints([[[2, 0], [2, 1]], [[0, 0], [1, 2]]]), 1),
    ((0, 3), ones(0, 1, dtype="int64"), 1),
]


class TakeAlongAxis(Indexed, of=take_along_axis):
    example = x(2, 3), ints([[2], [0]]), 1, True
    rejected = [
        (IndexError, (ones(2, 3), ints([[3], [0]]), 1, True)),
        (ValueError, (ones(2, 3), ints([0, 1]), 1, True)),
        (ValueError, (ones(3, 3), ints([[0], [1]]), 1, True)),
        (ValueError, (ones(1, 3), ints([[0], [1]]), 1, False)),
    ]
    mistakes = {
        "does not broadcast the indices, like torch.gather": (
            lambda arr, indices, axis, broadcast: _take(arr, indices, axis, False)
        ),
        "picks whole slices, as gather does": (
            lambda arr, indices, axis, broadcast: arr.take(indices.ravel(), axis)
        ),
    }

    def valid(self, x: Sample) -> Calls:
        for shape, indices, axis in _PICKS:
            yield x(*shape), indices, axis, True
        yield x(1, 3), ints([[2], [0], [2]]), 1, True
        yield x(2, 3), ints([[2, 0]]), 1, False

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(2, n), rng.integers(0, n, (2, n)), 1, True

    def mixed(self, m: Mix) -> Case:
        shapes = {"full": (m.shape, True), "unbroadcast": (m.shape, False)}
        if m.rank > 1:
            shapes["line"] = (1,) * m.rank, True
            shapes["corner"] = tuple(max(n - 1, 1) for n in m.shape), False
        shape, broadcast = m.choose("form", shapes)
        shape = with_size(shape, m.axis, m.indices(_slice_size(m)))
        return m.x(), m.index(shape, m.length, m.axis), m.one_axis(), broadcast

    def scaled(self, x: Sample, n: int, rng: Random) -> Case:
        return x(n, WIDTH), rng.integers(0, WIDTH, (n, WIDTH // 2)), 1


def _putting(x: Sample, shape: Shape, indices: np.ndarray, axis: int, reduce: str) -> Case:
    arr, values = x.each(shape, indices.shape, summed=reduce == "add")
    return arr, indices, values, axis, reduce


def _combining(m: Mix, reduce: str) -> Case:
    """Nothing ties and no product rounds, so the order of the writes cannot matter."""
    shape, m.may_repeat = with_size(m.shape, m.axis, min(m.length, 40)), False
    ranks = m.rng.random(shape).argsort(m.axis)
    factors = np.array([2, 0, 4, -1, *[1] * 36])
    values = factors[ranks] if reduce == "mul" else 2 * ranks + 1
    arr = 2 * m.rng.integers(0, shape[m.axis] + 1, m.shape)
    indices = m.index(shape, m.length, m.axis)
    return arr.astype(m.dtype), indices, values.astype(m.dtype), m.one_axis(), reduce


def _put_losing_duplicates(arr: Any, indices: Any, values: Any, axis: int, reduce: str) -> Any:
    return _put(arr, indices, values + _take(arr, indices, axis) * (reduce == "add"), axis)


def _put_paying_every_value(
    g: Any, arr: Any, indices: Any, values: Any, axis: int, reduce: str
) -> list[np.ndarray]:
    return [_put(g, indices, np.zeros_like(values), axis, reduce), _take(g, indices, axis)]


class PutAlongAxis(Indexed, of=put_along_axis):
    example = _putting(x, (2, 3), ints([[2], [0]]), 1, "assign")
    rejected = [
        (IndexError, (ones(2, 3), ints([[3], [0]]), ones(), 1, "assign")),
        (ValueError, (ones(1, 3), ints([[2], [0]]), ones(), 1, "assign")),
        (ValueError, (ones(2, 3), ints([[2], [0]]), ones(2), 1, "assign")),
        (ValueError, (ones(2, 3), ints([[2], [0]]), ones(), 1, "subtract")),
    ]
    mistakes = {
        "lets duplicates overwrite each other; with 'add' they are added": _put_losing_duplicates,
    }
    wrong_gradients = {
        "gives a gradient to a value that was overwritten; it gets 0": _put_paying_every_value,
    }

    def valid(self, x: Sample) -> Calls:
        for pick in _PICKS:
            yield _putting(x, *pick, "assign")
            yield _putting(x, *pick, "add")
        arr, value = x.each((2, 3), ())
        yield arr, ints([[2], [0]]), value, 1, "assign"

    def rare(self, x: Sample) -> Calls:
        arr, values = x.each((2, 3), (2, 3), summed=True)
        for reduce in ("add", "mul", "amin", "amax"):
            yield arr, ints([[1, 1, 1], [-1, 0, 2]]), values, 1, reduce, reduce != "add"
        yield arr, ints([[1, 1, 0]]), values[0, :1], 1, "mul", False
        yield arr, ints([[1, 1]]), values, 1, "assign", True, False

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield _putting(x, (2, n), rng.integers(0, n, (2, n)), 1, "assign")
        yield _putting(x, (2, n), rng.integers(0, n, (2, n)), 1, "add")

    def mixed(self, m: Mix) -> Case:
        words = {word: word for word in ("assign", "add", *COMBINE)}
        if (reduce := m.choose("reduce", words, optional=COMBINE)) in COMBINE:
            return _combining(m, reduce)
        adds = reduce == "add"
        count = m.indices(_slice_size(m), most=m.length)  # past that, Paddle does not broadcast
        full, line = (with_size(shape, m.axis, count) for shape in (m.shape, (1,) * m.rank))
        forms = {"full": (full, full), "scalar": (full, ())}
        places, values = m.choose("form", forms | ({"line": (line, full)} if m.rank > 1 else {}))
        arr, updates = m.data(m.shape, values, summed=adds)
        indices = (m.index if adds else m.writes)(places, m.length, m.axis)
        return arr, indices, updates, m.one_axis(), reduce

    def rests_on(self, *args: Any) -> dict[str, bool]:
        arr, indices, _, axis, reduce = args[:5]
        races = reduce == "assign" and _has_duplicates(indices, arr.shape[axis], axis)
        rules = {"duplicate-writes": races, "more-reductions": reduce in COMBINE}
        return super().rests_on(*args) | rules

    def scaled(self, x: Sample, n: int, rng: Random) -> Case:
        return x(n, WIDTH), rng.integers(0, WIDTH, (n, 4)), x(n, 4), 1

    def adds(self, *args: Any) -> bool:
        return args[4] == "add"


def _scattering(x: Sample, shape: Shape, index: np.ndarray, overwrite: bool) -> Case:
    target, updates = x.each(shape, index.shape[:1] + shape[1:], summed=not overwrite)
    return target, index, updates, overwrite


def _scatter_onto(x: Any, index: Any, updates: Any, overwrite: bool) -> np.ndarray:
    if overwrite:
        return _scatter(x, index, updates)
    return x + sum_rows(updates, index.astype(np.int64) % len(x), len(x))


def _scatter_paying_every_update(
    g: Any, x: Any, index: Any, updates: Any, overwrite: bool
) -> list[np.ndarray]:
    return [_scatter(g, index, np.zeros_like(updates)), g[index]]


class Scatter(Indexed, of=scatter):
    example = _scattering(x, (3, 2), ints([1]), True)
    rejected = [
        (IndexError, (ones(3), ints([3, 0]), ones(2), True)),
        (ValueError, (ones(3), ints([0]), ones(2), True)),
        (ValueError, (ones(3, 2), ints([0]), ones(1, 1), True)),
        (TypeError, (ones(3), ints([0]), ones(1, dtype="float32"), True)),
    ]
    mistakes = {
        "adds onto the row of x; with overwrite=False the row is cleared first": _scatter_onto,
        "keeps the first of several updates to a row; the last one wins": (
            lambda x, index, updates, overwrite: _scatter(x, index[::-1], updates[::-1], overwrite)
        ),
        "lets duplicates overwrite each other; with overwrite=False they are added": (
            lambda x, index, updates, overwrite: _scatter(x, index, updates)
        ),
    }
    wrong_gradients = {
        "gives a gradient to an update that was overwritten; it gets 0": (
            _scatter_paying_every_update
        ),
    }

    def valid(self, x: Sample) -> Calls:
        def both_ways(shape: Shape, index: np.ndarray) -> list[Case]:
            return [_scattering(x, shape, index, overwrite) for overwrite in (True, False)]

        yield from both_ways((3,), ints([2, 0]))
        yield from both_ways((3,), ints([1, 1]))
        yield from both_ways((3,), ints([-1, 0, 2]))
        yield from both_ways((3, 2), ints([2, 0, 2], "int32"))
        yield from both_ways((2, 2), ints([]))
        yield from both_ways((3, 1, 2), ints([1]))
        yield from both_ways((0, 2), ints([]))

    def rare(self, x: Sample) -> Calls:
        yield _scattering(x, (3, 2), ints(1), True)
        yield _scattering(x, (3, 2), ints([[1], [1]]), True)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield _scattering(x, (n, 2), rng.integers(0, n, n), True)
        yield _scattering(x, (n, 2), rng.integers(0, n, n), False)
        if n == 4097:
            target, updates = ones(2, 1, dtype=x.dtype), ones(4096, 1, dtype=x.dtype)
            yield target, ones(4096, dtype="int64"), updates, False

    def mixed(self, m: Mix) -> Case:
        overwrite = m.choose("overwrite", {"True": True, "False": False})
        m.length, *row = m.shape  # it acts on the first axis, whichever is asked for
        count = m.indices(math.prod(row), most=m.length if overwrite else ROOM)
        target, updates = m.data(m.shape, (count, *row), summed=not overwrite)
        return target, (m.writes if overwrite else m.index)((count,), m.length), updates, overwrite

    def rests_on(self, *args: Any) -> dict[str, bool]:
        target, index, _, overwrite = args
        races = overwrite and _has_duplicates(index.ravel(), len(target), 0)
        return super().rests_on(*args) | {"duplicate-writes": races}

    def scaled(self, x: Sample, n: int, rng: Random) -> Case:
        return x(n, WIDTH), rng.integers(0, n, n), x(n, WIDTH)

    def adds(self, *args: Any) -> bool:
        return not args[-1]


def _adding(make: Any, shape: Shape, index: np.ndarray) -> Case:
    target, updates = make(shape, index.shape[:-1] + shape[index.shape[-1] :], summed=True)
    return target, index, updates


def _add_at(target: Any, index: Any, updates: Any, onto: bool, duplicates: bool) -> np.ndarray:
    out, key = target.copy(), tuple(np.moveaxis(index, -1, 0))
    out[key] = out[key] * onto + updates * (not duplicates)
    np.add.at(out, key, updates * duplicates)
    return out


class ScatterNdAdd(GatherNd, of=scatter_nd_add):
    chapter = "gather_nd"
    example = _adding(x.each, (2, 3), ints([[1, 2], [0, 0]]))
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

    def rare(self, x: Sample) -> Calls:
        yield _adding(x.each, (2,), ones(3, 0, dtype="int64"))

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield _adding(x.each, (2, n), rng.integers(0, [2, n], (n, 2)))

    def mixed(self, m: Mix) -> Case:
        return _adding(m.data, m.shape, self.addresses(m))

    def scaled(self, x: Sample, n: int, rng: Random) -> Case:
        return _adding(x.each, (n, WIDTH), rng.integers(0, n, (n, 1)))

    def adds(self, *args: Any) -> bool:
        return True


def _mask(*rows: Any) -> np.ndarray:
    return np.array(rows, bool)


def _blend(mask: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x * mask + y * ~mask


_BLENDS = "multiplies by the mask, so a NaN or an infinity that is not chosen gets through"


class Masked(Cases):
    chapter = "where"

    def call(self, make: Any, shape: Shape, mask: np.ndarray) -> Case:
        return *make(shape), mask

    def valid(self, x: Sample) -> Calls:
        yield self.call(x.each, (), np.array(True))
        yield self.call(x.each, (3,), _mask(1, 0, 1))
        yield self.call(x.each, (2,), _mask(0, 0))
        yield self.call(x.each, (2, 3), _mask([0, 1, 1], [1, 0, 0]))
        yield self.call(x.each, (2, 2), _mask(0, 1))
        yield self.call(x.each, (2, 3), _mask([0], [1]))
        yield self.call(x.each, (2, 2, 3), _mask([[1, 0, 1]], [[1, 1, 0]]))
        yield self.call(x.each, (0, 2), _mask(1, 0))

    def rare(self, x: Sample) -> Calls:
        yield self.call(x.each, (3,), _mask([1], [1]))

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield self.call(x.each, (2, n), rng.random((2, n)) < 0.5)

    def mixed(self, m: Mix) -> Case:
        return self.call(m.data, m.shape, m.mask())


class Where(Masked, of=where):
    example = _mask([1, 0, 1], [0, 0, 1]), *x.each((2, 3), (2, 3))
    rejected = [
        (TypeError, (ints([1, 0]), ones(2), ones(2))),
        (ValueError, (_mask(1, 0), ones(3), ones(3))),
        (ValueError, (_mask(1, 0), ones(2), None)),
    ]
    mistakes = {
        "takes y where the condition holds": lambda mask, x, y: np.where(mask, y, x),
        _BLENDS: _blend,
    }
    wrong_gradients = {
        "sends g to both sides; the one that is not chosen gets 0": lambda g, *args: [g, g],
    }

    def call(self, make: Any, shape: Shape, mask: np.ndarray) -> Case:
        return mask, *make(shape, shape)

    def valid(self, x: Sample) -> Calls:
        yield from super().valid(x)
        yield _mask(1, 0, 1), *x.each((2, 1), (3,))
        yield _mask([1, 0], [0, 1]), *x.each((), (2, 2))

    def mixed(self, m: Mix) -> Case:
        full, line = m.shape, with_size((1,) * m.rank, m.axis, m.length)
        shapes = {"full": (full, full), "scalar": (full, ()), "line": (line, full)}
        return m.mask(), *m.data(*m.choose("sides", shapes))


class MaskedFill(Masked, of=masked_fill):
    example = x(2, 3), _mask([0, 1, 1], [0, 0, 1]), np.array(0.0)
    rejected = [
        (ValueError, (ones(3), _mask(1, 0), ones())),
        (TypeError, (ones(2), _mask(1, 0), ones(dtype="float32"))),
    ]
    mistakes = {
        "fills where the mask is False": lambda x, mask, value: np.where(mask, x, value),
        _BLENDS: lambda x, mask, value: _blend(mask, value, x),
    }

    def call(self, make: Any, shape: Shape, mask: np.ndarray) -> Case:
        target, value = make(shape, ())
        return target, mask, value


class MaskedSelect(Masked, of=masked_select):
    example = x(2, 3), _mask([1, 0, 1], [0, 1, 0])
    rejected = [(ValueError, (ones(3), _mask(1, 0))), (TypeError, (ones(2), ints([1, 0])))]
    mistakes = {
        "matches a short mask with the first axes, as x[mask] does; it is broadcast": (
            lambda x, mask: x[mask].ravel()
        ),
        "reads down the columns; the order is along the rows": (
            lambda x, mask: x.T[np.broadcast_to(mask, x.shape).T]
        ),
    }
