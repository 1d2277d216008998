"""ONNX's operators that create or move data, each done with opatlas's.

A function takes a node's inputs by position, and its attributes by name. An input that is
annotated is a setting, and comes as Python numbers. The others come as tensors.
"""

import math

import opatlas as oa

PAD_MODES = {"constant": "constant", "reflect": "reflect", "edge": "replicate", "wrap": "circular"}
REDUCTIONS = {"none": "assign", "add": "add", "mul": "mul", "max": "amax", "min": "amin"}


def CenterCropPad(x, shape: list, axes=None):
    pairs = [[0, 0] for _ in x.shape]
    for axis, size in zip(axes or range(x.ndim), shape):
        more = size - x.shape[axis]
        before = more // 2 if more > 0 else -(-more // 2)
        pairs[axis] = [before, more - before]
    return oa.pad(x, [n for pair in pairs for n in pair])


def Col2Im(x, image: list, block: list, dilations=None, pads=None, strides=None):
    rank = len(image)
    dilations, strides, pads = (
        dilations or [1] * rank,
        strides or [1] * rank,
        pads or [0] * rank * 2,
    )
    if rank == 2:
        return oa.fold(x, image, block, strides, pads, dilations)
    # The address of each element: its place in the block, and the block's place in the image.
    padded = [size + pads[k] + pads[rank + k] for k, size in enumerate(image)]
    within = [oa.arange(size) * step for size, step in zip(block, dilations)]
    reaches = [(size - 1) * step for size, step in zip(block, dilations)]
    starts = [oa.arange(0, n - reach, step) for n, reach, step in zip(padded, reaches, strides)]
    grids = oa.meshgrid(within + starts)
    addresses = oa.stack([oa.flatten(a + b) for a, b in zip(grids[:rank], grids[rank:])], 1)
    values = oa.moveaxis(oa.reshape(x, [x.shape[0], -1, addresses.shape[0]]), 2, 0)
    out = oa.scatter_nd_add(oa.zeros([*padded, *values.shape[1:]], x.dtype), addresses, values)
    inside = tuple(slice(start, start + size) for start, size in zip(pads, image))
    return oa.moveaxis(out[inside], [-2, -1], [0, 1])


def Compress(x, condition, axis=None):
    [places] = oa.where(condition)
    return oa.index_select(oa.flatten(x) if axis is None else x, places, axis or 0)


def Concat(*parts, axis):
    return oa.concat(parts, axis)


def Constant(value):
    return oa.to_tensor(value)


def ConstantOfShape(shape: list, value):
    return oa.full(shape, value, value.dtype)


def DepthToSpace(x, blocksize, mode="DCR"):
    if mode == "DCR":  # pixel_shuffle has the channel outermost, which is CRD
        x = _swap_channel_factors(x, blocksize**2)
    return oa.pixel_shuffle(x, blocksize)


def _swap_channel_factors(x, outer):
    n, _, h, w = x.shape
    return oa.reshape(oa.transpose(oa.reshape(x, [n, outer, -1, h, w]), 1, 2), x.shape)


def Expand(x, shape: list):
    # ONNX broadcasts both ways, so a 1 in the shape keeps a size, as -1 does here.
    shape = [1] * (x.ndim - len(shape)) + shape
    new = len(shape) - x.ndim
    return oa.expand(x, shape[:new] + [-1 if size == 1 else size for size in shape[new:]])


def EyeLike(x, dtype=None, k=0):
    rows, columns = x.shape
    square = oa.eye(max(rows, columns) + abs(k), dtype=dtype or x.dtype)
    return square[max(k, 0) :, max(-k, 0) :][:rows, :columns]


def Flatten(x, axis=1):
    return oa.reshape(x, [math.prod(x.shape[:axis]), math.prod(x.shape[axis:])])


def Gather(x, indices, axis=0):
    shape = [*x.shape[:axis], *indices.shape, *x.shape[axis % x.ndim + 1 :]]
    return oa.reshape(oa.gather(x, oa.reshape(indices, [-1]), axis), shape)


def GatherElements(x, indices, axis=0):
    return oa.take_along_axis(x, indices, axis, broadcast=False)


def GatherND(x, indices, batch_dims=0):
    lines = [oa.arange(size, dtype=indices.dtype) for size in indices.shape[:-1]]
    batches = [grid[..., None] for grid in oa.meshgrid(lines)[:batch_dims]]
    return oa.gather_nd(x, oa.concat([*batches, indices], -1))


def Identity(x):
    return [oa.clone(part) for part in x] if isinstance(x, list) else oa.clone(x)


def MaxUnpool(x, indices, shape: list | None = None, *, kernel_shape, strides):
    sizes = [(n - 1) * step + k for n, step, k in zip(x.shape[2:], strides, kernel_shape)]
    shape = shape or [*x.shape[:2], *sizes]
    line = oa.zeros([math.prod(shape)], x.dtype)
    return oa.reshape(oa.scatter(line, oa.reshape(indices, [-1]), oa.reshape(x, [-1])), shape)


