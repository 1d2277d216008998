"""Cutting, joining and turning."""

from typing import Any

import numpy

from opatlas.frameworks.spellings.table import NAMES, another_name, spell

spell(
    "concat(x, axis)",
    "np.concatenate torch.cat op.Concat",
    numpy="xp.concatenate(x, axis)",
    torch="torch.cat(x, axis)",
    onnx="op.Concat(*x, axis=axis)",
)
spell(
    "stack(x, axis)",
    "np.stack torch.stack op.ConcatFromSequence",
    onnx="op.Concat(*[op.Unsqueeze(part, [axis]) for part in x], axis=axis)",
)


def split_in_numpy(x: Any, num_or_sections: Any, axis: int) -> Any:
    n = num_or_sections  # numpy.split reads a list as places to cut, not as sizes
    return numpy.split(x, n if isinstance(n, int) else numpy.cumsum(n)[:-1], axis)


def split_in_torch(x: Any, num_or_sections: Any, axis: int, *, torch: Any) -> Any:
    n = num_or_sections  # torch.split reads a number as the size of a part, not as a count
    return torch.split(x, x.shape[axis] // n if isinstance(n, int) else n, axis)


def split_in_jax(x: Any, num_or_sections: Any, axis: int, *, jax: Any) -> Any:
    n = num_or_sections  # jax.numpy.split reads a list as places to cut, not as sizes
    return jax.numpy.split(x, n, axis) if isinstance(n, int) else jax.lax.split(x, n, axis)


def split_in_onnx(x: Any, num_or_sections: Any, axis: int, *, op: Any) -> Any:
    n = num_or_sections
    return op.Split(x, axis=axis, num_outputs=n) if isinstance(n, int) else op.Split(x, n, axis=axis)


spell(
    "split(x, num_or_sections, axis)",
    "np.split np.array_split torch.split torch.chunk op.Split",
    numpy=split_in_numpy,
    torch=split_in_torch,
    jax=split_in_jax,
    onnx=split_in_onnx,
)
another_name("chunk", "split", "np.split torch.chunk op.Split")
spell(
    "unstack(x, axis)",
    "np.unstack torch.unbind op.SplitToSequence",
    numpy="xp.unstack(x, axis=axis)",
    torch="torch.unbind(x, axis)",
    onnx="[op.Gather(x, i, axis=axis) for i in range(x.shape[axis])]",
)
another_name("unbind", "unstack", NAMES["unstack"])


def slice_by_indexing(input: Any, axes: Any, starts: Any, ends: Any) -> Any:
    key = [slice(None)] * input.ndim
    for axis, start, end in zip(axes, starts, ends):
        key[axis] = slice(start, end)
    return input[tuple(key)]


spell(
    "slice(input, axes, starts, ends)",
    "jax.lax.slice torch.narrow op.Slice",
    numpy=slice_by_indexing,
    torch=slice_by_indexing,
    onnx="op.Slice(input, starts, ends, axes)",
)
spell("x[key]", "np.ndarray.__getitem__ torch.Tensor.__getitem__ torch.select op.Slice")


def pad_in_numpy(x: Any, pad: Any, mode: str, value: Any, *, xp: Any) -> Any:
    # A short list starts from the last axis, and a full one from the first.
    pairs = list(zip(pad[::2], pad[1::2]))
    if len(pairs) < x.ndim:
        pairs = [(0, 0)] * (x.ndim - len(pairs)) + pairs[::-1]
    mode = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)
    return xp.pad(x, pairs, constant_values=value) if mode == "constant" else xp.pad(x, pairs, mode)


def pad_in_torch(x: Any, pad: Any, mode: str, value: Any, *, torch: Any) -> Any:
    if len(pad) == 2 * x.ndim:  # PyTorch starts even a full list from the last axis
        pad = sum(zip(pad[-2::-2], pad[::-2]), ())
    return torch.nn.functional.pad(x, pad, mode, value)


