"""The cases of slice and pad."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import Calls, Cases, Random, Sample, ones, right
from opatlas.cases.mixing import Mix
from opatlas.core.registry import Arguments
from opatlas.ops.pad import STAND_IN, pairs_of
from opatlas.values.shapes import Shape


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
