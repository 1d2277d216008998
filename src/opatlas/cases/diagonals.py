"""The cases of triangles and diagonals."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Sample, ones, right
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments

_OTHER_WAY = "counts diagonals the other way; a positive one is above"


def _triangle_mistakes(keep: Callable[..., np.ndarray], inwards: int) -> dict[str, Any]:
    return {
        _OTHER_WAY: lambda x, k: keep(x, -k),
        "leaves out the diagonal itself": lambda x, k: keep(x, k + inwards),
        "multiplies by a mask, so a NaN or an infinity outside the triangle gets through": (
            lambda x, k: x * keep(np.ones_like(x), k)
        ),
    }


def _offsets(rows: int, columns: int) -> dict[str, int]:
    """Diagonals that lie inside a matrix."""
    return {"main": 0, "above": 1, "below": -1, "right": columns // 2, "low": -(rows // 2)}


class Triangle(Cases):
    ranks = range(2, 6)
    rejected = [(ValueError, (ones(3), 0)), (TypeError, (ones(2, 2), 0.5))]

    def valid(self, x: Sample) -> Calls:
        yield x(1, 1), 0
        yield x(2, 2), 0
        yield x(2, 3), 0
        yield x(3, 2), 0
        yield x(3, 3), 1
        yield x(3, 3), -1
        yield x(2, 3), 5
        yield x(2, 3), -5
        yield x(2, 2, 3), 1
        yield x(0, 3), 0

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield (x(n, n), 0) if n < 200 else (x(3, n), n - 4)

    def mixed(self, m: Mix) -> Arguments:
        rows, columns = m.shape[-2:]
        diagonals = _offsets(rows, columns)
        outside = {"over": columns + 2, "under": -rows - 2, "far": 2**32 + 1, "deep": 1 - 2**32}
        # Past a corner all is kept or all is dropped, which would hide other faults.
        return m.x(), m.choose("diagonal", diagonals | outside, outside, optional=["far", "deep"])


class Tril(Triangle, of=ops.tril):
    mistakes = _triangle_mistakes(np.tril, inwards=-1)


class Triu(Triangle, of=ops.triu):
    mistakes = _triangle_mistakes(np.triu, inwards=1)


class Diag(Cases, of=ops.diag):
    ranks = (1, 2)
    rejected = [(ValueError, (ones(2, 2, 2), 0, 0)), (ValueError, (ones(2, dtype="uint8"), 0, 300))]
    mistakes = {
        _OTHER_WAY: lambda x, k, padding: right.diag(x, -k, padding),
        "ignores padding_value": lambda x, k, padding: right.diag(x, k, 0),
    }

    def valid(self, x: Sample) -> Calls:
        # float32 cannot hold these, and Paddle passes the padding through it.
        awkward = 0.1
        if x.dtype.kind in "biu":
            awkward = 2**24 + 1 if x.dtype.itemsize >= 4 else 7
        yield x(2), 0, 0
        yield x(2), 1, 0
        yield x(3), -2, 0
        yield x(2), 0, awkward
        yield x(0), 0, 0
        yield x(2, 2), 0, 0
        yield x(2, 3), 1, 0
        yield x(3, 2), -1, 0
        yield x(3, 1), 0, 0
        yield x(2, 3), 3, 0

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        if n < 200:
            yield x(n), 1, 0
            yield x(n, n + 2), 1, 0

    def mixed(self, m: Mix) -> Arguments:
        if m.rank == 1 and m.length > 300:  # the result is its square
            m.shape = (m.length % 43 + 257,)
        offsets = _offsets(m.shape[0], m.shape[-1]) | {"outside": m.shape[-1] + 2}
        offset = m.choose("offset", offsets, apart=["outside"])
        return m.x(), offset, m.fill() if m.rank == 1 else 0


class Diagonal(Cases, of=ops.diagonal):
    ranks = range(2, 6)
    rejected = [(IndexError, (ones(3), 0, 0, 1)), (ValueError, (ones(2, 2), 0, 1, -1))]
    mistakes = {
        _OTHER_WAY: lambda x, k, *axes: x.diagonal(-k, *axes),
        "ignores axis1 and axis2, and reads the last two axes": (
            lambda x, k, *axes: x.diagonal(k, -2, -1)
        ),
        "puts the diagonal first; it comes last": (
            lambda x, *at: np.moveaxis(x.diagonal(*at), -1, 0)
        ),
    }

    def valid(self, x: Sample) -> Calls:
        for offset in (0, 1, -1, 3):
            yield x(2, 3), offset, 0, 1
        yield x(3, 2), 0, 0, 1
        yield x(2, 3), 1, 1, 0
        yield x(2, 2, 3), 0, 0, 1
        yield x(2, 3, 4), 1, -2, -1
        yield x(3, 2, 3), -1, 2, 0

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield (x(n, n + 2), 1, 0, 1) if n < 200 else (x(n, 2, 2), 0, 1, 2)

    def mixed(self, m: Mix) -> Arguments:
        other = (m.axis + m.choose("axis2", {"next": 1, "previous": -1})) % m.rank
        offsets = _offsets(m.length, m.shape[other]) | {"outside": m.shape[other] + 2}
        return m.x(), m.choose("offset", offsets, apart=["outside"]), *m.spelled([m.axis, other])
