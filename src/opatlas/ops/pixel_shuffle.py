"""pixel_shuffle: out[n, c, h * r + i, w * r + j] = x[n, (c * r + i) * r + j, h, w]."""

from typing import Annotated

import numpy as np

from opatlas.declare import Data, Int, one_of, operator
from opatlas.values.shapes import Shape, Spec

Format = Annotated[str, one_of("NCHW", "NHWC")]


def _sizes(x: Spec | np.ndarray, r: int, layout: str, name: str, factor: str) -> Shape:
    if len(x.shape) != 4:
        raise ValueError(f"{name}: x must have shape ({', '.join(layout)}), got {x.shape}")
    if r < 1:
        raise ValueError(f"{name}: {factor} must be 1 or more, got {r}")
    return tuple(x.shape[layout.index(axis)] for axis in "NCHW")


def _shuffled(x: Spec | np.ndarray, r: int, layout: str) -> Spec:
    n, c, h, w = _sizes(x, r, layout, "pixel_shuffle", "upscale_factor")
    if c % r**2 != 0:
        rule = f"must have a multiple of upscale_factor ** 2 = {r**2} channels"
        raise ValueError(f"pixel_shuffle: x {rule}, got shape {x.shape} in {layout}")
    sizes = {"N": n, "C": c // r**2, "H": h * r, "W": w * r}
    return Spec(tuple(sizes[axis] for axis in layout), x.dtype)


def _unshuffled(x: Spec | np.ndarray, r: int, layout: str) -> Spec:
    n, c, h, w = _sizes(x, r, layout, "pixel_unshuffle", "downscale_factor")
    if h % r != 0 or w % r != 0:
        rule = f"must have a height and a width that are multiples of downscale_factor = {r}"
        raise ValueError(f"pixel_unshuffle: x {rule}, got shape {x.shape} in {layout}")
    sizes = {"N": n, "C": c * r**2, "H": h // r, "W": w // r}
    return Spec(tuple(sizes[axis] for axis in layout), x.dtype)


@operator(shape=_shuffled, vjp=lambda g, x, *how: pixel_unshuffle(g, *how))
def pixel_shuffle(x: Data, upscale_factor: Int, data_format: Format = "NCHW") -> np.ndarray:
    """Depth to space: each run of r × r channels becomes a block of r × r pixels in one channel.

    >>> oa.pixel_shuffle(oa.arange(4).reshape([1, 4, 1, 1]), 2).tolist()
    [[[[0, 1], [2, 3]]]]
    """
    r, spec, (n, a, b, c) = upscale_factor, _shuffled(x, upscale_factor, data_format), x.shape
    if not x.size:
        return np.empty(*spec)
    if data_format == "NCHW":
        return x.reshape(n, -1, r, r, b, c).transpose(0, 1, 4, 2, 5, 3).reshape(spec.shape)
    return x.reshape(n, a, b, -1, r, r).transpose(0, 1, 4, 2, 5, 3).reshape(spec.shape)


@operator(shape=_unshuffled, vjp=lambda g, x, *how: pixel_shuffle(g, *how))
def pixel_unshuffle(x: Data, downscale_factor: Int, data_format: Format = "NCHW") -> np.ndarray:
    """Space to depth, which undoes :func:`pixel_shuffle`. Each is the other's gradient.

    >>> oa.pixel_unshuffle([[[[0, 1], [2, 3]]]], 2).tolist()
    [[[[0]], [[1]], [[2]], [[3]]]]
    """
    r, spec = downscale_factor, _unshuffled(x, downscale_factor, data_format)
    if not x.size:
        return np.empty(*spec)
    n, a, b, c = spec.shape
    blocks = x.reshape((n, -1, b, r, c, r) if data_format == "NCHW" else (n, a, r, b, r, -1))
    return blocks.transpose(0, 1, 3, 5, 2, 4).reshape(spec.shape)
