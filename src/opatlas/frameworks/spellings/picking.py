"""Picking and placing."""

from typing import Any

import numpy

from opatlas.frameworks.spellings.table import NAMES, another_name, spell


def gather_in_torch(x: Any, index: Any, axis: int, *, torch: Any) -> Any:
    # Not torch.gather. index_select refuses a negative index, and keeps the axis of a 0-d one.
    out = torch.index_select(x, axis, index + (index < 0) * x.shape[axis])
    return out if index.ndim else out.squeeze(axis)


spell(
    "gather(x, index, axis)",
    "np.take torch.index_select op.Gather",
    numpy="xp.take(x, index, axis)",
    torch=gather_in_torch,
    onnx="op.Gather(x, index, axis=axis)",
)
another_name("index_select", "gather", NAMES["gather"])
spell(
    "gather_nd(x, index)",
    "op.GatherND",
    numpy="x[tuple(xp.moveaxis(index, -1, 0))]",
    torch="x[index.unbind(-1)]",
    onnx='op.GatherND(x, op.Cast(index, to=numpy.dtype("int64")))',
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
    "take_along_axis(arr, indices, axis, broadcast)",
    "np.take_along_axis torch.gather torch.take_along_dim op.GatherElements",
    numpy=take_in_numpy,
    torch=take_in_torch,
    onnx=take_in_onnx,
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
    "put_along_axis(arr, indices, values, axis, reduce)",
    "np.put_along_axis torch.scatter torch.scatter_add torch.scatter_reduce op.ScatterElements",
    numpy=put_in_numpy,
    torch=put_in_torch,
    jax=put_in_jax,
    onnx=put_in_onnx,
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
    "scatter(x, index, updates, overwrite)",
    "np.add.at torch.index_copy torch.index_put op.ScatterND",
    numpy=scatter_in_numpy,
    torch=scatter_in_torch,
    jax=scatter_in_jax,
    onnx=scatter_in_onnx,
)


def scatter_nd_add_in_numpy(x: Any, index: Any, updates: Any) -> Any:
    is_half = x.itemsize == 2 and x.dtype.kind not in "iu"  # its running total would stall
    out = x.astype("float32" if is_half else x.dtype)
    numpy.add.at(out, tuple(numpy.moveaxis(index, -1, 0)), updates)
    return out.astype(x.dtype)


spell(
    "scatter_nd_add(x, index, updates)",
    "np.add.at torch.index_put torch.index_add op.ScatterND",
    numpy=scatter_nd_add_in_numpy,
    torch="torch.index_put(x, index.unbind(-1), updates, accumulate=True)",
    jax="x.at[tuple(jax.numpy.moveaxis(index, -1, 0))].add(updates)",
    onnx='op.ScatterND(x, op.Cast(index, to=numpy.dtype("int64")), updates, reduction="add")',
)
spell(
    "where(condition, x, y)",
    "np.where jax.lax.select torch.where op.Where",
    onnx="op.Where(condition, x, y)",
)
spell(
    "masked_fill(x, mask, value)",
    "torch.masked_fill",
    numpy="xp.where(mask, value, x)",
    torch="x.masked_fill(mask, value)",
    onnx="op.Where(mask, value, x)",
)
spell(
    "masked_select(x, mask)",
    "np.extract np.compress torch.masked_select op.Compress",
    numpy="x[xp.broadcast_to(mask, x.shape)]",
    onnx="op.Compress(op.Reshape(x, [-1]), op.Reshape(op.Expand(mask, x.shape), [-1]))",
)
