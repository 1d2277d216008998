"""Arithmetic"""

import numpy as np

from opatlas.cases.base import Calls, Cases, Sample, ones, x
from opatlas.core.registry import Arguments
from opatlas.ops import reductions
from opatlas.ops.functions import cos, exp, log, sin, tanh


class Sum(Cases, of=reductions.sum):
    is_checkable = False  # no one rounding is the right one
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


class Elementary(Cases, of=(exp, log, tanh, sin, cos)):
    is_checkable = False
    example = (x(2, 3),)
    rejected = [(TypeError, ("3",))]

    def valid(self, x: Sample) -> Calls:
        yield (x(),)
        yield (x(2, 3),)
        yield (x(0, 2),)
