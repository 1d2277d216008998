"""Shapes and copies."""

import math
from typing import Any

import numpy

from opatlas.frameworks.spellings.table import another_name, spell


def tile_in_onnx(x: Any, repeat_times: Any, *, op: Any) -> Any:
    # Tile needs one count for each axis.
    extra = len(repeat_times) - x.ndim
    x = op.Reshape(x, (1,) * extra + x.shape, allowzero=1)
    return op.Tile(x, (1,) * -extra + repeat_times)


spell("tile(x, repeat_times)", "np.tile torch.tile torch.Tensor.repeat op.Tile", onnx=tile_in_onnx)
spell(
    "reshape(x, shape)",
    "np.reshape torch.reshape torch.Tensor.view op.Reshape",
    onnx="op.Reshape(x, shape, allowzero=1)",
)
spell(
    "transpose(x, perm)",
    "np.transpose np.permute_dims torch.permute op.Transpose",
    torch="torch.permute(x, perm)",
    onnx="op.Transpose(x, perm=[axis % x.ndim for axis in perm])",
)
spell(
    "expand(x, shape)",
    "np.broadcast_to torch.Tensor.expand torch.broadcast_to op.Expand",
    numpy="xp.broadcast_to(x, shape)",
    torch="x.expand(shape)",
    onnx="op.Expand(x, shape)",
)
another_name("broadcast_to", "expand", "np.broadcast_to torch.broadcast_to op.Expand")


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
    "repeat_interleave(x, repeats, axis)",
    "np.repeat torch.repeat_interleave",
    numpy="numpy.repeat(x, repeats, axis)",
    jax=repeat_interleave_in_jax,
    onnx=repeat_interleave_in_onnx,
)


def squeeze_in_torch(x: Any, axis: Any, *, torch: Any) -> Any:
    return torch.squeeze(x) if axis is None else torch.squeeze(x, axis)


def squeeze_in_onnx(x: Any, axis: Any, *, op: Any) -> Any:
    return op.Squeeze(x) if axis is None else op.Squeeze(x, axis)


spell(
    "squeeze(x, axis)",
    "np.squeeze torch.squeeze op.Squeeze",
    torch=squeeze_in_torch,
    onnx=squeeze_in_onnx,
)


def unsqueeze_in_numpy(x: Any, axis: Any, *, xp: Any) -> Any:
    for a in axis:  # it would read a list as places in the result
        x = xp.expand_dims(x, a)
    return x


def unsqueeze_in_torch(x: Any, axis: Any, *, torch: Any) -> Any:
    for a in axis:
        x = torch.unsqueeze(x, a)
    return x


def unsqueeze_in_onnx(x: Any, axis: Any, *, op: Any) -> Any:
    for a in axis:  # it would read a list as places in the result
        x = op.Unsqueeze(x, [a])
    return x


spell(
    "unsqueeze(x, axis)",
    "np.expand_dims torch.unsqueeze op.Unsqueeze",
    numpy=unsqueeze_in_numpy,
    torch=unsqueeze_in_torch,
    onnx=unsqueeze_in_onnx,
)


def flatten_in_numpy(x: Any, start_axis: int, stop_axis: int) -> Any:
    start, end = start_axis, stop_axis + 1 or x.ndim
    return x.reshape(*x.shape[:start], math.prod(x.shape[start:end]), *x.shape[end:])


def flatten_in_onnx(x: Any, start_axis: int, stop_axis: int, *, op: Any) -> Any:
    start, end = start_axis, stop_axis + 1 or x.ndim  # Flatten always makes a matrix
    shape = (*x.shape[:start], math.prod(x.shape[start:end]), *x.shape[end:])
    return op.Reshape(x, shape, allowzero=1)


spell(
    "flatten(x, start_axis, stop_axis)",
    "np.ravel jax.lax.collapse torch.flatten op.Flatten",
    numpy=flatten_in_numpy,
    onnx=flatten_in_onnx,
)


def moveaxis_in_onnx(x: Any, source: Any, destination: Any, *, op: Any) -> Any:
    moved = {to % x.ndim: axis % x.ndim for axis, to in zip(source, destination)}
    others = (axis for axis in range(x.ndim) if axis not in moved.values())
    return op.Transpose(x, perm=[moved[a] if a in moved else next(others) for a in range(x.ndim)])


