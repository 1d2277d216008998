"""Cutting, joining and turning"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Rejected, Sample, ones, right
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments
from opatlas.ops.pad import STAND_IN, pairs_of
from opatlas.values.shapes import Shape, with_size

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


class Slice(Cases, of=ops.slice):
    rejected = [
        (IndexError, (ones(2, 3), (2,), (0,), (1,))),
        (IndexError, (ones(2, 3), (-3,), (0,), (1,))),
        (ValueError, (ones(5), (0, 0), (1, 2), (4, 3))),
        (ValueError, (ones(5), (0,), (1, 2), (4,))),
    ]
    mistakes = {
        "includes the end; a slice stops before it": (
            lambda x, axes, start, end: right.slice(x, axes, start, [n + 1 or x.size for n in end])
        ),
        "ignores axes, and cuts the first ones": (
            lambda x, axes, starts, ends: right.slice(x, range(len(axes)), starts, ends)
        ),
    }

    def valid(self, x: Sample) -> Calls:
        for start, end in [(1, 3), (-3, -1), (-9, 9), (3, 1)]:
            yield x(4), (0,), (start,), (end,)
        yield x(2, 3), (-1,), (1,), (2**31 - 1,)
        yield x(3, 4), (1, 0), (1, 0), (3, 2)
        yield x(2, 3, 4), (0, 2), (1, -3), (2, 9)
        yield x(0, 3), (1,), (0,), (2,)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(3, n + 3), (0, 1), (1, 2), (3, -1)

    def mixed(self, m: Mix) -> Arguments:
        bounds: dict[str, Callable[[int], tuple[int, int]]] = {
            "inside": lambda n: (min(1, n - 1), max(n - 1, min(2, n))),
            "half": lambda n: (0, (n + 1) // 2),
            "negative": lambda n: (-max(n - 1, 1), -1 if n > 2 else n),
            "beyond": lambda n: (-n - 5, n + 5),
            "endless": lambda n: (min(1, n - 1), 2**63 - 1),
            "startless": lambda n: (-(2**63), n),
            "past32bits": lambda n: (1 - 2**32, 2**32 + 1),
            "crossed": lambda n: (n, 1 - n),
        }
        axes, cut = m.axes(), m.choose("bounds", bounds, apart=["crossed"])
        return m.x(), axes, *zip(*(cut(m.shape[axis]) for axis in axes))


def _pad_repeating_the_edge(x: np.ndarray, amounts: Shape, mode: str, value: Any) -> np.ndarray:
    if mode == "reflect":
        return np.pad(x, pairs_of(amounts, x.ndim, from_left=True), "symmetric")
    return right.pad(x, amounts, mode, value)


class Pad(Cases, of=ops.pad):
    rejected = [
        (ValueError, (ones(2), (1,), "constant", 0.0)),
        (ValueError, (ones(2), (1, 1, 1, 1), "constant", 0.0)),
        (ValueError, (ones(2), (-2, -1), "constant", 0.0)),
        (ValueError, (ones(1, 1, 0), (3, 0), "reflect", 0.0)),
        (ValueError, (ones(1, 1, 3), (1, 1), "mirror", 0.0)),
    ]
    mistakes = {
        "starts a full list from the last axis, as PyTorch does; it starts from the first": (
            lambda x, pad, mode, value: right.pad(x, pad, mode, value, pad_from_left_axis=False)
        ),
        "starts a short list from the first axis; it starts from the last": (
            lambda x, pad, *how: right.pad(x, pad + (0,) * (2 * x.ndim - len(pad)), *how)
        ),
        "repeats the edge when it reflects; the edge is the mirror, and appears once": (
            _pad_repeating_the_edge
        ),
        "ignores mode": lambda x, pad, mode, value: right.pad(x, pad, "constant", value),
        "ignores value": lambda x, pad, mode, value: right.pad(x, pad, mode, 0),
    }
    wrong_gradients = {
        "cuts the border off; a copy in the border has a gradient to send back too": (
            lambda g, x, pad, mode, value: right.pad(g, [-n for n in pad])
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(2), (1, 2), "constant", 0.0
        yield x(1, 2), (1, 0, 0, 2), "constant", 0.0
        yield x(2, 2), (0, 1), "constant", 0.0
        yield x(1, 1, 1, 2), (1, 0, 0, 2), "constant", 0.0
        yield x(2, 2), (0, 0, 0, 0), "constant", 0.0
        yield x(0, 2), (1, 0, 0, 1), "constant", 0.0
        yield x(2, 1, 2), (0, 1, 2, 0), "constant", 0.0
        yield x(0, 2), (1, 1), "constant", 0.0
        yield x(2), (1, 1), "constant", 7 if x.dtype.kind in "biu" else -0.1
        yield from ((x(1, 1, 3), (2, 1), mode, 0.0) for mode in STAND_IN)
        yield from ((x(1, 2, 3, 4), (1, 3, 2, 0), mode, 0.0) for mode in STAND_IN)
        yield from ((x(1, 1, 2, 2, 2), (1, 0) * 3, mode, 0.0) for mode in STAND_IN)
        yield x(1, 1, 2), (5, 3), "replicate", 0.0

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield x(1, 2, n), (3, 4), ["constant", *STAND_IN][int(rng.integers(4))], 0.0
        if n == 4097:
            yield x(1, 1, 2), (4096, 0), "replicate", 0.0

    def mixed(self, m: Mix) -> Arguments:
        mode = m.word("mode", "constant", *STAND_IN)
        rest, every = range(m.axis, m.rank), range(m.rank)
        if mode == "constant":
            axes = m.choose("list", {"short": rest, "full": every})
        else:  # the frameworks copy a border only round all but the first two axes
            usual = {"usual": every[2:]} if m.axis >= 2 else {}
            axes = m.choose("list", usual | {"unusual": rest}, optional=["unusual"])
        n = m.length
        widest = {"reflect": n - 1, "circular": n}.get(mode, n + 2)
        most = widest if m.room > 4 else n // 2
        amounts = {
            "uneven": (min(2, most), min(1, most)),
            "before": (min(1, most), 0),
            "after": (0, min(3, most)),
            "wide": (most, most // 2),
        }
        if n > 3:  # or too little would be left to copy a border from
            amounts["cut"] = (-1, 2)
        if mode in ("reflect", "circular") and m.room > 4:
            amounts["again"] = (n, 2 * n + 1)
        pairs = {axis: (0, int(m.shape[axis] > 3)) for axis in axes}
        pairs[m.axis] = m.choose("amounts", amounts, optional=["cut", "again"])
        order = axes if len(axes) == m.rank else axes[::-1]
        value = m.fill() if mode == "constant" else 0.0
        return m.x(), tuple(n for axis in order for n in pairs[axis]), mode, value

    def rests_on(self, *args: Any) -> dict[str, bool]:
        x, amounts, mode = args[:3]
        by_order = {tuple(pairs_of(amounts, x.ndim, from_left)) for from_left in (True, False)}
        return {
            "pad-modes": mode != "constant",
            "pad-order": len(by_order) > 1,
            "cut-wraps": mode == "circular" and min(amounts, default=0) < 0,
        }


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


def _channels_last(x: np.ndarray, *window: Shape) -> np.ndarray:
    out = right.unfold(x, *window)
    return out.reshape(*x.shape[:2], -1, out.shape[2]).swapaxes(1, 2).reshape(out.shape)


def _paddings_by_axis(x: np.ndarray, kernel: Shape, stride: Shape, pad: Shape, gaps: Shape) -> Any:
    return right.unfold(x, kernel, stride, (pad[0], pad[2], pad[1], pad[3]), gaps)


class Unfold(Cases, of=ops.unfold):
    ranks = (4,)
    rejected: Rejected = [
        (ValueError, (ones(1, 2, 2), (1, 1), (1, 1), (0, 0, 0, 0), (1, 1))),
        (ValueError, (ones(1, 1, 2, 2), (3, 3), (2, 2), (0, 0, 0, 0), (1, 1))),
        (ValueError, (ones(1, 1, 2, 2), (0, 1), (1, 1), (0, 0, 0, 0), (1, 1))),
        (ValueError, (ones(1, 1, 2, 2), (1, 1), (0, 1), (0, 0, 0, 0), (1, 1))),
    ]
    mistakes = {
        "puts the channels innermost in a column; they are outermost": _channels_last,
        "reads paddings as top, bottom, left, right; they are top, left, bottom, right": (
            _paddings_by_axis
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield x(1, 1, 2, 3), (2, 2), (1, 1), (0, 0, 0, 0), (1, 1)
        yield x(1, 2, 1, 3), (1, 2), (1, 1), (0, 0, 0, 0), (1, 1)
        yield x(1, 1, 3, 3), (2, 2), (1, 1), (0, 0, 0, 0), (1, 1)
        yield x(2, 2, 4, 5), (2, 3), (2, 1), (0, 0, 0, 0), (1, 1)
        yield x(1, 1, 2, 2), (2, 2), (1, 1), (1, 0, 1, 0), (1, 1)
        yield x(1, 1, 2, 2), (2, 1), (1, 1), (1, 0, 0, 2), (1, 1)
        yield x(1, 2, 5, 4), (2, 2), (2, 3), (1, 1, 1, 1), (2, 1)
        yield x(0, 1, 2, 2), (2, 2), (1, 1), (0, 0, 0, 0), (1, 1)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        if n < 2000:
            yield x(1, 2, 3, n), (2, 3), (1, 2), (1, 1, 1, 1), (1, 1)

    def mixed(self, m: Mix) -> Arguments:
        return m.x(), *self.window(m)

    def window(self, m: Mix) -> Arguments:
        windows = {"square": (2, 2), "wide": (1, 3), "pixel": (1, 1), "three": (3, 3)}
        fits = {word: size for word, size in windows.items() if size[0] * size[1] <= 2 * m.room}
        return (
            m.choose("kernel", fits),
            m.choose("strides", {"one": (1, 1), "two": (2, 2), "uneven": (1, 3)}),
            m.choose("paddings", {"none": (0,) * 4, "even": (1, 2, 1, 2), "uneven": (1, 0, 0, 2)}),
            m.choose("dilations", {"one": (1, 1), "two": (2, 2), "uneven": (1, 2)}),
        )


def _folding(make: Any, image: Shape, *window: Shape) -> Arguments:
    """The call that takes back the columns of a call of unfold."""
    columns = ops.unfold(np.zeros((0, 1, *image[2:])), *window).shape
    return *make((image[0], image[1] * columns[1], columns[2]), summed=True), image[2:], *window


def _fold_averaging(x: np.ndarray, *how: Shape) -> np.ndarray:
    return (right.fold(x, *how) / right.fold(np.ones(x.shape), *how).clip(1)).astype(x.dtype)


def _fold_overwriting(x: np.ndarray, image: Shape, kernel: Shape, *spacing: Shape) -> np.ndarray:
    shape = len(x), x.shape[1] // (kernel[0] * kernel[1]), *image
    out = np.zeros(1 + math.prod(shape), x.dtype)  # place 0 takes the padding
    out[right.unfold(np.arange(1, out.size).reshape(shape), kernel, *spacing)] = x
    return out[1:].reshape(shape)


def _fold_channels_last(x: np.ndarray, image: Shape, kernel: Shape, *spacing: Shape) -> np.ndarray:
    columns = x.reshape(len(x), kernel[0] * kernel[1], -1, x.shape[2]).swapaxes(1, 2)
    return right.fold(columns.reshape(x.shape), image, kernel, *spacing)


class Fold(Unfold, of=ops.fold):
    rejected = [
        (ValueError, (ones(*shape), (3, 3), (2, 2), (1, 1), (0, 0, 0, 0), (1, 1)))
        for shape in [(4, 4), (1, 3, 4), (1, 4, 5)]
    ]
    mistakes = {
        "takes the average where windows overlap; they are added": _fold_averaging,
        "overwrites where windows overlap; they are added": _fold_overwriting,
        "takes the channels to be innermost in a column; they are outermost": _fold_channels_last,
    }

    def valid(self, x: Sample) -> Calls:
        for image, *window in super().valid(x):
            yield _folding(x.each, image.shape, *window)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        for image, *window in super().sized(x, n, rng):
            yield _folding(x.each, image.shape, *window)

    def mixed(self, m: Mix) -> Arguments:
        return _folding(m.data, m.shape, *self.window(m))

    def adds(self, *args: Any) -> bool:
        return True
