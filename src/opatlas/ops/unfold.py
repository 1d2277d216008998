"""unfold: each window of an image becomes a column."""

from typing import Any

import numpy as np

from opatlas.core.arrays import SEQUENCES
from opatlas.core.operator import Case, Operator
from opatlas.core.samples import and_sized, sample
from opatlas.core.shapes import Shape, Spec, require_within_limits
from opatlas.core.tensor import Tensor, as_tensor
from opatlas.ops.arguments import read_ints, require_places
from opatlas.ops.origins import send_back


def _stops(shape: Shape, kernel: Shape, stride: Shape, pad: Shape, dilation: Shape) -> list[int]:
    """How many places the window stops at, going down and going across."""
    counts = []
    for k, size in enumerate(shape[2:]):
        room, reach = pad[k] + size + pad[k + 2], dilation[k] * (kernel[k] - 1) + 1
        if reach > room:
            rule = f"must fit the padded image, which has {room} places on axis {k + 2}"
            window = "the window of kernel_sizes and dilations"
            raise ValueError(f"unfold: {window} {rule}, got one that reaches over {reach}")
        counts.append((room - reach) // stride[k] + 1)
    return counts


def _infer(x: Spec | np.ndarray, kernel: Shape, *spacing: Shape) -> Spec:
    if len(x.shape) != 4:
        raise ValueError(f"unfold: x must have shape (N, C, H, W), got {x.shape}")
    down, across = _stops(x.shape, kernel, *spacing)
    return Spec((x.shape[0], x.shape[1] * kernel[0] * kernel[1], down * across), x.dtype)


def _forward(
    x: np.ndarray, kernel: Shape, stride: Shape, pad: Shape, dilation: Shape
) -> np.ndarray:
    spec = _infer(x, kernel, stride, pad, dilation)
    if not x.size:
        return np.zeros(*spec)
    require_places(kernel[0] * kernel[1] * spec.shape[2], "unfold")
    require_within_limits(
        (*x.shape[:2], x.shape[2] + 2, x.shape[3] + 2), x.dtype, "unfold: x, with a ring of zeros,"
    )
    places = []
    for k, stops in enumerate(_stops(x.shape, kernel, stride, pad, dilation)):
        # at[i, s] is where element i of the window lies at its stop s.
        at = np.add.outer(np.arange(kernel[k]) * dilation[k], np.arange(stops) * stride[k]) - pad[k]
        places.append(at.clip(-1, x.shape[k + 2]) + 1)  # one ring of zeros serves for any padding
    rows, columns = places
    ringed = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    pixels = rows[:, None, :, None] * ringed.shape[3] + columns[None, :, None, :]
    return ringed.reshape(*x.shape[:2], -1).take(pixels, axis=2).reshape(spec.shape)


def _cases(dtype: np.dtype) -> list[Case]:
    one, none = (1, 1), (0, 0, 0, 0)
    return [
        (sample(shape, dtype), *window)
        for shape, *window in [
            *[((1, 1, 2, 3), (2, 2), one, none, one), ((1, 2, 1, 3), (1, 2), one, none, one)],
            *[((1, 1, 3, 3), (2, 2), one, none, one), ((2, 2, 4, 5), (2, 3), (2, 1), none, one)],
            ((1, 1, 2, 2), (2, 2), one, (1, 0, 1, 0), one),
            ((1, 1, 2, 2), (2, 1), one, (1, 0, 0, 2), one),
            ((1, 2, 5, 4), (2, 2), (2, 3), (1, 1, 1, 1), (2, 1)),
            ((0, 1, 2, 2), (2, 2), one, none, one),
        ]
    ]


def _channels_last(x: np.ndarray, *window: Shape) -> np.ndarray:
    out = _forward(x, *window)
    return out.reshape(*x.shape[:2], -1, out.shape[2]).swapaxes(1, 2).reshape(out.shape)


UNFOLD = Operator(
    "unfold",
    forward=_forward,
    infer=_infer,
    gradient=lambda g, out, x, *window: [send_back(g, x, lambda x: UNFOLD(x, *window))],
    cases=_cases,
    rejected=[
        (ValueError, (np.ones(shape), kernel, stride, (0, 0, 0, 0), (1, 1)))
        for shape, kernel, stride in [
            *[((1, 2, 2), (1, 1), (1, 1)), ((1, 1, 2, 2), (3, 3), (2, 2))],
            *[((1, 1, 2, 2), (0, 1), (1, 1)), ((1, 1, 2, 2), (1, 1), (0, 1))],
        ]
    ],
    kernel_cases=and_sized(
        _cases,
        lambda n, dtype, rng: (
            [(sample((1, 2, 3, n), dtype), (2, 3), (1, 2), (1,) * 4, (1, 1))] * (n < 2000)
        ),
    ),
    lookalikes={
        "puts the channels innermost in a column; they are outermost": _channels_last,
        "reads paddings as top, bottom, left, right; they are top, left, bottom, right": (
            lambda x, kernel, stride, p, dilation: _forward(
                x, kernel, stride, (p[0], p[2], p[1], p[3]), dilation
            )
        ),
    },
    moves=("x",),
)


def _read_window(value: Any, name: str, length: int = 2, lowest: int = 1) -> Shape:
    numbers = read_ints(value, f"unfold: {name}")
    if len(numbers) not in (2, length) and (len(numbers) != 1 or isinstance(value, SEQUENCES)):
        rule = f"must be a number, or a list of {'2 or 4' if length == 4 else 2}"
        raise ValueError(f"unfold: {name} {rule}, got {list(numbers)}")
    if not lowest <= min(numbers) <= max(numbers) < 2**31:
        raise ValueError(f"unfold: {name} must be from {lowest} to 2**31 - 1, got {list(numbers)}")
    return (numbers * length)[:length]


@UNFOLD.entry
def unfold(
    x: Any, kernel_sizes: Any, strides: Any = 1, paddings: Any = 0, dilations: Any = 1
) -> Tensor:
    """Slide a window over images of shape (N, C, H, W), and write out what it sees as columns.

    The result has shape (N, C × window height × window width, number of stops). Each setting is a
    number or a pair, (down, across). ``paddings`` may also be (top, left, bottom, right).

    >>> oa.unfold([[[[1, 2, 3, 4]]]], [1, 2]).tolist()
    [[[1, 2, 3], [2, 3, 4]]]
    """
    return UNFOLD(
        as_tensor(x, "unfold: x"),
        _read_window(kernel_sizes, "kernel_sizes"),
        _read_window(strides, "strides"),
        _read_window(paddings, "paddings", length=4, lowest=0),
        _read_window(dilations, "dilations"),
    )
