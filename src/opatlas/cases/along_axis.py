"""The cases of take_along_axis and put_along_axis."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Indexed, Random, Sample, has_duplicates, ones, right
from opatlas.cases.mixing import ROOM, Mix
from opatlas.core.registry import Arguments
from opatlas.ops.combining import COMBINE
from opatlas.values.samples import ints
from opatlas.values.shapes import Shape, with_size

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
        races = reduce == "assign" and has_duplicates(indices, arr.shape[axis], axis)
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
