"""The data-movement operators as index equations, one element at a time.

Each function gives the result's shape and `source(index)`, the list of (argument, index) pairs that
are added to make that element. Nothing here calls opatlas or NumPy's own version of the operator.
"""

import math

import numpy as np


def fill_of(operator, args):
    """An element with no source holds the operator's argument that is a number, or else 0."""
    numbers = (arg for arg, kind in zip(args, operator.kinds.values()) if kind.takes == "number")
    return next(numbers, 0)


def at(index, axis, *new):
    return (*index[:axis], *new, *index[axis + 1 :])


def unravel(number, shape):
    return tuple(number // math.prod(shape[k + 1 :]) % n for k, n in enumerate(shape))


def ravel(index, shape):
    return sum(i * math.prod(shape[k + 1 :]) for k, i in enumerate(index))


def stretched(index, shape):
    """The element of a broadcast array that stands at `index`."""
    return tuple(i if n > 1 else 0 for i, n in zip(index[len(index) - len(shape) :], shape))


def reshape(x, shape):
    return tuple(shape), lambda i: [(0, unravel(ravel(i, shape), x.shape))]


def expand(x, shape):
    return tuple(shape), lambda i: [(0, stretched(i, x.shape))]


broadcast_to = expand


def squeeze(x, axes):
    named = [axis % max(x.ndim, 1) for axis in axes or range(x.ndim)]
    return reshape(x, [n for axis, n in enumerate(x.shape) if n != 1 or axis not in named])


def unsqueeze(x, axes):
    shape = x.shape
    for axis in axes:
        axis %= len(shape) + 1
        shape = (*shape[:axis], 1, *shape[axis:])
    return reshape(x, shape)


def flatten(x, start, stop):
    shape = x.shape or (1,)
    start, end = start % len(shape), stop % len(shape) + 1
    return reshape(x, (*shape[:start], math.prod(shape[start:end]), *shape[end:]))


def meshgrid(lines, indexing="ij"):
    axes = [1 - k if k < 2 <= len(lines) and indexing == "xy" else k for k in range(len(lines))]
    shape = tuple(lines[k].size for k in axes)
    return [(shape, lambda i, k=k: [(k, (i[axes[k]],)[: lines[k].ndim])]) for k in range(len(axes))]


def moveaxis(x, source, destination):
    moved = {to % x.ndim: axis % x.ndim for axis, to in zip(source, destination)}
    rest = (axis for axis in range(x.ndim) if axis not in moved.values())
    return transpose(x, [moved[to] if to in moved else next(rest) for to in range(x.ndim)])


def _images(x, layout, sizes, source):
    """An equation that is written for (N, C, H, W), in either layout."""

    def reorder(four, old, new):
        return tuple(four[old.index(axis)] for axis in new)

    shape = reorder(sizes(*reorder(x.shape, layout, "NCHW")), "NCHW", layout)
    return shape, lambda i: [(0, reorder(source(*reorder(i, layout, "NCHW")), "NCHW", layout))]


def pixel_shuffle(x, r, layout):
    return _images(
        x,
        layout,
        lambda n, c, h, w: (n, c // r**2, h * r, w * r),
        lambda n, c, h, w: (n, c * r * r + h % r * r + w % r, h // r, w // r),
    )


def pixel_unshuffle(x, r, layout):
    return _images(
        x,
        layout,
        lambda n, c, h, w: (n, c * r * r, h // r, w // r),
        lambda n, c, h, w: (n, c // r**2, h * r + c // r % r, w * r + c % r),
    )


def transpose(x, perm):
    perm = [axis % x.ndim for axis in perm]
    shape = tuple(x.shape[axis] for axis in perm)
    return shape, lambda i: [(0, tuple(i[perm.index(axis)] for axis in range(x.ndim)))]


def _pick(x, places, axis):
    axis %= x.ndim
    return at(x.shape, axis, len(places)), lambda i: [(0, at(i, axis, places[i[axis]]))]


def repeat_interleave(x, repeats, axis):
    shape = (x.size,) if axis is None else x.shape
    counts = [repeats] * shape[axis or 0] if isinstance(repeats, int) else list(repeats)
    places = [place for place, count in enumerate(counts) for _ in range(count)]
    if axis is None:
        return (len(places),), lambda i: [(0, unravel(places[i[0]], x.shape))]
    return _pick(x, places, axis)


def concat(parts, axis):
    axis %= parts[0].ndim
    places = [(k, i) for k, part in enumerate(parts) for i in range(part.shape[axis])]
    shape = at(parts[0].shape, axis, len(places))
    return shape, lambda i: [(places[i[axis]][0], at(i, axis, places[i[axis]][1]))]


def stack(parts, axis):
    axis, shape = axis % (parts[0].ndim + 1), parts[0].shape
    return (*shape[:axis], len(parts), *shape[axis:]), lambda i: [(i[axis], at(i, axis))]


def split(x, sections, axis):
    """One (shape, source) for each part."""
    size = x.shape[axis]
    sizes = [size // sections] * sections if isinstance(sections, int) else list(sections)
    sizes = [size - 1 - sum(sizes) if n == -1 else n for n in sizes]
    return [_pick(x, range(sum(sizes[:k]), sum(sizes[: k + 1])), axis) for k in range(len(sizes))]


chunk = split


def unstack(x, axis, num=None):
    return [gather(x, np.array(k), axis) for k in range(x.shape[axis])]


unbind = unstack


def _per_axis(places):
    """`places[axis][i]` is where place i of the result comes from, or None for a constant."""

    def source(index):
        found = tuple(line[i] for line, i in zip(places, index))
        return [] if None in found else [(0, found)]

    return tuple(map(len, places)), source


def slice(x, axes, starts, ends):
    places = [range(n) for n in x.shape]
    for axis, *bounds in zip(axes, starts, ends):
        start, end = (bound + x.shape[axis] * (bound < 0) for bound in bounds)
        places[axis] = [i for i in places[axis] if start <= i < end]
    return _per_axis(places)


def flip(x, axes):
    flipped = [axis % x.ndim for axis in axes]
    lines = enumerate(x.shape)
    return _per_axis([[n - 1 - i if k in flipped else i for i in range(n)] for k, n in lines])


def roll(x, shifts, axes):
    if axes is None:
        return x.shape, lambda i: [(0, unravel((ravel(i, x.shape) - shifts[0]) % x.size, x.shape))]
    places = [list(range(n)) for n in x.shape]
    for shift, axis in zip(shifts, axes):
        places[axis] = [(i - shift) % x.shape[axis] for i in places[axis]]
    return _per_axis(places)


def pad(x, amounts, mode, value):
    def stand_in(i, n):
        if 0 <= i < n or mode == "constant":
            return i if 0 <= i < n else None
        if mode == "reflect":
            return stand_in(-i if i < 0 else 2 * (n - 1) - i, n) if n > 1 else 0
        return i % n if mode == "circular" else 0 if i < 0 else n - 1

    places = [range(n) for n in x.shape]
    for k in range(len(amounts) // 2):
        axis = k if len(amounts) == 2 * x.ndim else -1 - k
        n, before, after = x.shape[axis], amounts[2 * k], amounts[2 * k + 1]
        places[axis] = [stand_in(i, n) for i in range(-before, n + after)]
    return _per_axis(places)


def gather(x, index, axis):
    axis = (axis or 0) % x.ndim
    if not index.ndim:
        return at(x.shape, axis), lambda i: [(0, (*i[:axis], index.item(), *i[axis:]))]
    return _pick(x, index.ravel().tolist(), axis)


index_select = gather


def gather_nd(x, index):
    lead = index.ndim - 1
    shape = index.shape[:-1] + x.shape[index.shape[-1] :]
    return shape, lambda i: [(0, (*index[i[:lead]].tolist(), *i[lead:]))]


def take_along_axis(arr, indices, axis, broadcast):
    axis %= arr.ndim
    shape = [n if m == 1 and broadcast else m for m, n in zip(indices.shape, arr.shape)]
    return at(shape, axis, indices.shape[axis]), lambda i: [
        (0, at(stretched(i, arr.shape), axis, indices[stretched(i, indices.shape)]))
    ]


def put_along_axis(arr, indices, values, axis, reduce, include_self=True, broadcast=True):
    """For a product, a least or a greatest, the terms are combined in that way."""
    axis %= arr.ndim

    def source(i):
        writes = [at(i, axis, k) for k in range(indices.shape[axis])]
        writes = [w for w in writes if broadcast or all(np.less(w, indices.shape))]
        hits = [
            w for w in writes if indices[stretched(w, indices.shape)] % arr.shape[axis] == i[axis]
        ]
        terms = [(0, i)] * (include_self or not hits)
        terms += [(1, stretched(w, values.shape)) for w in hits]
        return terms[-1:] if reduce == "assign" else terms

    return arr.shape, source


def scatter(x, index, updates, overwrite):
    def source(i):
        rows = [k for k, row in enumerate(index.ravel().tolist()) if row % len(x) == i[0]]
        terms = [(1, (k, *i[1:]) if index.ndim else i[1:]) for k in rows] or [(0, i)]
        return terms[-1:] if overwrite else terms

    return x.shape, source


def scatter_nd_add(x, index, updates):
    shape, target = gather_nd(x, index)
    writes = [(tuple(np.mod(target(j)[0][1], x.shape)), j) for j in np.ndindex(shape)]
    return x.shape, lambda i: [(0, i), *[(1, j) for place, j in writes if place == i]]


def where(mask, x, y):
    def source(i):
        k = 0 if mask[stretched(i, mask.shape)] else 1
        return [(k, stretched(i, (x, y)[k].shape))]

    return np.broadcast_shapes(mask.shape, x.shape, y.shape), source


def masked_fill(x, mask, value):
    return where(mask == 0, x, value)


def masked_select(x, mask):
    every = np.ndindex(np.broadcast_shapes(x.shape, mask.shape))
    line = [stretched(i, x.shape) for i in every if mask[stretched(i, mask.shape)]]
    return (len(line),), lambda i: [(0, line[i[0]])]


def embedding(ids, weight, padding):
    silent = None if padding is None else padding % len(weight)
    shape = (*ids.shape, weight.shape[1])
    return shape, lambda i: [] if ids[i[:-1]] == silent else [(0, (ids[i[:-1]], i[-1]))]


def tril(x, k):
    return x.shape, lambda i: [(0, i)] * (i[-1] - i[-2] <= k)


def triu(x, k):
    return x.shape, lambda i: [(0, i)] * (i[-1] - i[-2] >= k)


def diag(x, k, padding):
    if x.ndim == 2:
        line = [(i, j) for i, j in np.ndindex(x.shape) if j - i == k]
        return (len(line),), lambda i: [(0, line[i[0]])]
    return (x.size + abs(k),) * 2, lambda i: [(0, (min(i),)[: x.ndim])] * (i[1] - i[0] == k)


def diagonal(x, k, axis1, axis2):
    axes = axis1 % x.ndim, axis2 % x.ndim
    line = [(i, i + k) for i in range(x.shape[axis1]) if 0 <= i + k < x.shape[axis2]]
    others = [axis for axis in range(x.ndim) if axis not in axes]

    def source(i):
        places = dict(zip([*others, *axes], [*i[:-1], *line[i[-1]]]))
        return [(0, tuple(places[axis] for axis in range(x.ndim)))]

    return (*(x.shape[axis] for axis in others), len(line)), source


def unfold(x, kernel, stride, padding, dilation):
    def corners(k):
        every = range(-padding[k], x.shape[k + 2] + padding[k + 2], stride[k])
        return [i for i in every if i + (kernel[k] - 1) * dilation[k] < every.stop]

    stops = [(top, left) for top in corners(0) for left in corners(1)]

    def source(index):
        channel, down, across = unravel(index[1], (x.shape[1], *kernel))
        top, left = stops[index[2]]
        i, j = top + down * dilation[0], left + across * dilation[1]
        return [(0, (index[0], channel, i, j))] * (0 <= i < x.shape[2] and 0 <= j < x.shape[3])

    return (len(x), x.shape[1] * kernel[0] * kernel[1], len(stops)), source


def fold(x, image, kernel, *spacing):
    shape = (len(x), x.shape[1] // math.prod(kernel), *image)
    _, target = unfold(np.broadcast_to(0, shape), kernel, *spacing)
    terms = {}
    for j in np.ndindex(x.shape):
        for _, pixel in target(j):
            terms.setdefault(pixel, []).append((0, j))
    return shape, lambda i: terms.get(i, [])
