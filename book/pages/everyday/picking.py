"""Picking and placing."""

from pages.everyday.table import everyday

everyday("gather", torch="torch.index_select(x, axis, index)")
everyday("index_select", torch="torch.index_select(x, axis, index)")
everyday(
    "gather_nd(x, index)",
    "with pairs of indices",
    numpy="x[index[:, 0], index[:, 1]]",
    torch="x[index[:, 0], index[:, 1]]",
    onnx="op.GatherND(x, index)",
)
_BROADCAST = "shape = [*arr.shape]\nshape[axis] = indices.shape[axis]\n"
everyday(
    "take_along_axis(arr, indices, axis)",
    "where an axis of size 1 is broadcast",
    numpy="xp.take_along_axis(arr, indices, axis)",
    torch="torch.take_along_dim(arr, indices, axis)",
    onnx=_BROADCAST + "op.GatherElements(arr, op.Expand(indices, shape), axis=axis)",
)
everyday(
    "take_along_axis(arr, indices, 1, broadcast=False)",
    "in a matrix, reading only as many rows as indices has",
    numpy="xp.take_along_axis(arr[:len(indices)], indices, 1)",
    torch="torch.gather(arr, 1, indices)",
    onnx="op.GatherElements(arr, indices, axis=1)",
)
everyday(
    "put_along_axis(arr, indices, values, 1, broadcast=False)",
    "in a matrix, writing to only as many rows as indices has",
    numpy="numpy.put_along_axis(arr[:len(indices)], indices, values, 1)  # in place",
    torch="torch.scatter(arr, 1, indices, values)",
    jax="""rows = jax.numpy.arange(len(indices))[:, None]
        arr.at[rows, indices].set(values)""",
    onnx="op.ScatterElements(arr, indices, values, axis=1)",
)
everyday(
    "put_along_axis(arr, indices, values, axis)",
    "overwriting, where an axis of size 1 is broadcast",
    numpy="numpy.put_along_axis(arr, indices, values, axis)  # in place",
    torch=_BROADCAST + "arr.scatter(axis, indices.expand(shape), values.expand(shape))",
    jax="jax.numpy.put_along_axis(arr, indices, values, axis, inplace=False)",
    onnx=_BROADCAST
    + "op.ScatterElements(arr, op.Expand(indices, shape), op.Expand(values, shape), axis=axis)",
)
everyday(
    'put_along_axis(arr, indices, values, 1, "add", broadcast=False)',
    "in a matrix, adding to only as many rows as indices has",
    numpy="""rows = numpy.arange(len(indices))[:, None]
        numpy.add.at(arr, (rows, indices), values)  # in place""",
    torch="torch.scatter_add(arr, 1, indices, values)",
    jax="""rows = jax.numpy.arange(len(indices))[:, None]
        arr.at[rows, indices].add(values)""",
    onnx='op.ScatterElements(arr, indices, values, axis=1, reduction="add")',
)
everyday(
    'put_along_axis(arr, indices, values, 0, "amax")',
    "keeping the greatest, in a vector",
    numpy="numpy.maximum.at(arr, indices, values)  # in place",
    torch='torch.scatter_reduce(arr, 0, indices, values, "amax")',
    jax="arr.at[indices].max(values)",
    onnx='op.ScatterElements(arr, indices, values, reduction="max")',
)
everyday(
    "scatter(x, index, updates)",
    "overwriting rows",
    numpy="x[index] = updates  # in place",
    torch="torch.index_copy(x, 0, index, updates)",
    jax="x.at[index].set(updates)",
    onnx="op.ScatterND(x, op.Unsqueeze(index, [1]), updates)",
)
everyday(
    "scatter(x, index, updates, overwrite=False)",
    "clearing rows, then adding",
    numpy="""x[index] = 0
        numpy.add.at(x, index, updates)  # in place""",
    torch="x.index_fill(0, index, 0).index_add(0, index, updates)",
    jax="x.at[index].set(0).at[index].add(updates)",
    onnx="""rows = op.Unsqueeze(index, [1])
        cleared = op.ScatterND(x, rows, numpy.zeros_like(updates))
        op.ScatterND(cleared, rows, updates, reduction="add")""",
)
everyday(
    "scatter_nd_add(x, index[:, None], updates)",
    "adding to rows",
    numpy="numpy.add.at(x, index, updates)  # in place",
    torch="torch.index_add(x, 0, index, updates)",
    jax="x.at[index].add(updates)",
    onnx='op.ScatterND(x, op.Unsqueeze(index, [1]), updates, reduction="add")',
)
everyday(
    "scatter_nd_add(x, index, updates)",
    "with pairs of indices",
    numpy="numpy.add.at(x, (index[:, 0], index[:, 1]), updates)  # in place",
    torch="x.index_put((index[:, 0], index[:, 1]), updates, accumulate=True)",
    jax="x.at[index[:, 0], index[:, 1]].add(updates)",
    onnx='op.ScatterND(x, index, updates, reduction="add")',
)
everyday(
    "masked_select(x, mask)",
    "with a mask of x's shape",
    numpy="x[mask]",
    torch="torch.masked_select(x, mask)",
    jax="x[mask]  # not under jit",
    onnx="op.Compress(x, op.Reshape(mask, [-1]))",
)