def OneHot(indices, depth: float, values, axis=-1):
    indices, depth = oa.cast(indices, oa.int64), math.trunc(depth)
    # An index that is out of range goes to one more class, which is then cut off.
    classes = oa.where((-depth <= indices) & (indices < depth), indices % depth, depth)
    is_on = oa.one_hot(classes, depth + 1)[..., :-1] == 1
    return oa.moveaxis(oa.where(is_on, values[1], values[0]), -1, axis)


def Pad(x, pads: list, value: float = 0, axes: list | None = None, mode="constant"):
    pairs = [[0, 0] for _ in x.shape]
    for axis, *pair in zip(axes or range(x.ndim), pads, pads[len(pads) // 2 :]):
        pairs[axis] = pair
    amounts = [n for pair in pairs for n in pair]
    if mode != "constant":  # ONNX cuts first, and takes the border from what is left
        x, amounts = oa.pad(x, [min(n, 0) for n in amounts]), [max(n, 0) for n in amounts]
    return oa.pad(x, amounts, PAD_MODES[mode], value)


def Range(start, limit, delta):
    return oa.arange(start, limit, delta, start.dtype)


def Reshape(x, shape: list, allowzero=0):
    # With allowzero a 0 is a size. So it is here when x is empty, as x then has to be.
    return oa.reshape(x, shape)


def ReverseSequence(x, lengths, batch_axis=1, time_axis=0):
    x = oa.moveaxis(x, batch_axis, 0)
    time, lengths = oa.arange(x.shape[1]), lengths[:, None]
    places = oa.where(time < lengths, lengths - 1 - time, time)[(..., *[None] * (x.ndim - 2))]
    return oa.moveaxis(oa.take_along_axis(x, places, 1), 0, batch_axis)


def Scatter(x, indices, updates, axis=0):
    return oa.put_along_axis(x, indices, updates, axis, broadcast=False)


def ScatterElements(x, indices, updates, axis=0, reduction="none"):
    if reduction != "mean":
        return oa.put_along_axis(x, indices, updates, axis, REDUCTIONS[reduction], broadcast=False)
    total = ScatterElements(x, indices, updates, axis, "add")
    count = ScatterElements(oa.ones_like(x), indices, oa.ones_like(updates), axis, "add")
    return total // count if x.dtype.kind in "iu" else total / count


def ScatterND(x, indices, updates, reduction="none"):
    if reduction == "add":
        return oa.scatter_nd_add(x, indices, updates)
    # With the addressed axes made into one, an address is the number of a row.
    addressed = x.shape[: indices.shape[-1]]
    rows = oa.gather_nd(oa.reshape(oa.arange(math.prod(addressed)), addressed), indices)
    table, updates = oa.reshape(x, [math.prod(addressed), -1]), oa.reshape(updates, [rows.size, -1])
    rows = oa.expand(oa.reshape(rows, [-1, 1]), updates.shape)
    return oa.reshape(ScatterElements(table, rows, updates, 0, reduction), x.shape)


def Slice(x, starts: list, ends: list, axes: list | None = None, steps: list | None = None):
    axes = axes or range(len(starts))
    if steps is None:
        return oa.slice(x, axes, starts, ends)
    key = [slice(None)] * x.ndim
    for axis, *bounds in zip(axes, starts, ends, steps):
        key[axis] = slice(*bounds)
    return x[tuple(key)]


def SpaceToDepth(x, blocksize, mode="DCR"):
    out = oa.pixel_unshuffle(x, blocksize)
    return _swap_channel_factors(out, x.shape[1]) if mode == "DCR" else out


def Split(x, sizes: list | None = None, axis=0, *, num_outputs):
    most = math.ceil(x.shape[axis] / num_outputs)
    return tuple(oa.split(x, sizes or [most] * (num_outputs - 1) + [-1], axis))


def SplitToSequence(x, sizes: list | int | None = None, axis=0, keepdims=1):
    if sizes is None and not keepdims:
        return oa.unbind(x, axis)
    if not isinstance(sizes, list):
        sizes = [sizes or 1] * (math.ceil(x.shape[axis] / (sizes or 1)) - 1) + [-1]
    return oa.split(x, sizes, axis)


def Squeeze(x, axes: list | None = None):
    return oa.squeeze(x, axes)


def TensorScatter(cache, update, starts, axis=-2, mode="linear"):
    cache, update = oa.moveaxis(cache, axis, 1), oa.moveaxis(update, axis, 1)
    places = (starts[:, None] + oa.arange(update.shape[1]))[(..., *[None] * (cache.ndim - 2))]
    if mode == "circular":
        places = places % cache.shape[1]
    return oa.moveaxis(oa.put_along_axis(cache, places, update, 1), 1, axis)


def Tile(x, repeats):
    return oa.tile(x, repeats)


def Transpose(x, perm=None):
    return oa.transpose(x, perm or range(x.ndim)[::-1])


def Trilu(x, k=0, upper=1):
    return oa.triu(x, k) if upper else oa.tril(x, k)


def Unsqueeze(x, axes: list):
    # ONNX's axes are the result's. Here they are put in one after another, so the lowest is first.
    return oa.unsqueeze(x, sorted(axis % (x.ndim + len(axes)) for axis in axes))


def Where(condition, x, y):
    return oa.where(condition, x, y)
