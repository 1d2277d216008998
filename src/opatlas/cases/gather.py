"""The cases of gather, index_select and gather_nd."""

import math
from typing import Any

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import (
    Calls,
    Indexed,
    Random,
    Rejected,
    Sample,
    ones,
    right,
)
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments
from opatlas.values.samples import ints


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
