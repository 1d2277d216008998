"""pixel_shuffle: out[n, c, h * r + i, w * r + j] = x[n, (c * r + i) * r + j, h, w]."""

from functools import partial
from typing import Annotated, Any

import numpy as np

from opatlas.declare import Data, Int, one_of, operator
from opatlas.values.shapes import Spec

Format = Annotated[str, one_of("NCHW", "NHWC")]


def _shape(x: Any, r: int, layout: str, undo: bool = False) -> Spec:
    name, factor = ("pixel_unshuffle", "downscale") if undo else ("pixel_shuffle", "upscale")
    if r < 1:
        raise ValueError(f"{name}: {factor}_factor must be 1 or more, got {r}")
    deep, wide = {"C": r * r}, {"H": r, "W": r}
    over, times = (wide, deep) if undo else (deep, wide)
    if len(x.shape) != 4 or any(n % over.get(k, 1) != 0 for k, n in zip(layout, x.shape)):
        rule = ", ".join(f"{k} × {over[k]}" if k in over else k for k in layout)
        raise ValueError(f"{name}: x must have shape ({rule}), got {x.shape}")
    sizes = (n // over.get(k, 1) * times.get(k, 1) for k, n in zip(layout, x.shape))
    return Spec(tuple(sizes), x.dtype)


@operator(shape=_shape, vjp=lambda g, x, *how: pixel_unshuffle(g, *how))
def pixel_shuffle(x: Data, upscale_factor: Int, data_format: Format = "NCHW") -> np.ndarray:
    """Depth to space: each run of r × r channels becomes a block of r × r pixels in one channel.

    >>> oa.pixel_shuffle(oa.arange(4).reshape([1, 4, 1, 1]), 2).tolist()
    [[[[0, 1], [2, 3]]]]
    """
    r, shape = upscale_factor, _shape(x, upscale_factor, data_format).shape
    n, h, w = (x.shape[data_format.index(axis)] for axis in "NHW")
    deep = (n, -1, r, r, h, w) if data_format == "NCHW" else (n, h, w, -1, r, r)
    return (x.reshape(deep).transpose(0, 1, 4, 2, 5, 3) if x.size else x).reshape(shape)


@operator(shape=partial(_shape, undo=True), vjp=lambda g, x, *how: pixel_shuffle(g, *how))
def pixel_unshuffle(x: Data, downscale_factor: Int, data_format: Format = "NCHW") -> np.ndarray:
    """Space to depth, which undoes :func:`pixel_shuffle`. Each is the other's gradient.

    >>> oa.pixel_unshuffle([[[[0, 1], [2, 3]]]], 2).tolist()
    [[[[0]], [[1]], [[2]], [[3]]]]
    """
    r, shape = downscale_factor, _shape(x, downscale_factor, data_format, undo=True).shape
    n, h, w = (shape[data_format.index(axis)] for axis in "NHW")
    blocks = (n, -1, h, r, w, r) if data_format == "NCHW" else (n, h, r, w, r, -1)
    return (x.reshape(blocks).transpose(0, 1, 3, 5, 2, 4) if x.size else x).reshape(shape)
