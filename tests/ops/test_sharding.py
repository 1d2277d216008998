import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import loops
import opatlas as oa
from loops import assert_same, cotangent

id_lists = st.lists(st.integers(-5, 20) | st.integers(-(2**63), 2**63 - 1), max_size=20)


def test_founding_dense_ids():
    shards = oa.split_ids(np.array([[0], [2], [2], [3], [5], [5], [6]]), 3)
    assert_same(shards[0], [[0], [3], [6]])
    assert_same(shards[1], np.empty((0, 1), np.int64))
    assert_same(shards[2], [[2], [2], [5], [5]])


def test_founding_selected_rows():
    rows = [0, 5, 7, 4, 9]
    sparse = oa.SelectedRows(rows, np.array([[r, r + 1] for r in rows], np.float32), 20)
    for _ in range(3):
        for shard, expected in zip(oa.split_ids(sparse, 3), [[0, 9], [7, 4], [5]], strict=True):
            assert (shard.rows.tolist(), shard.height) == (expected, 20)
            assert_same(shard.values, np.array([[r, r + 1] for r in expected], np.float32))


@given(id_lists, st.integers(1, 7) | st.sampled_from([255, 256, 257]))
def test_split_matches_the_loop(ids, count):
    assert [shard.tolist() for shard in oa.split_ids(ids, count)] == loops.split_ids(ids, count)


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_a_negative_id_is_read_as_unsigned_64_bit(dtype):
    shards = oa.split_ids(np.array([-1], dtype), 3)
    assert [len(shard) for shard in shards] == [1, 0, 0]
    assert shards[0].dtype == dtype


def test_python_ids_beyond_int64_stay_exact():
    ids = [2**63 + 1, 4, 2**64 - 1]
    assert [shard.tolist() for shard in oa.split_ids(ids, 3)] == loops.split_ids(ids, 3)


@given(id_lists, st.integers(1, 5))
def test_merge_and_its_gradient_match_the_loop(ids, count):
    parts = loops.split_ids(ids, count)
    shards = [
        oa.to_tensor(np.arange(2.0 * len(part)).reshape(-1, 2) + 100 * s, stop_gradient=False)
        for s, part in enumerate(parts)
    ]
    g = cotangent((len(ids), 2))
    out = oa.merge_ids(ids, shards)
    out.backward(g)
    used = [0] * count
    for position, id_ in enumerate(ids):
        s = id_ % 2**64 % count
        assert_same(out[position], shards[s][used[s]])
        assert_same(shards[s].grad[used[s]], g[position])
        used[s] += 1
    assert [shard.grad.shape for shard in shards] == [shard.shape for shard in shards]


def test_merge_undoes_split_for_a_column_of_ids():
    ids = np.array([[4], [9], [1], [4]])
    assert_same(oa.merge_ids(ids, oa.split_ids(ids, 3)), ids)


def test_an_empty_shard_may_be_an_empty_list():
    assert_same(oa.merge_ids([1], [[], [[7, 8]]]), [[7, 8]])


def test_more_than_a_million_shards():
    with pytest.raises(ValueError, match="limit of 1,000,000"):
        oa.split_ids([1], 1_000_001)


@given(
    st.lists(st.integers(0, 5), max_size=12), st.integers(1, 4), st.sampled_from(loops.ALL_DTYPES)
)
def test_selected_rows_match_the_loop(rows, count, dtype):
    values = (np.arange(2 * len(rows)).reshape(-1, 2) % 7).astype(dtype)
    dense = np.zeros((6, 2), dtype)
    for row, value in zip(rows, values):
        dense[row] += value
    sparse = oa.SelectedRows(rows, values, 6)
    assert_same(sparse.to_dense(), dense)
    assert sparse.merged().rows.tolist() == sorted(set(rows))
    assert_same(sparse.merged().values, dense[sorted(set(rows))])
    for s, shard in enumerate(oa.split_ids(sparse, count)):
        mine = [k for k, row in enumerate(rows) if row % count == s]
        assert shard.rows.tolist() == [rows[k] for k in mine]
        assert_same(shard.values, values[mine])


def test_gradients_pass_through_selected_rows():
    values = oa.to_tensor([[1.0], [2.0], [3.0]], stop_gradient=False)
    even, _ = oa.split_ids(oa.SelectedRows([2, 1, 2], values, 3), 2)
    even.merged().to_dense().backward([[10], [20], [30]])
    assert values.grad.tolist() == [[30], [0], [30]]


def test_a_sparse_cotangent():
    x = oa.to_tensor(np.ones((3, 1)), stop_gradient=False)
    oa.tile(x, [1, 2]).backward(oa.SelectedRows([2, 0, 2], np.ones((3, 2)), 3))
    assert x.grad.tolist() == [[2], [0], [4]]


def test_a_tall_table_is_refused_only_when_made_dense():
    sparse = oa.SelectedRows([2**50, 3, 2**50], np.ones((3, 2)), 2**60)
    assert sparse.merged().values.tolist() == [[1, 1], [2, 2]]
    with pytest.raises(ValueError, match="16 GiB"):
        sparse.to_dense()


@pytest.mark.parametrize(
    ("error", "args"),
    [
        (IndexError, ([3], [[1.0]], 3)),
        (IndexError, ([-1], [[1.0]], 3)),
        (ValueError, ([0, 1], [[1.0]], 3)),
        (ValueError, ([0], 1.0, 3)),
        (ValueError, ([0], [[1.0]], -1)),
        (TypeError, ([0.0], [[1.0]], 3)),
        (TypeError, ([0], [[1.0]], 3.0)),
    ],
)
def test_invalid_selected_rows(error, args):
    with pytest.raises(error, match=r"^SelectedRows: "):
        oa.SelectedRows(*args)
