"""Picking and placing."""

from typing import Any

import numpy

from opatlas.frameworks.spellings.table import NAMES, another_name, everyday, spell


def gather_in_torch(x: Any, index: Any, axis: int, *, torch: Any) -> Any:
    # Not torch.gather. index_select refuses a negative index, and keeps the axis of a 0-d one.
    out = torch.index_select(x, axis, index + (index < 0) * x.shape[axis])
    return out if index.ndim else out.squeeze(axis)


spell(
    "gather",
    "np.take torch.index_select op.Gather",
    paddle="paddle.gather(x, index, axis)",
    numpy="xp.take(x, index, axis)",
    torch=gather_in_torch,
    onnx="op.Gather(x, index, axis=axis)",
)
everyday("gather", torch="torch.index_select(x, axis, index)")
another_name("index_select", "gather", NAMES["gather"])
everyday("index_select", torch="torch.index_select(x, axis, index)")
spell(
    "gather_nd",
    "op.GatherND",
    paddle="paddle.gather_nd(x, index)",
    numpy="x[tuple(xp.moveaxis(index, -1, 0))]",
    torch="x[index.unbind(-1)]",
    onnx='op.GatherND(x, op.Cast(index, to=numpy.dtype("int64")))',
)
everyday(
    "gather_nd(x, index)",
    "with pairs of indices",
    numpy="x[index[:, 0], index[:, 1]]",
    torch="x[index[:, 0], index[:, 1]]",
    onnx="op.GatherND(x, index)",
)


def take_in_numpy(arr: Any, indices: Any, axis: int, broadcast: bool, *, xp: Any) -> Any:
    if not broadcast:
        key = [slice(n) for n in indices.shape]
        key[axis] = slice(None)
        arr = arr[tuple(key)]
    return xp.take_along_axis(arr, indices, axis)


def take_in_torch(arr: Any, indices: Any, axis: int, broadcast: bool, *, torch: Any) -> Any:
    i = indices.long() + (indices < 0) * arr.shape[axis]  # gather refuses negatives
    return torch.take_along_dim(arr, i, axis) if broadcast else torch.gather(arr, axis, i)


def take_in_onnx(arr: Any, indices: Any, axis: int, broadcast: bool, *, op: Any) -> Any:
    if broadcast:  # GatherElements does not
        both = [list(indices.shape), list(arr.shape)]
        both[0][axis] = both[1][axis] = 1
        arr, indices = op.Expand(arr, both[0]), op.Expand(indices, both[1])
    return op.GatherElements(arr, indices, axis=axis)


spell(
    "take_along_axis",
    "np.take_along_axis torch.gather torch.take_along_dim op.GatherElements",
    paddle="paddle.take_along_axis(arr, indices, axis, broadcast)",
    numpy=take_in_numpy,
    torch=take_in_torch,
    onnx=take_in_onnx,
)
everyday(
    "take_along_axis(arr, indices, axis)",
    numpy="xp.take_along_axis(arr, indices, axis)",
    torch="torch.take_along_dim(arr, indices, axis)",
    onnx="op.GatherElements(arr, indices, axis=axis)  # does not broadcast",
)
everyday(
    "take_along_axis(arr, indices, 1, broadcast=False)",
    "in a matrix, reading only as many rows as indices has",
    numpy="xp.take_along_axis(arr[:len(indices)], indices, 1)",
    torch="torch.gather(arr, 1, indices)",
    onnx="op.GatherElements(arr, indices, axis=1)",
)


def put_in_numpy(arr: Any, indices: Any, values: Any, axis: int, reduce: str) -> Any:
    key = list(numpy.indices(arr.shape, sparse=True))
    key[axis] = indices
    is_half = arr.itemsize == 2 and arr.dtype.kind not in 'iu'  # its running total would stall
    out = arr.astype('float32' if is_half else arr.dtype)
    if reduce == "assign":
        numpy.put_along_axis(out, indices.copy(), values, axis)  # a view may be read backwards
    else:
        how = {"add": "add", "mul": "multiply", "amin": "minimum", "amax": "maximum"}[reduce]
        getattr(numpy, how).at(out, tuple(key), values)  # += would lose duplicates
    return out.astype(arr.dtype)


def put_in_torch(arr: Any, indices: Any, values: Any, axis: int, reduce: str, *, torch: Any) -> Any:
    # torch.scatter does not broadcast, and refuses a negative index.
    shape = list(arr.shape)
    shape[axis] = indices.shape[axis]
    i = indices.long() + (indices < 0) * arr.shape[axis]
    given = arr, axis, i.expand(shape), values.expand(shape)
    if reduce in ("mul", "amin", "amax"):
        return torch.scatter_reduce(*given, "prod" if reduce == "mul" else reduce)
    return torch.scatter_add(*given) if reduce == "add" else torch.scatter(*given)


def put_in_jax(arr: Any, indices: Any, values: Any, axis: int, reduce: str, *, jax: Any) -> Any:
    key = list(jax.numpy.indices(arr.shape, sparse=True))
    key[axis] = indices
    at = arr.at[tuple(key)]
    put = {"assign": at.set, "add": at.add, "mul": at.multiply, "amin": at.min, "amax": at.max}
    return put[reduce](values)


