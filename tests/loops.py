"""The operators as plain index loops: the independent source of the tests' expected values."""

import numpy as np

from opatlas.values.dtypes import DTYPES

ALL_DTYPES = list(DTYPES.values())


def assert_same(got, expected):
    """Equal in shape, dtype and value, with no broadcasting."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(_comparable(got), _comparable(expected))


def _comparable(array):
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def tile_pairs(shape, repeats):
    """The result's shape, and each of its indices with the index that it copies."""
    rank = max(len(shape), len(repeats))
    sizes = [1] * (rank - len(shape)) + list(shape)
    counts = [1] * (rank - len(repeats)) + list(repeats)
    out_shape = tuple(size * count for size, count in zip(sizes, counts))
    pairs = (
        (index, tuple([i % size for i, size in zip(index, sizes)][rank - len(shape) :]))
        for index in np.ndindex(out_shape)
    )
    return out_shape, pairs


def tile(x, repeats):
    out_shape, pairs = tile_pairs(x.shape, repeats)
    out = np.empty(out_shape, x.dtype)
    for index, source in pairs:
        out[index] = x[source]
    return out


def tile_grad(g, shape, repeats):
    total = np.zeros(shape, np.complex128 if g.dtype.kind == "c" else np.float64)
    for index, source in tile_pairs(shape, repeats)[1]:
        total[source] += g[index].item()
    return total.astype(g.dtype)


def eye(rows, columns, dtype):
    out = np.empty((rows, columns), dtype)
    for i, j in np.ndindex(rows, columns):
        out[i, j] = 1 if i == j else 0
    return out


def full(shape, value, dtype):
    out = np.empty(shape, dtype)
    for index in np.ndindex(*shape):
        out[index] = value
    return out


def split_ids(ids, num_shards):
    shards = [[] for _ in range(num_shards)]
    for id_ in ids:
        shards[id_ % 2**64 % num_shards].append(id_)
    return shards


def cotangent(shape, dtype=np.float64):
    """Whole numbers that differ from place to place, so that sums are exact and routing shows."""
    return np.random.default_rng(1).integers(-50, 50, shape).astype(dtype)
