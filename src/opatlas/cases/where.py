"""The cases of where, masked_fill and masked_select."""

from typing import Any

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Sample, ones
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments
from opatlas.values.samples import ints
from opatlas.values.shapes import Shape, with_size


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
