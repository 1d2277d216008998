"""The spellings of slice, x[key] and pad."""

from typing import Any

import numpy

from opatlas.frameworks.spellings.table import everyday, spell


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