def put_in_onnx(arr: Any, indices: Any, values: Any, axis: int, reduce: str, *, op: Any) -> Any:
    shape = list(arr.shape)  # ScatterElements does not broadcast
    shape[axis] = indices.shape[axis]
    indices, values = op.Expand(indices, shape), op.Expand(values, shape)
    how = {"assign": "none", "amin": "min", "amax": "max"}.get(reduce, reduce)
    return op.ScatterElements(arr, indices, values, axis=axis, reduction=how)


spell(
    "put_along_axis",
    "np.put_along_axis torch.scatter torch.scatter_add torch.scatter_reduce op.ScatterElements",
    paddle="paddle.put_along_axis(arr, indices, values, axis, reduce)",
    numpy=put_in_numpy,
    torch=put_in_torch,
    jax=put_in_jax,
    onnx=put_in_onnx,
)
everyday(
    "put_along_axis(arr, indices, values, axis)",
    "overwriting",
    numpy="numpy.put_along_axis(arr, indices, values, axis)  # in place",
    torch="torch.scatter(arr, axis, indices, values)  # does not broadcast",
    jax="jax.numpy.put_along_axis(arr, indices, values, axis, inplace=False)",
    onnx="op.ScatterElements(arr, indices, values, axis=axis)  # does not broadcast",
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
    'put_along_axis(arr, indices, values, 1, "add")',
    "adding, along the rows of a matrix",
    numpy="""rows = numpy.arange(len(arr))[:, None]
        numpy.add.at(arr, (rows, indices), values)  # in place""",
    torch="torch.scatter_add(arr, 1, indices, values)",
    jax="""rows = jax.numpy.arange(len(arr))[:, None]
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


def scatter_in_numpy(x: Any, index: Any, updates: Any, overwrite: bool) -> Any:
    is_half = x.itemsize == 2 and x.dtype.kind not in 'iu'  # its running total would stall
    out = x.astype('float32' if is_half else x.dtype)
    out[index.copy()] = updates if overwrite else 0  # the old row is lost either way
    if not overwrite:
        numpy.add.at(out, index, updates)
    return out.astype(x.dtype)


def scatter_in_torch(x: Any, index: Any, updates: Any, overwrite: bool) -> Any:
    i = index.long() + (index < 0) * len(x)  # these refuse a negative index
    # Without overwrite the old row is still lost, so clear it before adding.
    return x.index_copy(0, i, updates) if overwrite else x.index_fill(0, i, 0).index_add(0, i, updates)


def scatter_in_jax(x: Any, index: Any, updates: Any, overwrite: bool) -> Any:
    # Without overwrite the old row is still lost, so clear it before adding.
    return x.at[index].set(updates) if overwrite else x.at[index].set(0).at[index].add(updates)


def scatter_in_onnx(x: Any, index: Any, updates: Any, overwrite: bool, *, op: Any) -> Any:
    rows = op.Unsqueeze(op.Cast(index, to=numpy.dtype("int64")), [-1])
    if not overwrite:  # the old row is still lost, so clear it before adding
        x = op.ScatterND(x, rows, numpy.zeros_like(updates))
    return op.ScatterND(x, rows, updates, reduction="none" if overwrite else "add")


spell(
    "scatter",
    "np.add.at torch.index_copy torch.index_put op.ScatterND",
    paddle="paddle.scatter(x, index, updates, overwrite)",
    numpy=scatter_in_numpy,
    torch=scatter_in_torch,
    jax=scatter_in_jax,
    onnx=scatter_in_onnx,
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


def scatter_nd_add_in_numpy(x: Any, index: Any, updates: Any) -> Any:
    is_half = x.itemsize == 2 and x.dtype.kind not in "iu"  # its running total would stall
    out = x.astype("float32" if is_half else x.dtype)
    numpy.add.at(out, tuple(numpy.moveaxis(index, -1, 0)), updates)
    return out.astype(x.dtype)


spell(
    "scatter_nd_add",
    "np.add.at torch.index_put torch.index_add op.ScatterND",
    paddle="paddle.scatter_nd_add(x, index, updates)",
    numpy=scatter_nd_add_in_numpy,
    torch="torch.index_put(x, index.unbind(-1), updates, accumulate=True)",
    jax="x.at[tuple(jax.numpy.moveaxis(index, -1, 0))].add(updates)",
    onnx='op.ScatterND(x, op.Cast(index, to=numpy.dtype("int64")), updates, reduction="add")',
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
spell(
    "where",
    "np.where jax.lax.select torch.where op.Where",
    paddle="paddle.where(condition, x, y)",
    numpy="xp.where(condition, x, y)",
    torch="torch.where(condition, x, y)",
    onnx="op.Where(condition, x, y)",
)
spell(
    "masked_fill",
    "torch.masked_fill",
    paddle="paddle.masked_fill(x, mask, value)",
    numpy="xp.where(mask, value, x)",
    torch="x.masked_fill(mask, value)",
    onnx="op.Where(mask, value, x)",
)
spell(
    "masked_select",
    "np.extract np.compress torch.masked_select op.Compress",
    paddle="paddle.masked_select(x, mask)",
    numpy="x[xp.broadcast_to(mask, x.shape)]",
    torch="torch.masked_select(x, mask)",
    onnx="op.Compress(op.Reshape(x, [-1]), op.Reshape(op.Expand(mask, x.shape), [-1]))",
)
everyday(
    "masked_select(x, mask)",
    "with a mask of x's shape",
    numpy="x[mask]",
    torch="torch.masked_select(x, mask)",
    jax="x[mask]  # not under jit",
    onnx="op.Compress(x, op.Reshape(mask, [-1]))",
)
