"""unfold: each window of an image becomes a column. fold adds the columns back."""

from functools import partial
from typing import Annotated, Any

import numpy as np

from opatlas.declare import Data, Kind, operator
from opatlas.declare.readers import read_ints
from opatlas.ops.origins import send_back
from opatlas.ops.primitives import numbered
from opatlas.values.arrays import SEQUENCES
from opatlas.values.shapes import Shape, Spec, require_places, require_within_limits
from opatlas.values.sums import sum_rows


def _read_window(value: Any, name: str, before: list[Any], length: int, lowest: int) -> Shape:
    numbers = read_ints(value, name)
    if len(numbers) not in (2, length) and (len(numbers) != 1 or isinstance(value, SEQUENCES)):
        rule = f"must be a number, or a list of {'2 or 4' if length == 4 else 2}"
        raise ValueError(f"{name} {rule}, got {list(numbers)}")
    if not lowest <= min(numbers) <= max(numbers) < 2**31:
        raise ValueError(f"{name} must be from {lowest} to 2**31 - 1, got {list(numbers)}")
    return (numbers * length)[:length]


Pair = Annotated[Any, Kind("ints", partial(_read_window, length=2, lowest=1))]
Margins = Annotated[Any, Kind("ints", partial(_read_window, length=4, lowest=0))]


def _stops(name: str, image: Shape, *window: Shape) -> list[int]:
    """How many places the window stops at, going down and going across."""
    counts, (kernel, stride, pad, dilation) = [], window
    for k, size in enumerate(image):
        room, reach = pad[k] + size + pad[k + 2], dilation[k] * (kernel[k] - 1) + 1
        if reach > room:
            rule = f"must fit the padded image, which has {room} places on axis {k + 2}"
            what = "the window of kernel_sizes and dilations"
            raise ValueError(f"{name}: {what} {rule}, got one that reaches over {reach}")
        counts.append((room - reach) // stride[k] + 1)
    return counts


def _shape(x: Spec | np.ndarray, kernel: Shape, *spacing: Shape) -> Spec:
    if len(x.shape) != 4:
        other = "paddle.unfold, along one axis, is not offered, so use gather for that"
        raise ValueError(f"unfold: x must have shape (N, C, H, W), got {x.shape}; {other}")
    down, across = _stops("unfold", x.shape[2:], kernel, *spacing)
    return Spec((x.shape[0], x.shape[1] * kernel[0] * kernel[1], down * across), x.dtype)


@operator(
    shape=_shape,
    vjp=lambda g, x, *window: send_back(g, x, lambda x: unfold(x, *window)),
    method=False,  # Paddle's method of this name is another operator
)
def unfold(
    x: Data, kernel_sizes: Pair, strides: Pair = 1, paddings: Margins = 0, dilations: Pair = 1
) -> np.ndarray:
    """Slide a window over images of shape (N, C, H, W), and write out what it sees as columns.

    The result has shape (N, C × window height × window width, number of stops). Each setting is a
    number or a pair, (down, across). ``paddings`` may also be (top, left, bottom, right).

    >>> oa.unfold([[[[1, 2, 3, 4]]]], [1, 2]).tolist()
    [[[1, 2, 3], [2, 3, 4]]]
    """
    window = kernel_sizes, strides, paddings, dilations
    spec = _shape(x, *window)
    if not x.size:
        return np.zeros(*spec)
    require_places(kernel_sizes[0] * kernel_sizes[1] * spec.shape[2], "unfold")
    with_ring = (*x.shape[:2], x.shape[2] + 2, x.shape[3] + 2)
    require_within_limits(with_ring, x.dtype, "unfold: x, with a ring of zeros,")
    places = []
    for k, stops in enumerate(_stops("unfold", x.shape[2:], *window)):
        # at[i, s] is where element i of the window lies at its stop s.
        inside, corners = np.arange(kernel_sizes[k]) * dilations[k], np.arange(stops) * strides[k]
        at = np.add.outer(inside, corners) - paddings[k]
        places.append(at.clip(-1, x.shape[k + 2]) + 1)  # one ring of zeros serves for any padding
    rows, columns = places
    ringed = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    pixels = rows[:, None, :, None] * ringed.shape[3] + columns[None, :, None, :]
    return ringed.reshape(*x.shape[:2], -1).take(pixels, axis=2).reshape(spec.shape)


def _folded(x: Spec | np.ndarray, image: Shape, kernel: Shape, *spacing: Shape) -> Spec:
    (down, across), area = _stops("fold", image, kernel, *spacing), kernel[0] * kernel[1]
    if len(x.shape) != 3 or x.shape[1] % area != 0 or x.shape[2] != down * across:
        rule = f"must have shape (N, C × {area}, {down * across}), as unfold would give"
        raise ValueError(f"fold: x {rule}, got {x.shape}")
    return Spec((x.shape[0], x.shape[1] // area, *image), x.dtype)


@operator(shape=_folded, vjp=lambda g, x, image, *window: unfold(g, *window), method=False)
def fold(
    x: Data,
    output_sizes: Pair,
    kernel_sizes: Pair,
    strides: Pair = 1,
    paddings: Margins = 0,
    dilations: Pair = 1,
) -> np.ndarray:
    """Put each column back where :func:`unfold` took it from. Where windows overlap, they add.

    >>> oa.fold([[[1, 2, 3], [2, 3, 4]]], [1, 4], [1, 2]).tolist()
    [[[[1, 4, 6, 4]]]]
    """
    window = kernel_sizes, strides, paddings, dilations
    spec = _folded(x, output_sizes, *window)
    if not x.size:
        return np.zeros(*spec)
    area = output_sizes[0] * output_sizes[1]
    require_places(area, "fold")
    pixels = unfold(numbered([1, 1, *output_sizes], 1), *window).numpy().ravel() - 1
    return sum_rows(x.reshape(-1, len(pixels)).T, pixels, area).T.reshape(spec.shape)
