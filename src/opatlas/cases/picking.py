"""Picking and placing"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Indexed, Random, Rejected, Sample, ones, right
from opatlas.cases.mixing import ROOM, Mix
from opatlas.core.registry import Arguments
from opatlas.ops.combining import COMBINE
from opatlas.values.samples import ints
from opatlas.values.shapes import Shape, with_size
from opatlas.values.sums import sum_rows


def _has_duplicates(index: np.ndarray, size: int, axis: int) -> bool:
    places = np.sort(index % max(size, 1), axis)
    return not np.diff(places, axis=axis).all()


class Gather(Indexed, of=ops.gather):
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

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(n, 2), rng.integers(0, n, n + 1), 0
        if n == 4097:
            yield x(2, 1), ones(4096, dtype="int64"), 0
        if n in (33, 1025):
            yield x(3, n), ints([2, 0, 2]), 0

    def mixed(self, m: Mix) -> Arguments:
        return m.x(), m.index((m.indices(m.slice_size),), m.length), m.one_axis()

    def rests_on(self, *args: Any) -> dict[str, bool]:
        return super().rests_on(*args) | {"scalar-index": not args[1].ndim}


class IndexSelect(Gather, of=ops.index_select):
    def valid(self, x: Sample) -> Calls:
        yield from (call for call in super().valid(x) if call[1].ndim)


class GatherNd(Indexed, of=ops.gather_nd):
    rejected: Rejected = [
        (IndexError, (ones(2, 3), ints([[0, 3]]))),
        (ValueError, (ones(2, 3), ints([[0, 0, 0]]))),
        (ValueError, (ones(2, 3), ints(0))),
    ]
    mistakes = {
        "reads an address down the first axis of index; it lies along the last": (
            lambda x, index: x[tuple(index)]
        ),
        "reads each address backwards": lambda x, index: right.gather_nd(x, index[..., ::-1]),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(2, 3), ints([1, 2])
        yield x(2, 3), ints([[0, 1], [1, 0], [0, 1]], "int32")
        yield x(2, 3), ints([[-1, -3]])
        yield x(3, 2), ints([[2], [0], [2]])
        yield x(2, 3, 2), ints([[[1, 2]], [[0, 1]]])
        yield x(2, 3), ones(0, 1, dtype="int64")

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(2, n), rng.integers(0, [2, n], (n, 2))

    def mixed(self, m: Mix) -> Arguments:
        return m.x(), self.addresses(m)

    def addresses(self, m: Mix) -> np.ndarray:
        addressed, rest = m.shape[: m.axis + 1], m.shape[m.axis + 1 :]
        count = m.indices(math.prod(rest))
        batch = m.choose("addresses", {"line": (count,), "table": (2, (count + 1) // 2)})
        return m.index((*batch, len(addressed)), np.array(addressed))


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


def _around(shape: Shape, axes: Sequence[int]) -> Shape:
    """A shape that is one larger on these axes, as far as there is room."""
    larger = [*shape]
    for axis in axes:
        if math.prod(larger) < ROOM // 2:
            larger[axis] += 1
    return tuple(larger)


def _larger_than_the_index(m: Mix) -> Shape:
    """A shape for arr. An axis of size 1 stays, since there an index could also be broadcast."""
    others = [axis for axis, size in enumerate(m.shape) if size > 1 and axis != m.axis]
    if not others:
        raise ValueError("the index has no axis to be smaller on")
    axes = m.choose("smaller_on", {"all": others, "first": others[:1], "last": others[-1:]})
    return _around(m.shape, axes)


def _fits(arr: Any, indices: Any, axis: int) -> bool:
    return with_size(arr.shape, axis, 1) == with_size(indices.shape, axis, 1)


def _is_smaller(arr: Any, indices: Any, axis: int) -> bool:
    return any(1 < size < most for size, most in zip(indices.shape, with_size(arr.shape, axis, 0)))


class TakeAlongAxis(Indexed, of=ops.take_along_axis):
    rejected = [
        (IndexError, (ones(2, 3), ints([[3], [0]]), 1, True)),
        (ValueError, (ones(2, 3), ints([0, 1]), 1, True)),
        (ValueError, (ones(3, 3), ints([[0], [1]]), 1, True)),
        (ValueError, (ones(1, 3), ints([[0], [1]]), 1, False)),
    ]
    mistakes = {
        "does not broadcast the indices, like torch.gather": (
            lambda arr, indices, axis, broadcast: right.take_along_axis(arr, indices, axis, False)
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

    def mixed(self, m: Mix) -> Arguments:
        shapes = {"full": (m.shape, True), "unbroadcast": (m.shape, False)}
        if m.rank > 1:
            shapes["line"] = (1,) * m.rank, True
            shapes["corner"] = tuple(max(n - 1, 1) for n in m.shape), False
            shapes["smaller"] = m.shape, False
        shape, broadcast = m.choose("form", shapes, apart=["smaller"])
        shape = with_size(shape, m.axis, m.indices(m.slice_size))
        [arr] = m.data(_larger_than_the_index(m) if m.chosen.get("form") == "smaller" else m.shape)
        return arr, m.index(shape, m.length, m.axis), m.one_axis(), broadcast

    def rests_on(self, *args: Any) -> dict[str, bool]:
        arr, indices, axis, broadcast = args
        is_broadcast = broadcast and not _fits(arr, indices, axis)
        return super().rests_on(*args) | {"broadcast-indices": is_broadcast}


def _putting(x: Sample, shape: Shape, indices: np.ndarray, axis: int, reduce: str) -> Arguments:
    arr, values = x.each(shape, indices.shape, summed=reduce == "add")
    return arr, indices, values, axis, reduce


def _combining(m: Mix, reduce: str) -> Arguments:
    """Nothing ties and no product rounds, so the order of the writes cannot matter."""
    m.may_repeat = False
    shape = with_size(m.shape, m.axis, min(m.length, 40))
    ranks = m.rng.random(shape).argsort(m.axis)
    factors = np.array([2, 0, 4, -1, *[1] * 36])
    values = factors[ranks] if reduce == "mul" else 2 * ranks + 1
    arr = 2 * m.rng.integers(0, shape[m.axis] + 1, m.shape)
    indices = m.index(shape, m.length, m.axis)
    return arr.astype(m.dtype), indices, values.astype(m.dtype), m.one_axis(), reduce


def _put_losing_duplicates(arr: Any, indices: Any, values: Any, axis: int, reduce: str) -> Any:
    if reduce == "add":
        values = values + right.take_along_axis(arr, indices, axis)
    return right.put_along_axis(arr, indices, values, axis)


def _put_paying_every_value(
    g: Any, arr: Any, indices: Any, values: Any, axis: int, reduce: str
) -> list[np.ndarray]:
    return [
        right.put_along_axis(g, indices, np.zeros_like(values), axis, reduce),
        right.take_along_axis(g, indices, axis),
    ]


class PutAlongAxis(Indexed, of=ops.put_along_axis):
    rejected = [
        (IndexError, (ones(2, 3), ints([[3], [0]]), ones(), 1, "assign")),
        (ValueError, (ones(1, 3), ints([[2], [0]]), ones(), 1, "assign")),
        (ValueError, (ones(2, 3), ints([[2], [0]]), ones(2), 1, "assign")),
        (ValueError, (ones(2, 3), ints([[2], [0]]), ones(), 1, "subtract")),
    ]
    mistakes = {
        "lets duplicates overwrite each other; with 'add' they are added": _put_losing_duplicates,
        "ignores reduce, and always assigns": lambda *args: right.put_along_axis(*args[:4]),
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

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield _putting(x, (2, n), rng.integers(0, n, (2, n)), 1, "assign")
        yield _putting(x, (2, n), rng.integers(0, n, (2, n)), 1, "add")

    def mixed(self, m: Mix) -> Arguments:
        reduce = m.word("reduce", "assign", "add", *COMBINE, optional=COMBINE)
        if reduce in COMBINE:
            return _combining(m, reduce)
        adds = reduce == "add"
        count = m.indices(m.slice_size, most=m.length)  # past that, Paddle does not broadcast
        full, line = (with_size(shape, m.axis, count) for shape in (m.shape, (1,) * m.rank))
        forms: dict[str, tuple[Shape, Shape]] = {"full": (full, full), "scalar": (full, ())}
        if m.rank > 1:
            forms |= {"line": (line, full), "smaller": (full, full), "flagged": (full, full)}
        places, values = m.choose("form", forms, optional=["smaller", "flagged"])
        shape, flags, every = m.shape, [], range(m.rank)
        if m.chosen.get("form") == "smaller":  # as torch.scatter takes them
            shape = _larger_than_the_index(m)
            values = m.choose("values_shape", {"same": full, "larger": _around(full, every)})
        elif m.chosen.get("form") == "flagged":  # the same, for a kernel that must be told so
            shape, flags = _around(m.shape, every), [True, False]
        arr, updates = m.data(shape, values, summed=adds)
        indices = (m.index if adds else m.writes)(places, m.length, m.axis)
        return arr, indices, updates, m.one_axis(), reduce, *flags

    def meaning(self, *args: Any) -> Any:
        """An index that is too small to be broadcast can only mean what it does in PyTorch."""
        if len(args) == 5 and _is_smaller(args[0], args[1], args[3]):
            return ops.put_along_axis(*args, broadcast=False)
        return ops.put_along_axis(*args)

    def rests_on(self, *args: Any) -> dict[str, bool]:
        arr, indices, values, axis, reduce, *flags = args
        races = reduce == "assign" and _has_duplicates(indices, arr.shape[axis], axis)
        is_smaller = bool(flags) or _is_smaller(arr, indices, axis)
        all_fit = _fits(arr, indices, axis) and values.shape == indices.shape
        return super().rests_on(*args) | {
            "duplicate-writes": races,
            "more-reductions": reduce in COMBINE,
            "adding-writes": reduce == "add",
            "broadcast-indices": not (all_fit or is_smaller),
            "smaller-indices": is_smaller,
        }

    def adds(self, *args: Any) -> bool:
        return args[4] == "add"


def _scattering(x: Sample, shape: Shape, index: np.ndarray, overwrite: bool) -> Arguments:
    target, updates = x.each(shape, index.shape[:1] + shape[1:], summed=not overwrite)
    return target, index, updates, overwrite


def _scatter_onto(x: Any, index: Any, updates: Any, overwrite: bool) -> np.ndarray:
    if overwrite:
        return right.scatter(x, index, updates)
    return x + sum_rows(updates, index.astype(np.int64) % len(x), len(x))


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
        "keeps the first of several updates to a row; the last one wins": (
            lambda x, index, updates, *how: right.scatter(x, index[::-1], updates[::-1], *how)
        ),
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
        races = overwrite and _has_duplicates(index.ravel(), len(target), 0)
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


def _mask(*rows: Any) -> np.ndarray:
    return np.array(rows, bool)


def _blend(mask: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x * mask + y * ~mask


_BLENDS = "multiplies by the mask, so a NaN or an infinity that is not chosen gets through"


class Masked(Cases):
    def call(self, make: Any, shape: Shape, mask: np.ndarray) -> Arguments:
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

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield self.call(x.each, (2, n), rng.random((2, n)) < 0.5)

    def mixed(self, m: Mix) -> Arguments:
        return self.call(m.data, m.shape, m.mask())


class Where(Masked, of=ops.where):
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
        "does not sum over the axes along which x or y was broadcast": (
            lambda g, mask, *_: [g * mask, g * ~mask]
        ),
    }

    def call(self, make: Any, shape: Shape, mask: np.ndarray) -> Arguments:
        return mask, *make(shape, shape)

    def valid(self, x: Sample) -> Calls:
        yield from super().valid(x)
        yield _mask(1, 0, 1), *x.each((2, 1), (3,))
        yield _mask([1, 0], [0, 1]), *x.each((), (2, 2))

    def mixed(self, m: Mix) -> Arguments:
        full, line = m.shape, with_size((1,) * m.rank, m.axis, m.length)
        shapes = {"full": (full, full), "scalar": (full, ()), "line": (line, full)}
        return m.mask(), *m.data(*m.choose("sides", shapes))


class MaskedFill(Masked, of=ops.masked_fill):
    constants_rule = "fill-gradient"
    rejected = [
        (ValueError, (ones(3), _mask(1, 0), ones())),
        (TypeError, (ones(2), _mask(1, 0), ones(dtype="float32"))),
    ]
    mistakes = {
        "fills where the mask is False": lambda x, mask, value: np.where(mask, x, value),
        _BLENDS: lambda x, mask, value: _blend(mask, value, x),
    }

    def call(self, make: Any, shape: Shape, mask: np.ndarray) -> Arguments:
        target, value = make(shape, ())
        return target, mask, value


class MaskedSelect(Masked, of=ops.masked_select):
    rejected = [(ValueError, (ones(3), _mask(1, 0))), (TypeError, (ones(2), ints([1, 0])))]
    mistakes = {
        "matches a short mask with the first axes, as x[mask] does; it is broadcast": (
            lambda x, mask: x[mask].ravel()
        ),
        "reads down the columns; the order is along the rows": (
            lambda x, mask: x.T[np.broadcast_to(mask, x.shape).T]
        ),
    }
