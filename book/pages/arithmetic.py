"""The cases of arithmetic. No kernel is checked on them, so they serve only the book and tests."""

import numpy as np

from opatlas.cases.base import Calls, Cases, Sample, ones, x
from opatlas.core.registry import Arguments
from opatlas.ops import extremes, reductions
from opatlas.ops.functions import cos, exp, log, sin, sqrt, tanh
from opatlas.ops.softmax import softmax


class Sum(Cases, of=reductions.sum):
    is_checkable = False  # no one rounding is the right one
    chapter = "bias"
    example: Arguments = x(2, 3), (0,), np.dtype("complex128")
    rejected = [(IndexError, (ones(2), 1)), (ValueError, (ones(2), (0, -1)))]

    def valid(self, x: Sample) -> Calls:
        yield x(), None
        yield x(2, 3), None
        yield x(2, 3), (0,)
        yield x(2, 3, 4), (-1, 0)
        yield x(0, 2), (1,)


class Mean(Sum, of=reductions.mean):
    example = x(2, 3), (0,)


class Elementary(Cases, of=(exp, log, sqrt, tanh, sin, cos, extremes.abs)):
    is_checkable = False
    example = (x(2, 3),)
    rejected = [(TypeError, ("3",))]

    def valid(self, x: Sample) -> Calls:
        yield (x(),)
        yield (x(2, 3),)
        yield (x(0, 2),)


def _real(sample: Sample) -> Sample:
    """Complex numbers have no order, so floats stand in for them."""
    return x if sample.dtype.kind == "c" else sample


class Extreme(Cases, of=(extremes.max, extremes.min, extremes.argmax)):
    is_checkable = False
    chapter = "max"
    example = x(2, 3), 1
    rejected = [(IndexError, (ones(2), 1)), (ValueError, (ones(0, 2), 0))]

    def valid(self, x: Sample) -> Calls:
        x = _real(x)
        yield x(), None
        yield x(2, 3), None, True
        yield x(2, 3), 0
        yield x(2, 3, 4), -2, True
        yield x(0, 2), 1


class Maximum(Cases, of=extremes.maximum):
    is_checkable = False
    chapter = "max"
    example = tuple(x.each((2, 3), (3,)))
    rejected = [(ValueError, (ones(2), ones(3))), (TypeError, (ones(2, dtype=complex), 0))]

    def valid(self, x: Sample) -> Calls:
        for shapes in [((), ()), ((2, 3), (2, 3)), ((2, 1), (3,)), ((0, 2), (1, 2))]:
            yield tuple(_real(x).each(*shapes))


class Softmax(Cases, of=softmax):
    is_checkable = False
    example = x(2, 3), 1
    rejected = [(IndexError, (ones(2), 1)), (TypeError, (ones(2, dtype=complex), 0))]

    def valid(self, x: Sample) -> Calls:
        x = _real(x)
        yield x(2, 3), -1
        yield x(2, 3, 2), 0
        yield x(2, 0), 1
