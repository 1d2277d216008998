"""The spellings of unfold and fold."""

from typing import Any

import numpy

from opatlas.frameworks.spellings.table import spell


def unfold_in_numpy(
    x: Any, kernel_sizes: Any, strides: Any, paddings: Any, dilations: Any, *, xp: Any
) -> Any:
    x = xp.pad(x, [(0, 0), (0, 0), paddings[::2], paddings[1::2]])
    n, c, *image = x.shape
    i, j = [xp.arange(k)[:, None] * d + xp.arange(0, size - (k - 1) * d, s)
            for size, k, s, d in zip(image, kernel_sizes, strides, dilations)]
    at = (i[:, None, :, None] * image[1] + j[:, None]).reshape(len(i) * len(j), -1)
    flat, shape = (n, c, image[0] * image[1]), (n, c * len(at), at.shape[1])
    return x.reshape(flat)[:, :, at].reshape(shape)


def unfold_in_torch(
    x: Any, kernel_sizes: Any, strides: Any, paddings: Any, dilations: Any, *, torch: Any
) -> Any:
    top, left, bottom, right = paddings  # its unfold pads opposite sides alike
    x = torch.nn.functional.pad(x, (left, right, top, bottom))
    return torch.nn.functional.unfold(x, kernel_sizes, dilation=dilations, stride=strides)


def unfold_in_onnx(
    x: Any, kernel_sizes: Any, strides: Any, paddings: Any, dilations: Any, *, op: Any
) -> Any:
    x = op.Pad(x, (0, 0, *paddings[:2], 0, 0, *paddings[2:]))
    n, c, *image = x.shape
    i, j = [numpy.arange(k)[:, None] * d + numpy.arange(0, size - (k - 1) * d, s)
            for size, k, s, d in zip(image, kernel_sizes, strides, dilations)]
    at = (i[:, None, :, None] * image[1] + j[:, None]).reshape(len(i) * len(j), -1)
    flat, shape = (n, c, image[0] * image[1]), (n, c * len(at), at.shape[1])
    return op.Reshape(op.Gather(op.Reshape(x, flat, allowzero=1), at, axis=2), shape, allowzero=1)


spell(
    "unfold",
    "np.lib.stride_tricks.sliding_window_view jax.lax.conv_general_dilated_patches F.unfold",
    paddle="paddle.nn.functional.unfold(x, kernel_sizes, strides, paddings, dilations)",
    numpy=unfold_in_numpy,
    torch=unfold_in_torch,
    onnx=unfold_in_onnx,
)


def fold_in_numpy(
    x: Any, output_sizes: Any, kernel_sizes: Any, strides: Any, paddings: Any, dilations: Any
) -> Any:
    (h, w), (top, left, bottom, right) = output_sizes, paddings
    padded = (top + h + bottom, left + w + right)
    i, j = [numpy.arange(k)[:, None] * d + numpy.arange(0, size - (k - 1) * d, s)
            for size, k, s, d in zip(padded, kernel_sizes, strides, dilations)]
    c = x.shape[1] // (len(i) * len(j))
    windows = x.reshape(len(x), c, len(i), len(j), i.shape[1], j.shape[1])
    is_half = x.itemsize == 2 and x.dtype.kind not in "iu"  # its running total would stall
    out = numpy.zeros((len(x), c, *padded), "float32" if is_half else x.dtype)
    places: Any = ..., i[:, None, :, None], j[:, None]
    numpy.add.at(out, places, windows)
    return out[:, :, top : top + h, left : left + w].astype(x.dtype)


def fold_in_torch(
    x: Any, output_sizes: Any, kernel_sizes: Any, strides: Any, paddings: Any, dilations: Any, *, torch: Any
) -> Any:
    (h, w), (top, left, bottom, right) = output_sizes, paddings  # its fold pads opposite sides alike
    padded = (top + h + bottom, left + w + right)
    out = torch.nn.functional.fold(x, padded, kernel_sizes, dilation=dilations, stride=strides)
    return out[:, :, top : top + h, left : left + w]


def fold_in_jax(
    x: Any, output_sizes: Any, kernel_sizes: Any, strides: Any, paddings: Any, dilations: Any, *, jax: Any
) -> Any:
    (h, w), (top, left, bottom, right) = output_sizes, paddings
    padded = (top + h + bottom, left + w + right)
    i, j = [numpy.arange(k)[:, None] * d + numpy.arange(0, size - (k - 1) * d, s)
            for size, k, s, d in zip(padded, kernel_sizes, strides, dilations)]
    c = x.shape[1] // (len(i) * len(j))
    windows = x.reshape(len(x), c, len(i), len(j), i.shape[1], j.shape[1])
    out = jax.numpy.zeros((len(x), c, *padded), x.dtype)
    return out.at[..., i[:, None, :, None], j[:, None]].add(windows)[:, :, top : top + h, left : left + w]


spell(
    "fold",
    "F.fold op.Col2Im",
    paddle="paddle.nn.functional.fold(x, output_sizes, kernel_sizes, strides, paddings, dilations)",
    numpy=fold_in_numpy,
    torch=fold_in_torch,
    jax=fold_in_jax,
    onnx="op.Col2Im(x, output_sizes, kernel_sizes, strides=strides, pads=paddings, dilations=dilations)",
)
