"""pad: a border round x, filled with a constant or with copies of x's own elements."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opatlas.core.dtypes import exact_scalar
from opatlas.core.int_array import IntArray
from opatlas.core.messages import brief
from opatlas.core.operator import Case, Gradients, Operator
from opatlas.core.samples import and_sized, sample
from opatlas.core.shapes import MAX_RANK, Shape, Spec
from opatlas.core.tensor import Tensor, as_tensor, read_flag
from opatlas.ops.arguments import read_number, read_numbers, read_word, require_places, take
from opatlas.ops.origins import send_back

# For each mode but "constant": which of an axis's n places stands in for place i, off its ends.
_STAND_IN: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "reflect": lambda i, n: n - 1 - abs(n - 1 - abs(i)),
    "replicate": lambda i, n: i.clip(0, n - 1),
    "circular": lambda i, n: i % n,
}


def _pairs(pad: Shape, rank: int, from_left: bool) -> list[tuple[int, int]]:
    """(before, after) for every axis, first axis first."""
    if len(pad) % 2 or len(pad) > 2 * rank:
        rule = f"must hold a pair of numbers for each of up to {rank} axes"
        raise ValueError(f"pad: pad {rule}, got {brief(list(pad))}")
    pairs = list(zip(pad[::2], pad[1::2]))
    if from_left and len(pairs) == rank:
        return pairs
    return [(0, 0)] * (rank - len(pairs)) + pairs[::-1]


def _infer(x: Spec | np.ndarray, pad: Shape, mode: str, value: Any, from_left: bool) -> Spec:
    shape = []
    for axis, (before, after) in enumerate(_pairs(pad, len(x.shape), from_left)):
        size = x.shape[axis]
        got = f"got {[before, after]} for axis {axis} of shape {x.shape}"
        if before + size + after < 0:
            raise ValueError(f"pad: pad must not cut off more than there is, {got}")
        if before < -(2**62):  # the places after it would wrap round
            raise ValueError(f"pad: pad must be at least -2**62, {got}")
        if mode != "constant" and size == 0 and (before > 0 or after > 0):
            raise ValueError(f"pad: pad must be 0 for an empty axis in mode {mode!r}, {got}")
        if mode == "reflect" and any(n > 0 and n >= size for n in (before, after)):
            raise ValueError(f"pad: pad must be less than the size in mode 'reflect', {got}")
        shape.append(before + size + after)
    return Spec(tuple(shape), x.dtype)


def _forward(
    x: np.ndarray, pad: Shape, mode: str, value: Any, from_left: bool = True
) -> np.ndarray:
    shape, pairs = _infer(x, pad, mode, value, from_left).shape, _pairs(pad, x.ndim, from_left)
    if mode == "constant" or 0 in shape:
        out = np.full(shape, exact_scalar(value, x.dtype, "pad: value"))
        kept = [range(n)[max(-a, 0) : max(n + b, 0)] for n, (a, b) in zip(x.shape, pairs)]
        inside = [slice(r.start + a, r.stop + a) for r, (a, _) in zip(kept, pairs)]
        out[tuple(inside)] = x[tuple(slice(r.start, r.stop) for r in kept)]
        return out
    for axis in sorted(range(x.ndim), key=lambda axis: sum(pairs[axis])):  # shrink, then grow
        if any(pairs[axis]):
            require_places(shape[axis], "pad")
            places = np.arange(shape[axis]) - pairs[axis][0]
            x = take(x, _STAND_IN[mode](places, x.shape[axis]), axis)
    return x


def _gradient(g: Tensor, out: Tensor, x: Tensor, pad: IntArray, mode: str, *rest: Any) -> Gradients:
    return [send_back(g, x, lambda x: PAD(x, pad, mode, 0, rest[-1]))]


def _cases(dtype: np.dtype) -> list[Case]:
    constant = [
        *[((2,), (1, 2)), ((1, 2), (1, 0, 0, 2)), ((2, 2), (0, 1)), ((1, 1, 1, 2), (1, 0, 0, 2))],
        *[((2, 2), (0, 0, 0, 0)), ((0, 2), (1, 0, 0, 1)), ((2, 1, 2), (0, 1, 2, 0))],
        ((0, 2), (1, 1)),
    ]
    copied = [((1, 1, 3), (2, 1)), ((1, 2, 3, 4), (1, 3, 2, 0)), ((1, 1, 2, 2, 2), (1, 0) * 3)]
    return [
        *[(sample(shape, dtype), pad, "constant", 0.0) for shape, pad in constant],
        (sample((2,), dtype), (1, 1), "constant", 7 if dtype.kind in "biu" else -0.1),
        *[(sample(s, dtype), pad, mode, 0.0) for s, pad in copied for mode in _STAND_IN],
        (sample((1, 1, 2), dtype), (5, 3), "replicate", 0.0),
    ]


def _rare_cases(dtype: np.dtype) -> list[Case]:
    """Valid, but beyond what most kernels set out to do."""
    pads = [((3,), (-1, 2)), ((3,), (-4, 2)), ((2, 3), (1, -1, -1, 2))]
    cases = [(sample(s, dtype), pad, m, 0.0) for s, pad in pads for m in ("constant", *_STAND_IN)]
    return [
        *cases,
        (sample((), dtype), (), "constant", 0.0),
        (sample((2,), dtype), (5, 4), "circular", 0.0),
    ]


def _sized(n: int, dtype: np.dtype, rng: np.random.Generator) -> list[Case]:
    mode = ["constant", *_STAND_IN][int(rng.integers(4))]
    long_border = [(sample((1, 1, 2), dtype), (4096, 0), "replicate", 0.0)] * (n == 4097)
    return [(sample((1, 2, n), dtype), (3, 4), mode, 0.0), *long_border]


PAD = Operator(
    "pad",
    forward=_forward,
    infer=_infer,
    gradient=_gradient,
    cases=lambda dtype: _cases(dtype) + _rare_cases(dtype),
    rejected=[
        (ValueError, (np.ones(2), (1,), "constant", 0.0)),
        (ValueError, (np.ones(2), (1, 1, 1, 1), "constant", 0.0)),
        (ValueError, (np.ones(2), (-2, -1), "constant", 0.0)),
        (ValueError, (np.ones((1, 1, 3)), (3, 0), "reflect", 0.0)),
        (ValueError, (np.ones((1, 1, 3)), (1, 1), "mirror", 0.0)),
    ],
    kernel_cases=and_sized(_cases, _sized),
    lookalikes={
        "starts a full list from the last axis, as PyTorch does; it starts from the first": (
            lambda x, pad, mode, value: _forward(x, pad, mode, value, from_left=False)
        ),
        "starts a short list from the first axis; it starts from the last": (
            lambda x, pad, mode, v: _forward(x, pad + (0,) * (2 * x.ndim - len(pad)), mode, v)
        ),
        "repeats the edge when it reflects; the edge is the mirror, and appears once": (
            lambda x, pad, mode, value: (
                np.pad(x, _pairs(pad, x.ndim, True), "symmetric")
                if mode == "reflect"
                else _forward(x, pad, mode, value)
            )
        ),
        "ignores value": lambda x, pad, mode, value: _forward(x, pad, mode, 0),
    },
    wrong_gradients={
        "cuts the border off; a copy in the border has a gradient to send back too": (
            lambda g, x, pad, *rest: _forward(g, tuple(-n for n in pad), "constant", 0)
        ),
    },
    moves=("x",),
)


@PAD.entry
def pad(
    x: Any, pad: Any, mode: str = "constant", value: Any = 0.0, *, pad_from_left_axis: bool = True
) -> Tensor:
    """Put a border round ``x``. ``pad`` holds a pair, before and after, for each padded axis.

    The pairs start from the **last** axis, unless there is one for every axis and
    ``pad_from_left_axis`` is true. A negative number cuts instead. The border holds ``value``, or
    by ``mode`` the mirror image (``"reflect"``), the edge (``"replicate"``) or the other end
    (``"circular"``).

    >>> oa.pad([1, 2, 3], [2, 1], "reflect").tolist()
    [3, 2, 1, 2, 3, 2]
    """
    x, mode = as_tensor(x, "pad: x"), read_word(mode, ["constant", *_STAND_IN], "pad: mode")
    amounts = read_numbers(pad, 2 * MAX_RANK, "pad: pad")
    from_left = read_flag(pad_from_left_axis, "pad: pad_from_left_axis")
    return PAD(x, amounts, mode, read_number(value, x.dtype, "pad: value"), from_left)
