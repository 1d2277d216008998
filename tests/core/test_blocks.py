"""Large inputs are worked on in blocks, by routes that small ones never take."""

import numpy as np
import pytest

import opatlas as oa
from loops import assert_same


@pytest.mark.parametrize("dtype", ["float32", "uint8", "complex128"])
@pytest.mark.parametrize(
    ("shape", "repeats"),
    [
        ((3,), (200_001,)),
        ((2, 3), (301, 299)),
        ((100_001, 1), (1, 3)),
        ((70_001, 3), (2, 2)),
        ((2001, 5), (1, 51)),
        ((1, 2), (300_001, 1)),
        ((3, 1, 50_001, 2), (1, 3, 1, 1)),
        ((3, 2, 3, 2, 3, 2), (3, 4, 3, 4, 3, 5)),
    ],
    ids=str,
)
def test_tile_with_short_rows(shape, repeats, dtype):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 256, shape[::-1]).astype(dtype).T
    y = oa.tile(leaf := oa.to_tensor(x, stop_gradient=False), repeats)
    assert_same(y, np.tile(x, repeats))
    if dtype == "float32":
        g, origins = (
            rng.integers(-9, 9, y.shape),
            np.tile(np.arange(x.size).reshape(shape), repeats),
        )
        expected = np.bincount(origins.ravel(), g.ravel()).reshape(shape)
        assert_same(oa.grad(y, leaf, g)[0], expected.astype(dtype))


@pytest.mark.parametrize("num_shards", [1, 3, 256, 257, 5000, 70_000])
@pytest.mark.parametrize("shape", [(2**17,), (2**17 + 1, 1)], ids=str)
def test_split_ids_keeps_the_order_across_blocks(shape, num_shards):
    ids = np.random.default_rng(0).integers(-(2**63), 2**63, shape)
    expected = [[] for _ in range(num_shards)]
    for id_ in ids.ravel().tolist():
        expected[id_ % 2**64 % num_shards].append(id_)
    shards = oa.split_ids(ids, num_shards)
    assert [shard.numpy().ravel().tolist() for shard in shards] == expected
    assert_same(oa.merge_ids(ids, shards), ids)
