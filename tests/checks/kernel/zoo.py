"""Kernels and vjps as people write them, right and wrong."""

import numpy as np


def padded(x, repeats):
    rank = max(x.ndim, len(repeats))
    return (1,) * (rank - x.ndim) + x.shape, (1,) * (rank - len(repeats)) + repeats


def wide(g):
    return g.astype(np.float32) if g.dtype.itemsize == 2 else g


def copies(g, x, repeats):
    """g with one row for each copy of x."""
    sizes, counts = padded(x, repeats)
    split = g.reshape([n for pair in zip(counts, sizes) for n in pair])
    order = [*range(0, split.ndim, 2), *range(1, split.ndim, 2)]
    return split.transpose(order).reshape(int(np.prod(counts)), *x.shape)


def sources(x, repeats):
    return np.tile(np.arange(x.size).reshape(x.shape), repeats).ravel()


def tile_by_index(x, repeats):
    sizes, counts = padded(x, repeats)
    indices = [np.arange(size * count) % max(size, 1) for size, count in zip(sizes, counts)]
    return x.reshape(sizes)[np.ix_(*indices)]


def tile_vjp(g, x, repeats):
    return copies(wide(g), x, repeats).sum(axis=0).astype(g.dtype)


def tile_vjp_by_scatter(g, x, repeats):
    total = np.zeros(x.size, wide(g).dtype)
    np.add.at(total, sources(x, repeats), wide(g).ravel())
    return (total.reshape(x.shape).astype(x.dtype),)


def expand_vjp(g, x, shape):
    total = wide(g).sum(axis=tuple(range(g.ndim - x.ndim)))
    ones = tuple(axis for axis, size in enumerate(x.shape) if size == 1)
    return total.sum(axis=ones, keepdims=True).astype(g.dtype)


def shard_of(ids, n):
    return np.array([id_ % 2**64 % n for id_ in ids.ravel().tolist()], int)


def split_ids(ids, n):
    shard = shard_of(ids, n)
    return [ids[shard == s] for s in range(n)]


def merge_ids(ids, shards):
    out = np.empty((len(ids), *shards[0].shape[1:]), shards[0].dtype)
    out[np.argsort(shard_of(ids, len(shards)), kind="stable")] = np.concatenate(shards)
    return out


def merge_vjp(g, ids, shards):
    shard = shard_of(ids, len(shards))
    return [g[shard == s] for s in range(len(shards))]


RIGHT = [
    ("tile", np.tile, tile_vjp),
    ("tile", tile_by_index, tile_vjp_by_scatter),
    ("eye", lambda rows, columns, dtype: np.eye(rows, columns, dtype=dtype), None),
    ("full", np.full, None),
    ("full_like", np.full_like, None),
    ("ones", np.ones, None),
    ("ones_like", np.ones_like, None),
    ("zeros", np.zeros, None),
    ("zeros_like", np.zeros_like, None),
    ("reshape", np.reshape, lambda g, x, shape: g.reshape(x.shape)),
    ("expand", np.broadcast_to, expand_vjp),
    ("split_ids", split_ids, None),
    ("merge_ids", merge_ids, merge_vjp),
]


def interleaves(x, repeats):
    sizes, counts = padded(x, repeats)
    return np.kron(x.reshape(sizes), np.ones(counts, x.dtype))


def raises_on_zero_copies(x, repeats):
    if 0 in repeats:
        raise ValueError("need at least one array to concatenate")
    return np.tile(x, repeats)


def flattens_empty(x, repeats):
    out = np.tile(x, repeats)
    return out if out.size else out.ravel()


def ignores_strides(x, repeats):
    return np.tile(x.ravel(order="K").reshape(x.shape), repeats)


def zeroes_its_input(x, repeats):
    out = np.tile(x, repeats).copy()
    x[...] = 0
    return out


def one_block_of_1024(x, repeats):
    out = np.tile(x, repeats).copy()
    out.reshape(-1)[1024:] = 0
    return out


