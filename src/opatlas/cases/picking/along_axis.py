"""The cases of take_along_axis and put_along_axis."""

from typing import Any

import numpy as np

from opatlas.cases.base import Calls, Indexed, Random, Sample, has_duplicates, on_arrays, ones, x
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments
from opatlas.ops.along_axis import put_along_axis, take_along_axis
from opatlas.ops.combining import COMBINE
from opatlas.values.samples import ints
from opatlas.values.shapes import Shape, with_size

_take, _put = on_arrays(take_along_axis), on_arrays(put_along_axis)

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

    def mixed(self, m: Mix) -> Arguments:
        shapes = {"full": (m.shape, True), "unbroadcast": (m.shape, False)}
        if m.rank > 1:
            shapes["line"] = (1,) * m.rank, True
            shapes["corner"] = tuple(max(n - 1, 1) for n in m.shape), False
        shape, broadcast = m.choose("form", shapes)
        shape = with_size(shape, m.axis, m.indices(m.slice_size))
        return m.x(), m.index(shape, m.length, m.axis), m.one_axis(), broadcast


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

    def mixed(self, m: Mix) -> Arguments:
        reduce = m.word("reduce", "assign", "add", *COMBINE, optional=COMBINE)
        if reduce in COMBINE:
            return _combining(m, reduce)
        adds = reduce == "add"
        count = m.indices(m.slice_size, most=m.length)  # past that, Paddle does not broadcast
        full, line = (with_size(shape, m.axis, count) for shape in (m.shape, (1,) * m.rank))
        forms: dict[str, tuple[Shape, Shape]] = {"full": (full, full), "scalar": (full, ())}
        if m.rank > 1:
            forms["line"] = line, full
        places, values = m.choose("form", forms)
        arr, updates = m.data(m.shape, values, summed=adds)
        indices = (m.index if adds else m.writes)(places, m.length, m.axis)
        return arr, indices, updates, m.one_axis(), reduce

    def rests_on(self, *args: Any) -> dict[str, bool]:
        arr, indices, _, axis, reduce = args[:5]
        races = reduce == "assign" and has_duplicates(indices, arr.shape[axis], axis)
        rules = {"duplicate-writes": races, "more-reductions": reduce in COMBINE}
        return super().rests_on(*args) | rules

    def adds(self, *args: Any) -> bool:
        return args[4] == "add"
