"""The cases of transpose and moveaxis."""

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Sample, ones
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments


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
