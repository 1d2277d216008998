"""The cases of flip and roll."""

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Sample, ones, right
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments


class Flip(Cases, of=ops.flip):
    rejected = [(IndexError, (ones(), (0,))), (ValueError, (ones(2, 3), (0, -2)))]
    mistakes = {
        "reverses every axis": lambda x, axes: np.flip(x),
        "reads place n - i; the mirror of i is n - 1 - i": (
            lambda x, axes: np.roll(np.flip(x, axes), 1, axes)
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(1), (0,)
        yield x(3), (0,)
        yield x(2, 3), (0,)
        yield x(2, 3), (-1,)
        yield x(2, 3), (1, 0)
        yield x(2, 3, 4), (0, -1)
        yield x(2, 0), (0, 1)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(2, n), (1,)


class Roll(Cases, of=ops.roll):
    rejected = [
        (ValueError, (ones(2, 2), (1,), (0, 1))),
        (ValueError, (ones(2, 2), (1, 1), None)),
        (IndexError, (ones(2), (1,), (1,))),
        (TypeError, (ones(2), (1.5,), (0,))),
    ]
    mistakes = {
        "rolls the other way; a positive shift moves elements to higher places": (
            lambda x, shifts, axes: right.roll(x, [-n for n in shifts], axes)
        ),
        "rolls the flattened tensor, whatever the axis": lambda x, shifts, axes: np.roll(x, shifts),
    }

    def valid(self, x: Sample) -> Calls:
        for shift in (1, -1, 0, 7, -7):
            yield x(3), (shift,), (0,)
        yield x(), (1,), None
        yield x(2, 3), (1,), None
        yield x(2, 3), (1,), (-1,)
        yield x(0, 3), (1,), (0,)
        yield x(3, 4), (1, -1), (1, 0)
        yield x(2, 3, 4), (2, 1), (-2, 2)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(2, n), (int(rng.integers(1, n)),), (1,)

    def mixed(self, m: Mix) -> Arguments:
        is_flat = m.choose("axis", {"given": False, "None": True})
        axes = None if is_flat else m.axes(repeated=(m.axis, m.axis))
        n = m.length
        shifts = {
            "one": 1,
            "back": -1,
            "half": n // 2,
            "round": n + 1,
            "far": -(2**40) - 1,
            "zero": 0,
        }
        shift = m.choose("shift", shifts)
        others = [1] * (len(axes) - 1) if axes else []
        return m.x(), (shift, *others), axes
