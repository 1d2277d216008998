"""Shapes and copies."""

from typing import Any

import numpy

from opatlas.frameworks.spellings.table import everyday, spell


def tile_in_onnx(x: Any, repeat_times: Any, *, op: Any) -> Any:
    # Tile needs one count for each axis.
    extra = len(repeat_times) - x.ndim
    x = op.Reshape(x, (1,) * extra + x.shape, allowzero=1)
    return op.Tile(x, (1,) * -extra + repeat_times)


spell(
    "tile",
    "np.tile torch.tile torch.Tensor.repeat op.Tile",
    paddle="paddle.tile(x, repeat_times)",
    numpy="xp.tile(x, repeat_times)",
    torch="torch.tile(x, repeat_times)",
    onnx=tile_in_onnx,
)
everyday("tile", onnx="op.Tile(x, repeat_times)  # one count for each axis")
spell(
    "reshape",
    "np.reshape torch.reshape torch.Tensor.view op.Reshape",
    paddle="paddle.reshape(x, shape)",
    numpy="xp.reshape(x, shape)",
    torch="torch.reshape(x, shape)",
    onnx="op.Reshape(x, shape, allowzero=1)",
)
spell(
    "transpose",
    "np.transpose np.permute_dims torch.permute op.Transpose",
    paddle="paddle.transpose(x, perm)",
    numpy="xp.transpose(x, perm)",
    torch="torch.permute(x, perm)",
    onnx="op.Transpose(x, perm=[axis % x.ndim for axis in perm])",
)
everyday("transpose", onnx="op.Transpose(x, perm=perm)")
spell(
    "expand",
    "np.broadcast_to torch.Tensor.expand torch.broadcast_to op.Expand",
    paddle="paddle.expand(x, shape)",
    numpy="xp.broadcast_to(x, shape)",
    torch="x.expand(shape)",
    onnx="op.Expand(x, shape)",
)


def repeat_interleave_in_jax(x: Any, repeats: Any, axis: Any, *, jax: Any) -> Any:
    n = x.size if axis is None else x.shape[axis]  # for an array of counts, jit needs the total
    total = None if isinstance(repeats, int) else numpy.broadcast_to(repeats, n).sum()
    return jax.numpy.repeat(x, repeats, axis, total_repeat_length=total)


repeat_interleave_in_jax.static = ("repeats",)  # type: ignore[attr-defined]


def repeat_interleave_in_onnx(x: Any, repeats: Any, axis: Any, *, op: Any) -> Any:
    if axis is None:
        x, axis = op.Reshape(x, [-1]), 0
    return op.Gather(x, numpy.arange(x.shape[axis]).repeat(repeats), axis=axis)


spell(
    "repeat_interleave",
    "np.repeat torch.repeat_interleave",
    paddle="paddle.repeat_interleave(x, repeats, axis)",
    numpy="numpy.repeat(x, repeats, axis)",
    torch="torch.repeat_interleave(x, repeats, axis)",
    jax=repeat_interleave_in_jax,
    onnx=repeat_interleave_in_onnx,
)
everyday(
    "repeat_interleave",
    jax="jax.numpy.repeat(x, repeats, axis)",
    onnx="op.Gather(x, numpy.repeat(range(x.shape[axis]), repeats), axis=axis)",
)
