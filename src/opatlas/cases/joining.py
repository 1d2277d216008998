"""The cases of concat and stack, and of the operators that undo them."""

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Sample, ones
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments
from opatlas.values.shapes import with_size

_END_TO_END = "lays the inputs end to end in memory, which is right only along the first axis"


class Joining(Cases):
    rejected = [
        (ValueError, ([], 0)),
        (ValueError, ([ones(2, 2), ones(2, 3)], 0)),
        (ValueError, ([ones(2, 2), ones(0)], 0)),
        (TypeError, ([ones(2), ones(2, dtype="float32")], 0)),
        (IndexError, ([ones(2, 2)], 3)),
    ]

    def count(self, m: Mix) -> int:
        counts = {"two": 2, "one": 1, "five": 5, "many": 130}
        return m.number("parts", {word: n for word, n in counts.items() if n <= m.room})


class Concat(Joining, of=ops.concat):
    mistakes = {
        _END_TO_END: lambda x, axis: np.concatenate(x, None).reshape(np.concatenate(x, axis).shape),
        "adds a new axis, as stack does": np.stack,
    }

    def valid(self, x: Sample) -> Calls:
        yield x.each((2,)), 0
        yield x.each((2,), (1,)), 0
        yield x.each((1, 2), (2, 2)), 0
        yield x.each((2, 1), (2, 3), (2, 2)), -1
        yield x.each((2, 2), (2, 0), (2, 1)), 1
        yield x.each((0, 2), (0, 1)), 1
        yield x.each((2, 1, 3), (2, 2, 3)), -2

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x.each((2, n), *[(2, 1)] * (n % 128 + 1)), 1

    def mixed(self, m: Mix) -> Arguments:
        count = self.count(m)
        lengths = {
            "equal": [m.length] * count,
            "uneven": [m.length, *(1 + k % 3 for k in range(count - 1))],
            "growing": [*[1] * (count - 1), m.length],
            "gap": [m.length, 0, *[1] * (count - 1)],
        }
        chosen = m.choose("lengths", lengths) if count > 1 else [m.length]
        return m.data(*(with_size(m.shape, m.axis, n) for n in chosen)), m.one_axis()


class Stack(Joining, of=ops.stack):
    mistakes = {
        _END_TO_END: lambda x, axis: np.stack(x).reshape(np.stack(x, axis).shape),
        "joins along an axis that is there already, as concat does": np.concatenate,
        "counts a negative axis in the inputs; it is an axis of the result": (
            lambda x, axis: np.stack(x, axis + x[0].ndim if axis < 0 else axis)
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x.each((), ()), 0
        yield x.each((2,)), 0
        yield x.each((2,), (2,)), 1
        yield x.each((3,), (3,)), 0
        yield x.each((2, 3), (2, 3)), -1
        yield x.each(*[(2, 3)] * 4), 1
        yield x.each(*[(2, 0)] * 3), -3

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x.each(*[(n,)] * (n if n < 40 else 2)), 1

    def mixed(self, m: Mix) -> Arguments:
        axis = m.axis + m.choose("new", {"before": 0, "after": 1})
        return m.data(*[m.shape] * self.count(m)), *m.spelled([axis], m.rank + 1)


def _divisors(n: int) -> list[int]:
    return [count for count in range(2, 140) if n % count == 0] or [1]


class Split(Cases, of=ops.split):
    rejected = [(ValueError, (ones(6), parts, 0)) for parts in [4, 0, -1, (2, 3), (-1, -1), ()]]
    mistakes = {
        "reads the list as places to cut; it gives the sizes of the parts": np.split,
        "reads the number as the size of a part; it is how many there are": (
            lambda x, size, axis: np.split(x, range(size, x.shape[axis], size), axis)
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(2), 1, 0
        yield x(6), 2, 0
        yield x(6), (2, 4), 0
        yield x(2, 4), 2, -1
        yield x(0, 2), 2, 1
        yield x(2, 3), (1, 0, 2), 1
        yield x(2, 3, 2), (2, 1), -2

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(2, n), (1, n - 3, 2), 1

    def mixed(self, m: Mix) -> Arguments:
        n = m.length
        divisors = _divisors(n)
        sections = {
            "equal": divisors[0],
            "many": divisors[-1],
            "uneven": (n - n // 3, n // 3),
            "three": (1, n - 1 - n // 2, n // 2),
            "gap": (n // 2, 0, n - n // 2),
            "whole": 1,
        }
        return m.x(), m.choose("sections", sections), m.one_axis()


class Chunk(Split, of=ops.chunk):
    rejected = [(ValueError, (ones(6), count, 0)) for count in [4, 0, -1]]
    mistakes = dict([*Split.mistakes.items()][1:])

    def valid(self, x: Sample) -> Calls:
        yield from (call for call in super().valid(x) if isinstance(call[1], int))
        yield x(2, 6, 2), 3, -2

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(2, 3 * n), 3, 1

    def mixed(self, m: Mix) -> Arguments:
        divisors = _divisors(m.length)
        chunks = m.choose("chunks", {"few": divisors[0], "many": divisors[-1], "one": 1})
        return m.x(), chunks, m.one_axis()


class Unstack(Cases, of=(ops.unstack, ops.unbind)):
    rejected = [(IndexError, (ones(2, 3), 2)), (IndexError, (ones(), 0))]
    mistakes = {
        "keeps the axis, as split does": lambda x, axis: np.split(x, x.shape[axis], axis),
        "swaps the axis with the first; the others keep their order": (
            lambda x, axis: [*x.swapaxes(0, axis)]
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(2), 0
        yield x(1, 3), 0
        yield x(2, 3), 0
        yield x(2, 3), -1
        yield x(2, 0), 0
        yield x(2, 3, 2), 1
        yield x(2, 3, 2), 2

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(n, n if n < 40 else 2), 1

    def mixed(self, m: Mix) -> Arguments:
        [parts] = m.data(with_size(m.shape, m.axis, m.length if m.length < 20 else 3))
        return parts, m.one_axis()