def drops_the_tail(shape, value, dtype):
    out = np.zeros(shape, dtype)
    out.reshape(-1)[: out.size // 32 * 32 or out.size] = value
    return out


def diagonal_only(rows, columns, dtype):
    out = np.empty((rows, columns), dtype)
    np.fill_diagonal(out, 1)
    return out


def wraps(rows, columns, dtype):
    out = np.zeros((rows, columns), dtype)
    out.ravel()[:: columns + 1] = 1
    return out


def first_repeats_only():
    """A kernel that takes the repeats as fixed when it is built, not as they come at run time."""
    built = {}
    return lambda x, repeats: np.tile(x, built.setdefault(x.shape, repeats))


def one_workspace():
    buffers = {}
    return lambda shape, dtype: buffers.setdefault((shape, dtype), np.zeros(shape, dtype))


def merges_by_id(ids, shards):
    flat = ids.ravel().tolist()
    rows = dict(zip(flat, merge_ids(ids, shards)))
    return np.array([rows[i] for i in flat]) if flat else merge_ids(ids, shards)


def tile_through(dtype):
    return lambda x, repeats: np.tile(x.astype(dtype), repeats).astype(x.dtype)


# Each with the dtypes to run, and words that the report must have.
WRONG_KERNELS = {
    "interleaves": ("tile", interleaves, "int32,bool", "repeat_interleave"),
    "raises on zero copies": ("tile", raises_on_zero_copies, "float32", "raised ValueError"),
    "empty result loses axes": ("tile", flattens_empty, "float32", "loses the other axes"),
    "repeats fixed at build": ("tile", first_repeats_only(), "float32", "should have shape"),
    "repeats reversed": ("tile", lambda x, r: np.tile(x, r[::-1]), "float32", "swapped"),
    "ignores strides": ("tile", ignores_strides, "float32", "contiguous"),
    "writes to its input": ("tile", zeroes_its_input, "float32", "wrote to its input x"),
    "ignores strides when large": (
        "tile",
        lambda x, r: (ignores_strides if x.size > 1024 else np.tile)(x, r),
        "float32",
        "contiguous",
    ),
    "one block": ("tile", one_block_of_1024, "int8", "leaves these elements at zero"),
    "through float32": ("tile", tile_through("float32"), "float64", "through float32"),
    "through float64": ("tile", tile_through("float64"), "int64", "through float64"),
    "through int32": ("tile", tile_through("int32"), "int64", "through int32"),
    "through float16": ("tile", tile_through("float16"), "bfloat16", "through float16"),
    "adds to zeros": ("tile", lambda x, r: np.tile(x, r) + 0, "float32", "-0.0"),
    "cleans NaN": ("tile", lambda x, r: np.nan_to_num(np.tile(x, r)), "float32", "NaN"),
    "real part": ("tile", lambda x, r: np.tile(x.real + 0j, r), "complex128", "imaginary"),
    "broadcastable": ("tile", lambda x, r: np.tile(x, r)[None], "float32", "should have shape"),
    "forgets to return": ("tile", lambda x, r: None, "float32", "must return an array"),
    "eye transposed": ("eye", lambda r, c, d: np.eye(c, r, dtype=d), "float32", "axes swapped"),
    "eye wraps": ("eye", wraps, "bfloat16", "wrap round"),
    "eye never cleared": ("eye", diagonal_only, "float32", "never writes"),
    "wrong signature": ("eye", lambda n: np.eye(n), "float32", "(num_rows, num_columns, dtype)"),
    "fill through float": (
        "full",
        lambda shape, value, dtype: np.full(shape, np.float32(value)).astype(dtype),
        "int64",
        "through float32",
    ),
    "fill through a double": (
        "full",
        lambda shape, value, dtype: np.full(shape, float(value)).astype(dtype),
        "int64",
        "through float64",
    ),
    "ones times the fill": ("full", lambda s, v, d: np.ones(s, d) * v, "int32", "2.75, int32"),
    "fill drops the tail": ("full", drops_the_tail, "float16", "out[32] should be 7.0"),
    "like loses the dtype": (
        "full_like",
        lambda x, value, dtype: np.full(x.shape, value, np.float32),
        "int64",
        "should have dtype int64 but has float32",
    ),
    "like keeps x's dtype": ("ones_like", lambda x, d: np.ones_like(x), "int64", "dtype of x"),
    "like multiplies x": ("zeros_like", lambda x, d: (x * 0).astype(d), "float32", "values of x"),
    "one workspace": ("zeros", one_workspace(), "float32", "next call"),
    "column-major": ("reshape", lambda x, s: x.reshape(s, order="F"), "float32", "columns"),
    "expand by resize": ("expand", np.resize, "float32", "end to end"),
    "signed remainder": (
        "split_ids",
        lambda ids, n: [ids[ids.ravel() % n == s] for s in range(n)],
        "int64",
        "unsigned 64-bit",
    ),
    "sorts and dedupes": (
        "split_ids",
        lambda ids, n: [np.unique(shard, axis=0) for shard in split_ids(ids, n)],
        "int64",
        "drops duplicate",
    ),
    "empty shard is (1, 0)": (
        "split_ids",
        lambda ids, n: [shard if len(shard) else shard.T for shard in split_ids(ids, n)],
        "int64",
        "should have shape (0, 1) but has (1, 0)",
    ),
    "merge by id": ("merge_ids", merges_by_id, "float32", "duplicates overwrite"),
}


def aligns_with_the_first_axis(g, x, repeats):
    return tile_vjp(g, x, repeats + (1,) * (x.ndim - len(repeats)))


def sums_neighbours(g, x, repeats):
    """The gradient of repeat, which is what a negative axis confused autograd's with."""
    sizes, counts = padded(x, repeats)
    split = g.reshape([n for pair in zip(sizes, counts) for n in pair])
    return split.sum(axis=tuple(range(1, split.ndim, 2))).reshape(x.shape)


def overwrites(g, x, repeats):
    total = np.zeros(x.size, g.dtype)
    total[sources(x, repeats)] += g.ravel()
    return total.reshape(x.shape)


def accumulates_in_g(g, x, repeats):
    total = tile_vjp(g, x, repeats)
    g *= 2
    return total


def never_clears():
    """A second gradient lands on top of the first."""
    kept = {}

    def vjp(g, x, repeats):
        kept[x.shape] = kept.get(x.shape, 0) + tile_vjp(g, x, repeats)
        return kept[x.shape]

    return vjp


WRONG_TILE_VJPS = {
    "short repeats on the first axis": (aligns_with_the_first_axis, "float64", "first axes"),
    "sums neighbours": (sums_neighbours, "float64", "repeat_interleave"),
    "leading axes stay": (
        lambda g, x, r: tile_vjp(g, x, r).reshape(padded(x, r)[0]),
        "float32",
        "leading axes",
    ),
    "raises on zero copies": (
        lambda g, x, r: sum(list(copies(g, x, r))[1:], copies(g, x, r)[0]),
        "float32",
        "raised IndexError",
    ),
    "needs a dense cotangent": (
        lambda g, x, r: tile_vjp(g.ravel(order="K").reshape(g.shape), x, r),
        "float32",
        "contiguous",
    ),
    "mean": (lambda g, x, r: copies(g, x, r).mean(axis=0), "float32", "mean of the copies"),
    "overwrites": (overwrites, "float32", "duplicates overwrite"),
    "float16 running sum": (lambda g, x, r: copies(g, x, r).sum(axis=0), "float16", "but is 2048"),
    "bfloat16 running sum": (lambda g, x, r: copies(g, x, r).sum(axis=0), "bfloat16", "stops"),
    "one block of copies": (
        lambda g, x, r: copies(wide(g), x, r)[:64].sum(axis=0).astype(g.dtype),
        "bfloat16",
        "should be",
    ),
    "ignores g": (lambda g, x, r: np.full_like(x, np.prod(r)), "float32", "ignores the values"),
    "all zeros": (lambda g, x, r: np.zeros_like(x), "bfloat16", "at zero"),
    "through float32": (
        lambda g, x, r: tile_vjp(g.astype(np.float32), x, r).astype(g.dtype),
        "float64",
        "through float32",
    ),
    "a part in a million": (lambda g, x, r: tile_vjp(g, x, r) * 1.000001, "float32", "should be"),
    "writes to g": (accumulates_in_g, "float32", "wrote to its input g"),
    "never clears": (never_clears(), "float32", "should be"),
}
