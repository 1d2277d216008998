"""Cutting, joining and turning."""

from typing import Any

import numpy

from opatlas.frameworks.spellings.table import NAMES, another_name, everyday, spell

spell(
    "concat",
    "np.concatenate torch.cat op.Concat",
    paddle="paddle.concat(x, axis)",
    numpy="xp.concatenate(x, axis)",
    torch="torch.cat(x, axis)",
    onnx="op.Concat(*x, axis=axis)",
)
spell(
    "stack",
    "np.stack torch.stack op.ConcatFromSequence",
    paddle="paddle.stack(x, axis)",
    numpy="xp.stack(x, axis)",
    torch="torch.stack(x, axis)",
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
    "split",
    "np.split np.array_split torch.split torch.chunk op.Split",
    paddle="paddle.split(x, num_or_sections, axis)",
    numpy=split_in_numpy,
    torch=split_in_torch,
    jax=split_in_jax,
    onnx=split_in_onnx,
)
everyday(
    "split(x, n, axis)",
    "into n equal parts",
    numpy="xp.split(x, n, axis)",
    torch="torch.chunk(x, n, axis)",
    onnx="op.Split(x, axis=axis, num_outputs=n)",
)
everyday(
    "split(x, sizes, axis)",
    "into parts of given sizes",
    numpy="numpy.split(x, numpy.cumsum(sizes)[:-1], axis)",
    torch="torch.split(x, sizes, axis)",
    jax="jax.lax.split(x, sizes, axis)",
    onnx="op.Split(x, sizes, axis=axis)",
)
another_name("chunk", "split", "np.split torch.chunk op.Split")
everyday(
    "chunk(x, chunks, axis)",
    numpy="xp.split(x, chunks, axis)",
    torch="torch.chunk(x, chunks, axis)",
    onnx="op.Split(x, axis=axis, num_outputs=chunks)",
)
spell(
    "unstack",
    "np.unstack torch.unbind op.SplitToSequence",
    paddle="paddle.unstack(x, axis)",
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
    "slice",
    "jax.lax.slice torch.narrow op.Slice",
    paddle="paddle.slice(input, axes, starts, ends)",
    numpy=slice_by_indexing,
    torch=slice_by_indexing,
    onnx="op.Slice(input, starts, ends, axes)",
)
everyday(
    "slice(x, [1], [start], [end])",
    "along axis 1",
    numpy="x[:, start:end]",
    torch="x[:, start:end]",
    onnx="op.Slice(x, [start], [end], [1])",
)
spell("x[key]", "np.ndarray.__getitem__ torch.Tensor.__getitem__ torch.select op.Slice")
everyday(
    "x[i, start:end:step]",
    "part of row i",
    **dict.fromkeys(["paddle", "numpy"], "x[i, start:end:step]"),
    torch="x[i, start:end:step]  # step > 0",
    onnx="op.Slice(op.Gather(x, i), [start], [end], [0], [step])",
)
everyday(
    "x[rows, columns]",
    "with two arrays of indices",
    **dict.fromkeys(["paddle", "numpy", "torch"], "x[rows, columns]"),
    onnx="op.GatherND(x, op.Concat(op.Unsqueeze(rows, [-1]), op.Unsqueeze(columns, [-1]), axis=-1))",
)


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
    "pad",
    "np.pad F.pad op.Pad",
    paddle="paddle.nn.functional.pad(x, pad, mode, value)",
    numpy=pad_in_numpy,
    torch=pad_in_torch,
    onnx=pad_in_onnx,
)
everyday(
    "pad(x, [left, right, top, bottom])",
    "a border of zeros, on NCHW images",
    numpy="xp.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right)])",
    torch="torch.nn.functional.pad(x, [left, right, top, bottom])",
    onnx="op.Pad(x, [0, 0, top, left, 0, 0, bottom, right])",
)
everyday(
    'pad(x, [left, right], mode="reflect")',
    "mirroring each row of a matrix",
    paddle='paddle.nn.functional.pad(x[None], [left, right], mode="reflect")[0]',
    numpy='xp.pad(x, [(0, 0), (left, right)], mode="reflect")',
    torch='torch.nn.functional.pad(x, [left, right], mode="reflect")',
    onnx='op.Pad(x, [0, left, 0, right], mode="reflect")',
)
for mode, in_numpy, border in [
    ("reflect", "reflect", "the mirror image"),
    ("replicate", "edge", "the edge"),
    ("circular", "wrap", "the other side"),
]:
    everyday(
        f'pad(x, [p] * 4, mode="{mode}")',
        f"a border of {border}, on NCHW images",
        numpy=f'xp.pad(x, [(0, 0), (0, 0), (p, p), (p, p)], mode="{in_numpy}")',
        torch=f'torch.nn.functional.pad(x, [p] * 4, mode="{mode}")',
        onnx=f'op.Pad(x, [0, 0, p, p] * 2, mode="{in_numpy}")',
    )