def pad_in_onnx(x: Any, pad: Any, mode: str, value: Any, *, op: Any) -> Any:
    # A short list starts from the last axis, and a full one from the first.
    pairs = list(zip(pad[::2], pad[1::2]))
    if len(pairs) < x.ndim:
        pairs = [(0, 0)] * (x.ndim - len(pairs)) + pairs[::-1]
    mode = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)
    before, after = zip(*pairs)  # Pad takes all the starts, then all the ends
    return op.Pad(x, before + after, numpy.array(value, x.dtype), mode=mode)


spell(
    "nn.functional.pad(x, pad, mode, value)",
    "np.pad F.pad op.Pad",
    numpy=pad_in_numpy,
    torch=pad_in_torch,
    onnx=pad_in_onnx,
)


def flip_in_onnx(x: Any, axis: Any, *, op: Any) -> Any:
    n = len(axis)
    return op.Slice(x, [-1] * n, [-(2**63)] * n, axis, [-1] * n)


spell("flip(x, axis)", "np.flip torch.flip op.Slice", onnx=flip_in_onnx)


def roll_in_onnx(x: Any, shifts: Any, axis: Any, *, op: Any) -> Any:
    out = op.Reshape(x, [-1]) if axis is None else x
    for shift, a in zip(shifts, axis or [0]):
        out = op.Gather(out, numpy.roll(numpy.arange(out.shape[a]), shift), axis=a)
    return op.Reshape(out, x.shape, allowzero=1)


spell("roll(x, shifts, axis)", "np.roll torch.roll", onnx=roll_in_onnx)
spell("tril(x, diagonal)", "np.tril torch.tril op.Trilu", onnx="op.Trilu(x, diagonal, upper=0)")
spell("triu(x, diagonal)", "np.triu torch.triu op.Trilu", onnx="op.Trilu(x, diagonal, upper=1)")


def diag_in_numpy(x: Any, offset: int, padding_value: Any, *, xp: Any) -> Any:
    out = xp.diag(x, offset)
    if x.ndim == 1 and padding_value:
        on = xp.eye(len(out), k=offset, dtype=bool)
        out = xp.where(on, out, xp.array(padding_value, x.dtype))
    return out


def diag_in_torch(x: Any, offset: int, padding_value: Any, *, torch: Any) -> Any:
    out = torch.diag(x, offset)
    if x.ndim == 1 and padding_value:
        on = torch.diag(torch.ones_like(x, dtype=bool), offset)
        out = out.masked_fill(~on, padding_value)
    return out


def diag_in_onnx(x: Any, offset: Any, padding_value: Any, *, op: Any) -> Any:
    shape = x.shape if x.ndim == 2 else (len(x) + abs(offset),) * 2
    at = numpy.argwhere(numpy.eye(shape[0], shape[1], offset))
    fill = numpy.full(shape, padding_value, x.dtype)
    return op.GatherND(x, at) if x.ndim == 2 else op.ScatterND(fill, at, x)


spell(
    "diag(x, offset, padding_value)",
    "np.diag torch.diag",
    numpy=diag_in_numpy,
    torch=diag_in_torch,
    onnx=diag_in_onnx,
)


def diagonal_in_onnx(x: Any, offset: int, axis1: int, axis2: int, *, op: Any) -> Any:
    places = numpy.arange(x.size).reshape(x.shape).diagonal(offset, axis1, axis2)
    return op.Gather(op.Reshape(x, [-1]), places)


spell("diagonal(x, offset, axis1, axis2)", "np.diagonal torch.diagonal", onnx=diagonal_in_onnx)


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
    "nn.functional.unfold(x, kernel_sizes, strides, paddings, dilations)",
    "np.lib.stride_tricks.sliding_window_view jax.lax.conv_general_dilated_patches F.unfold",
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
    "nn.functional.fold(x, output_sizes, kernel_sizes, strides, paddings, dilations)",
    "F.fold op.Col2Im",
    numpy=fold_in_numpy,
    torch=fold_in_torch,
    jax=fold_in_jax,
    onnx="op.Col2Im(x, output_sizes, kernel_sizes, strides=strides, pads=paddings, dilations=dilations)",
)
