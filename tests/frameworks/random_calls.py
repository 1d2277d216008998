"""Seeded calls of the data-movement operators, in every form that their arguments may take.

An array stands for a tensor. Each call is valid by opatlas's rules, which are the wider ones.
"""

import numpy as np

from opatlas.core.registry import OPERATORS


class Draw:
    def __init__(self, name, seed):
        self.rng = np.random.default_rng([seed, *name.encode()])
        self.dtype = self.one("float32", "float64", "float32", "float64", "int32", "int64")
        self.empties = self.rng.random() < 0.15

    def one(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def flag(self):
        return self.one(True, False)

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def size(self):
        return self.int(0, 2) if self.empties else self.int(1, 4)

    def shape(self, low, high=4):
        return [self.size() for _ in range(self.int(low, high))]

    def tensor(self, shape):
        # Halves, so that sums are exact in any order.
        return np.asarray(self.rng.integers(-99, 99, shape) / 2).astype(self.dtype)

    def axis(self, rank):
        return self.int(-rank, rank - 1)

    def axes(self, rank, count):
        return [int(k) - self.one(0, rank) for k in self.rng.permutation(rank)[:count]]

    def ids(self, size, shape, negative=True):
        low = -size * (negative and self.one(True, False))
        ids = self.rng.integers(low, max(size, 1), shape)
        return np.asarray(ids).astype(self.one("int64", "int32"))

    def stretching(self, shape):
        """A shape that broadcasts to this one."""
        return [self.one(n, n, 1) for n in shape[self.one(0, self.int(0, len(shape))) :]]

    def mask(self, shape):
        return np.asarray(self.rng.random(self.stretching(shape)) < 0.6)

    def number(self, n):
        return self.one(n, n, n, np.array(n), np.array([n], "int32"), np.int64(n))

    def numbers(self, values):
        mixed = [self.one(n, np.array(n)) for n in values]
        return self.one(values, values, tuple(values), np.array(values, "int64"), mixed)


def transpose(d):
    x = d.tensor(d.shape(0, 5))
    return x, d.one(list, tuple)(d.axes(x.ndim, x.ndim))


def repeat_interleave(d):
    x = d.tensor(d.shape(0))
    axis = d.one(None, d.axis(x.ndim), d.axis(x.ndim)) if x.ndim else None
    counts = d.ids(4, [x.size if axis is None else x.shape[axis]], negative=False)
    return x, d.one(d.number(d.int(0, 3)), counts), axis


def concat(d):
    shape = d.shape(1)
    parts, axis = [], d.axis(len(shape))
    for _ in range(d.int(1, 4)):
        shape[axis] = d.size()
        parts.append(d.tensor(shape))
    return d.one(list, tuple)(parts), d.number(axis)


def stack(d):
    shape = d.shape(0)
    return d.one(list, tuple)(d.tensor(shape) for _ in range(d.int(1, 4))), d.axis(len(shape) + 1)


def split(d):
    shape = d.shape(1)
    axis, sizes = d.axis(len(shape)), [d.size() for _ in range(d.int(1, 4))]
    if d.one(True, False):
        shape[axis] *= len(sizes)
        return d.tensor(shape), len(sizes), d.number(axis)
    shape[axis] = sum(sizes)
    if d.one(True, False):
        sizes[d.axis(len(sizes))] = -1
    return d.tensor(shape), d.numbers(sizes), d.number(axis)


def slice(d):
    x = d.tensor(d.shape(1))
    axes = d.axes(x.ndim, d.int(1, x.ndim))
    starts = [d.one(0, 1, d.int(-6, 6)) for _ in axes]
    ends = [d.one(d.int(-6, 6), d.int(1, 4), 2**31 - 1) for _ in axes]
    return x, d.one(list, tuple)(axes), d.numbers(starts), d.numbers(ends)


def flip(d):
    x = d.tensor(d.shape(1))
    axes = d.axes(x.ndim, d.int(0, x.ndim))
    return x, d.one(axes, tuple(axes), d.axis(x.ndim))


def roll(d):
    x = d.tensor(d.shape(0))
    if not x.ndim or d.one(True, False):
        axis = d.one(None, d.axis(x.ndim)) if x.ndim else None
        return x, d.one(d.number(d.int(-9, 9)), [d.int(-9, 9)]), axis
    axes = [d.axis(x.ndim) for _ in range(d.int(1, 3))]
    return x, d.numbers([d.int(-9, 9) for _ in axes]), d.one(list, tuple)(axes)


def pad(d):
    mode = d.one("constant", "constant", "reflect", "replicate", "circular")
    x = d.tensor(d.shape(1, 5) if mode == "constant" else d.shape(3, 5))
    count = d.one(d.int(1, x.ndim), x.ndim if mode == "constant" else 1, max(x.ndim - 2, 1))
    from_left = d.one(True, True, False)
    sizes = x.shape if from_left and count == x.ndim else x.shape[::-1][:count]
    low, amounts = d.one(0, 0, 0, -1), []
    for size in sizes:
        most = {"constant": 3, "reflect": max(size - 1, 0)}.get(mode, 5 * (size > 0))
        amounts += [d.int(low * (size > 2), most) for _ in range(2)]
    value = d.one(0.0, 7, -1.5 if x.dtype.kind == "f" else -1.0)
    return x, d.numbers(amounts), mode, value, {"pad_from_left_axis": from_left}


def _rows(d, size):
    count = d.size() * (size > 0)
    return d.ids(size, d.one([count], [count], [count, 1], [] if size else [0]))


def gather(d):
    x = d.tensor(d.shape(1))
    axis = d.one(None, d.axis(x.ndim), d.axis(x.ndim))
    return x, _rows(d, x.shape[axis or 0]), axis if axis is None else d.number(axis)


def gather_nd(d):
    x, shape = d.tensor(d.shape(1)), d.shape(0, 2)
    sizes = x.shape[: d.int(1, x.ndim)]
    columns = [d.ids(size, shape if all(sizes) else [0]) for size in sizes]
    return x, np.stack(columns, -1)


def _along(d):
    x = d.tensor(d.shape(1))
    axis = d.axis(x.ndim)
    shape = [d.one(n, n, 1) for n in x.shape]
    shape[axis] = d.size() * (x.shape[axis] > 0)
    return x, shape, axis


def take_along_axis(d):
    (x, shape, axis), broadcast = _along(d), d.one(True, True, False)
    for k, n in enumerate(x.shape):
        if k != axis % x.ndim and (n == 1 or not broadcast):
            shape[k] = d.size() if broadcast else d.int(min(n, 1), n)
    return x, d.ids(x.shape[axis], shape), axis, broadcast


def put_along_axis(d):
    x, shape, axis = _along(d)
    full = [m if k == axis % x.ndim else n for k, (m, n) in enumerate(zip(shape, x.shape))]
    shapes = [full, shape, shape[1:], [d.one(n, 1) for n in full], [], [1]]
    values = d.one(*map(d.tensor, shapes), 7, 2.5 if x.dtype.kind == "f" else 2.0)
    reduce = d.one("assign", "add", "add", "mul", "amin", "amax")
    if reduce == "mul":  # few and small, so that products are exact; Paddle divides by them
        values = np.asarray(d.rng.choice([1, 2, -1], np.shape(values)), x.dtype)
    indices, broadcast = d.ids(x.shape[axis], shape), np.shape(values) != tuple(full) or d.flag()
    return x, indices, values, axis, reduce, d.flag(), broadcast


def scatter(d):
    x = d.tensor(d.shape(1))
    index = _rows(d, len(x))
    return x, index, d.tensor(index.shape[:1] + x.shape[1:]), d.one(True, False)


def embedding(d):
    d.dtype, height = d.one("float32", "float64"), d.int(1, 5)
    ids = d.ids(height, d.shape(0, 3), negative=False)
    return ids, d.tensor([height, d.size()]), d.one(None, d.axis(height))


def one_hot(d):
    ids = d.ids(classes := d.int(1, 5), d.shape(0, 3), negative=False)
    return ids, d.one(d.number(classes), -1 if ids.size else classes)


def tril(d):
    return d.tensor(d.shape(2)), d.int(-5, 5)


def diag(d):
    x = d.tensor(d.shape(0, 2))
    return x, d.int(-5, 5), d.one(0, 7, -1.5 if x.dtype.kind == "f" else -1.0)


def unfold(d):
    d.dtype = d.one("float32", "float64")

    def setting(low, high, length=2):
        values = [d.int(low, high) for _ in range(length)]
        return d.one(values[0], values, tuple(values))

    kernel, dilation = setting(1, 3), setting(1, 2)
    padding = setting(0, 2, d.one(2, 4))
    reach = (np.resize(kernel, 2) - 1) * dilation + 1 - np.resize(padding, (2, 2)).sum(0)
    image = [max(n, 1) + d.int(0, 3) for n in reach]
    return d.tensor([d.size(), d.size(), *image]), kernel, setting(1, 3), padding, dilation


def fold(d):
    image, *window = unfold(d)
    columns = OPERATORS["unfold"].function(image, *window).shape
    return d.tensor(columns), list(image.shape[2:]), *window


def where(d):
    shape = d.shape(0)
    return d.mask(shape), d.tensor(d.stretching(shape)), d.tensor(d.stretching(shape))


def masked_fill(d):
    shape = d.shape(0)
    value = d.one(7, np.float64(-2), -1.5, d.tensor([]), d.tensor(shape))
    return d.tensor(shape), d.mask(shape), value


def masked_select(d):
    shape = d.shape(0)
    return d.tensor(d.stretching(shape)), d.mask(shape)


def _bounds(d):
    """Quarters, so that a running total is exact too."""
    return [d.one(n, n, n / 4, np.array(n)) for n in (d.int(-20, 20), d.int(-20, 20))]


def arange(d):
    start, end = _bounds(d)
    dtype = d.one(None, d.dtype)
    return start, d.one(end, end, None), d.one(1, 3, -2, 1.25, np.array(2)), dtype


def linspace(d):
    return *_bounds(d), d.one(0, 1, 2, 3, 5, 9), d.one(None, d.dtype)


def meshgrid(d):
    lines = [d.tensor([d.size()]) for _ in range(d.int(1, 4))]
    return lines, {"indexing": d.one("ij", "xy")}


def squeeze(d):
    x = d.tensor([d.one(1, n) for n in d.shape(1)])
    return x, d.one(None, d.axis(x.ndim), d.one(list, tuple)(d.axes(x.ndim, d.int(0, x.ndim))))


def unsqueeze(d):
    x = d.tensor(d.shape(0))
    axes = [d.axis(x.ndim + 1 + k) for k in range(d.int(1, 3))]
    return x, d.one(axes, tuple(axes), axes[0])


def flatten(d):
    x = d.tensor(d.shape(0, 5))
    rank = max(x.ndim, 1)
    return x, *sorted([d.axis(rank), d.axis(rank)], key=lambda axis: axis % rank)


def moveaxis(d):
    x = d.tensor(d.shape(1, 5))
    count = d.int(1, x.ndim)
    source, destination = d.axes(x.ndim, count), d.axes(x.ndim, count)
    return (x, source, destination) if d.flag() else (x, source[0], destination[0])


def broadcast_to(d):
    shape = d.shape(1)
    return d.tensor(d.stretching(shape)), d.one(list, tuple)(shape)


def chunk(d):
    shape, count = d.shape(1), d.int(1, 4)
    shape[axis := d.axis(len(shape))] *= count
    return d.tensor(shape), count, axis


def unbind(d):
    x = d.tensor(d.shape(1))
    return x, d.axis(x.ndim)


def unstack(d):
    x, axis = unbind(d)
    return x, axis, d.one(None, x.shape[axis])


def index_select(d):
    x, axis = unbind(d)
    return x, d.ids(x.shape[axis], [d.size() * (x.shape[axis] > 0)]), axis


def diagonal(d):
    x = d.tensor(d.shape(2))
    return x, d.int(-4, 4), *d.axes(x.ndim, 2)


def scatter_nd_add(d):
    x, index = gather_nd(d)
    return x, index, d.tensor(index.shape[:-1] + x.shape[index.shape[-1] :])


def pixel_shuffle(d, undo=False):
    d.dtype, r, layout = d.one("float32", "float64"), d.int(1, 3), d.one("NCHW", "NHWC")
    times = {"H": r, "W": r} if undo else {"C": r * r}
    return d.tensor([d.size() * times.get(axis, 1) for axis in layout]), r, layout


def pixel_unshuffle(d):
    return pixel_shuffle(d, undo=True)


def shard_index(d):
    total, count = d.int(1, 30), d.int(1, 5)
    ids = d.ids(total, [*d.shape(1, 2), 1], negative=False)
    return ids, total, count, d.int(0, count - 1), d.one(-1, 99)


FAMILIES = {name: globals()[name] for name in OPERATORS if name in globals()} | {"triu": tril}


def random_call(name, seed):
    """The arguments by name, and how many of them to pass by position."""
    args = [*FAMILIES[name](d := Draw(name, seed))]
    keywords = args.pop() if isinstance(args[-1], dict) else {}
    named = dict(zip(OPERATORS[name].parameters, args, strict=True))
    return named | keywords, 1 if name == "meshgrid" else d.int(0, len(args))