def flip_in_onnx(x: Any, axis: Any, *, op: Any) -> Any:
    n = len(axis)
    return op.Slice(x, [-1] * n, [-(2**63)] * n, axis, [-1] * n)


spell(
    "flip",
    "np.flip torch.flip op.Slice",
    paddle="paddle.flip(x, axis)",
    numpy="xp.flip(x, axis)",
    torch="torch.flip(x, axis)",
    onnx=flip_in_onnx,
)
everyday(
    "flip(x, axis)",
    "along one axis",
    numpy="xp.flip(x, axis)",
    torch="torch.flip(x, [axis])",
    onnx="op.Slice(x, [-1], [-2**63], [axis], [-1])",
)


def roll_in_onnx(x: Any, shifts: Any, axis: Any, *, op: Any) -> Any:
    out = op.Reshape(x, [-1]) if axis is None else x
    for shift, a in zip(shifts, axis or [0]):
        out = op.Gather(out, numpy.roll(numpy.arange(out.shape[a]), shift), axis=a)
    return op.Reshape(out, x.shape, allowzero=1)


spell(
    "roll",
    "np.roll torch.roll",
    paddle="paddle.roll(x, shifts, axis)",
    numpy="xp.roll(x, shifts, axis)",
    torch="torch.roll(x, shifts, axis)",
    onnx=roll_in_onnx,
)
everyday(
    "roll(x, shift, axis)",
    "along one axis",
    numpy="xp.roll(x, shift, axis)",
    torch="torch.roll(x, shift, axis)",
    onnx="op.Gather(x, numpy.roll(range(x.shape[axis]), shift), axis=axis)",
)
spell(
    "tril",
    "np.tril torch.tril op.Trilu",
    paddle="paddle.tril(x, diagonal)",
    numpy="xp.tril(x, diagonal)",
    torch="torch.tril(x, diagonal)",
    onnx="op.Trilu(x, diagonal, upper=0)",
)
spell(
    "triu",
    "np.triu torch.triu op.Trilu",
    paddle="paddle.triu(x, diagonal)",
    numpy="xp.triu(x, diagonal)",
    torch="torch.triu(x, diagonal)",
    onnx="op.Trilu(x, diagonal, upper=1)",
)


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
    "diag",
    "np.diag torch.diag",
    paddle="paddle.diag(x, offset, padding_value)",
    numpy=diag_in_numpy,
    torch=diag_in_torch,
    onnx=diag_in_onnx,
)
everyday(
    "diag(x)",
    "a matrix from a vector",
    numpy="xp.diag(x)",
    torch="torch.diag(x)",
    onnx="op.Where(numpy.eye(len(x), dtype=bool), x, numpy.zeros_like(x))",
)


def diagonal_in_onnx(x: Any, offset: int, axis1: int, axis2: int, *, op: Any) -> Any:
    places = numpy.arange(x.size).reshape(x.shape).diagonal(offset, axis1, axis2)
    return op.Gather(op.Reshape(x, [-1]), places)


spell(
    "diagonal",
    "np.diagonal torch.diagonal",
    paddle="paddle.diagonal(x, offset, axis1, axis2)",
    numpy="xp.diagonal(x, offset, axis1, axis2)",
    torch="torch.diagonal(x, offset, axis1, axis2)",
    onnx=diagonal_in_onnx,
)
everyday(
    "diagonal(x)",
    "of a square matrix",
    numpy="xp.diagonal(x)",
    torch="torch.diagonal(x)",
    onnx='op.Einsum(x, equation="ii->i")',
)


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
everyday(
    "unfold(x, k, s)",
    "k × k windows at stride s, where x has shape (n, c, h, w)",
    numpy="""windows = numpy.lib.stride_tricks.sliding_window_view(x, (k, k), (2, 3))
        windows[:, :, ::s, ::s].transpose(0, 1, 4, 5, 2, 3).reshape(n, c * k * k, -1)""",
    torch="torch.nn.functional.unfold(x, k, stride=s)",
    jax="""windows = jax.lax.conv_general_dilated_patches(x, (k, k), (s, s), "VALID")
        windows.reshape(n, c * k * k, -1)""",
    onnx="""picks = numpy.eye(c * k * k, dtype=x.dtype).reshape(-1, c, k, k)
        op.Reshape(op.Conv(x, picks, strides=[s, s]), [n, c * k * k, -1])""",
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
everyday(
    "fold(x, [h, w], k, k)",
    "k × k patches that do not overlap, for n images",
    numpy="""patches = x.reshape(n, -1, k, k, h // k, w // k)
        patches.transpose(0, 1, 4, 2, 5, 3).reshape(n, -1, h, w)""",
    torch="torch.nn.functional.fold(x, [h, w], k, stride=k)",
    onnx="op.Col2Im(x, [h, w], [k, k], strides=[k, k])",
)
