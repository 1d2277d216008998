"""The Array API's functions that create or move data, each done with opatlas's operators.

They have the standard's parameters, apart from `device` and `copy`. Its default float is float64
here, as it is in array-api-strict.
"""

import opatlas as oa

_NATURAL = {bool: oa.bool, int: oa.int64, float: oa.float64, complex: oa.complex128}


def arange(start, stop=None, step=1, dtype=None):
    return oa.arange(start, stop, step, dtype or _NATURAL[type(start + (stop or 0) + step)])


def asarray(obj, dtype=None):
    first = obj
    while isinstance(first, list):
        first = first[0]
    return oa.to_tensor(obj, dtype or _NATURAL.get(type(first)))


def broadcast_arrays(*arrays):
    shape = broadcast_shapes(*[x.shape for x in arrays])
    return tuple(oa.broadcast_to(x, shape) for x in arrays)


def broadcast_shapes(*shapes):
    return tuple(sum(map(oa.zeros, shapes), oa.zeros([])).shape)


def broadcast_to(x, shape):
    return oa.broadcast_to(x, shape)


def concat(arrays, axis=0):
    return oa.concat(list(map(oa.flatten, arrays))) if axis is None else oa.concat(arrays, axis)


def empty(shape, dtype=None):
    return zeros(shape, dtype)


def empty_like(x, dtype=None):
    return zeros_like(x, dtype)


def expand_dims(x, axis=0):
    axes = axis if isinstance(axis, tuple) else (axis,)
    return oa.unsqueeze(x, sorted(axis % (x.ndim + len(axes)) for axis in axes))


def eye(n_rows, n_cols=None, k=0, dtype=None):
    n_cols = n_rows if n_cols is None else n_cols
    square = oa.eye(max(n_rows, n_cols) + abs(k), dtype=dtype or oa.float64)
    return square[max(k, 0) :, max(-k, 0) :][:n_rows, :n_cols]


def flip(x, axis=None):
    return oa.flip(x, range(x.ndim) if axis is None else axis)


def from_dlpack(x):
    return oa.to_tensor(x)


def full(shape, fill_value, dtype=None):
    return oa.full(shape, fill_value, dtype or _NATURAL[type(fill_value)])


def full_like(x, fill_value, dtype=None):
    return oa.full_like(x, fill_value, dtype)


def linspace(start, stop, num, dtype=None, endpoint=True):
    return oa.linspace(start, stop, num + (not endpoint), dtype or oa.float64)[:num]


def meshgrid(*arrays, indexing="xy"):
    return tuple(oa.meshgrid(arrays, indexing=indexing))


def moveaxis(x, source, destination):
    return oa.moveaxis(x, source, destination)


def ones(shape, dtype=None):
    return oa.ones(shape, dtype or oa.float64)


def ones_like(x, dtype=None):
    return oa.ones_like(x, dtype)


def permute_dims(x, axes):
    return oa.transpose(x, axes)


def repeat(x, repeats, axis=None):
    return oa.repeat_interleave(x, repeats, axis)


def reshape(x, shape):
    return oa.reshape(x, shape)


def roll(x, shift, axis=None):
    if isinstance(axis, tuple) and not isinstance(shift, tuple):
        shift = (shift,) * len(axis)
    return oa.roll(x, shift, axis)


def squeeze(x, axis):
    return oa.squeeze(x, axis)


def stack(arrays, axis=0):
    return oa.stack(arrays, axis)


def take(x, indices, axis=None):
    return oa.index_select(x, indices, axis or 0)


def take_along_axis(x, indices, axis=-1):
    return oa.take_along_axis(x, indices, axis)


def tile(x, repetitions):
    return oa.tile(x, repetitions)


def tril(x, k=0):
    return oa.tril(x, k)


def triu(x, k=0):
    return oa.triu(x, k)


def unstack(x, axis=0):
    return tuple(oa.unstack(x, axis))


def where(condition, x1, x2):
    return oa.where(condition, x1, x2)


def zeros(shape, dtype=None):
    return oa.zeros(shape, dtype or oa.float64)


def zeros_like(x, dtype=None):
    return oa.zeros_like(x, dtype)
