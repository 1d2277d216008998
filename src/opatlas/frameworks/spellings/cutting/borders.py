"""The spellings of slice, x[key] and pad."""

from typing import Any

import numpy

from opatlas.frameworks.spellings.table import spell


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
    "pad",
    "np.pad F.pad op.Pad",
    paddle="paddle.nn.functional.pad(x, pad, mode, value)",
    numpy=pad_in_numpy,
    torch=pad_in_torch,
    onnx=pad_in_onnx,
)