spell(
    "moveaxis(x, source, destination)",
    "np.moveaxis torch.movedim torch.moveaxis",
    torch="torch.movedim(x, source, destination)",
    onnx=moveaxis_in_onnx,
)


def meshgrid_in_onnx(args: Any, *, op: Any) -> Any:
    shape = [len(v) for v in args]
    lines = [op.Reshape(v, [-1] + [1] * len(args[k + 1 :])) for k, v in enumerate(args)]
    return [op.Expand(line, shape) for line in lines]


spell(
    "meshgrid(args)",
    "np.meshgrid torch.meshgrid",
    numpy='xp.meshgrid(*args, indexing="ij")',
    torch='torch.meshgrid(*args, indexing="ij")',
    onnx=meshgrid_in_onnx,
)


def pixel_shuffle_in_numpy(x: Any, upscale_factor: int, data_format: str, *, xp: Any) -> Any:
    r, channels = upscale_factor, data_format.index("C")
    n, c, h, w = (x := xp.moveaxis(x, channels, 1)).shape
    blocks = x.reshape(n, c // r**2, r, r, h, w).transpose(0, 1, 4, 2, 5, 3)
    return xp.moveaxis(blocks.reshape(n, c // r**2, h * r, w * r), 1, channels)


def pixel_shuffle_in_torch(x: Any, upscale_factor: int, data_format: str, *, torch: Any) -> Any:
    channels = data_format.index("C")
    out = torch.nn.functional.pixel_shuffle(x.movedim(channels, 1), upscale_factor)
    return out.movedim(1, channels)


def pixel_shuffle_in_onnx(x: Any, upscale_factor: int, data_format: str, *, op: Any) -> Any:
    x = op.Transpose(x, perm=[data_format.index(axis) for axis in "NCHW"])
    out = op.DepthToSpace(x, blocksize=upscale_factor, mode="CRD")
    return op.Transpose(out, perm=["NCHW".index(axis) for axis in data_format])


spell(
    "nn.functional.pixel_shuffle(x, upscale_factor, data_format)",
    "F.pixel_shuffle op.DepthToSpace",
    numpy=pixel_shuffle_in_numpy,
    torch=pixel_shuffle_in_torch,
    onnx=pixel_shuffle_in_onnx,
)


def pixel_unshuffle_in_numpy(x: Any, downscale_factor: int, data_format: str, *, xp: Any) -> Any:
    r, channels = downscale_factor, data_format.index("C")
    n, c, h, w = (x := xp.moveaxis(x, channels, 1)).shape
    blocks = x.reshape(n, c, h // r, r, w // r, r).transpose(0, 1, 3, 5, 2, 4)
    return xp.moveaxis(blocks.reshape(n, c * r**2, h // r, w // r), 1, channels)


def pixel_unshuffle_in_torch(x: Any, downscale_factor: int, data_format: str, *, torch: Any) -> Any:
    channels = data_format.index("C")
    out = torch.nn.functional.pixel_unshuffle(x.movedim(channels, 1), downscale_factor)
    return out.movedim(1, channels)


def pixel_unshuffle_in_onnx(x: Any, downscale_factor: int, data_format: str, *, op: Any) -> Any:
    x = op.Transpose(x, perm=[data_format.index(axis) for axis in "NCHW"])
    r, (n, c, h, w) = downscale_factor, x.shape  # SpaceToDepth has the other channel order
    blocks = op.Reshape(x, [n, c, h // r, r, w // r, r], allowzero=1)
    blocks = op.Transpose(blocks, perm=[0, 1, 3, 5, 2, 4])
    out = op.Reshape(blocks, [n, c * r**2, h // r, w // r], allowzero=1)
    return op.Transpose(out, perm=["NCHW".index(axis) for axis in data_format])


spell(
    "nn.functional.pixel_unshuffle(x, downscale_factor, data_format)",
    "F.pixel_unshuffle op.SpaceToDepth",
    numpy=pixel_unshuffle_in_numpy,
    torch=pixel_unshuffle_in_torch,
    onnx=pixel_unshuffle_in_onnx,
)
