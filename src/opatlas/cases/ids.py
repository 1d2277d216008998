"""The cases of the operators on ids and tables."""

import itertools
from typing import Any

import numpy as np

from opatlas import exported as ops
from opatlas.cases.base import CASES, Calls, Cases, Indexed, Random, Sample, ones, right
from opatlas.cases.mixing import ROOM, Mix
from opatlas.core.registry import Arguments
from opatlas.ops.sharding import positions_by_shard
from opatlas.values.dtypes import INT64
from opatlas.values.samples import BLOCK_EDGES, LONG_SIZES, ints


def _id_dtype(x: Sample) -> np.dtype:
    return x.dtype if x.dtype.kind in "iu" else INT64


class OneHot(Cases, of=ops.one_hot):
    ranks = range(2, 7)  # of the result
    rejected = [
        (IndexError, (ints([3]), 3)),
        (IndexError, (ints([-1]), 3)),
        (ValueError, (ints([0]), -2)),
        (TypeError, (ones(1), 3)),
    ]
    mistakes = {
        "counts the classes itself, and ignores num_classes": lambda ids, n: right.one_hot(ids),
    }

    def valid(self, x: Sample) -> Calls:
        dtype = _id_dtype(x)
        yield np.array([0, 2], dtype), 3
        yield np.array([1, 1, 0], dtype), 4
        yield np.array(1, dtype), 2
        yield np.array([[1], [0]], dtype), 2
        yield np.array([[0, 2], [1, 2]], dtype), 3
        yield np.array([], dtype), 2

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        if x.dtype.kind in "iu" and n <= np.iinfo(x.dtype).max:
            yield np.array([n - 1, 0, n - 2], x.dtype), n
            yield rng.integers(0, 3, n, x.dtype), 3

    def mixed(self, m: Mix) -> Arguments:
        *shape, classes = m.shape
        ids = m.places(tuple(shape), min(classes, np.iinfo(m.dtype).max), signed=False)
        return ids.astype(m.dtype), classes


class Embedding(Cases, of=ops.embedding):
    ranks = range(2, 7)  # of the result
    rejected = [
        (IndexError, (ints([3]), ones(3, 2), None)),
        (IndexError, (ints([-1]), ones(3, 2), None)),
        (IndexError, (ints([0]), ones(3, 2), -4)),
        (ValueError, (ints([0]), ones(3), None)),
        (TypeError, (ones(1), ones(3, 2), None)),
    ]
    mistakes = {
        "returns the stored row for padding_idx, as PyTorch does; it gives zeros": (
            lambda ids, weight, padding: weight[ids]
        ),
    }

    def valid(self, x: Sample) -> Calls:
        yield ints([3, 0]), x(4, 2), None
        yield ints([1, 1, 2], "int32"), x(4, 2), None
        yield ints([[3], [0]]), x(4, 2), None
        yield ints([[2, 0], [0, 2]]), x(4, 2), 0
        yield ints([3, 1]), x(4, 2), -1
        yield ints(2), x(4, 2), None
        yield ints([]), x(4, 2), None

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield rng.integers(0, n, n + 1), x(n, 2), None
        if n == 4097:
            yield ones(4096, dtype="int64"), x(2, 1), None
        if n in (33, 1025):
            yield ints([2, 0, 2]), x(3, n), None

    def mixed(self, m: Mix) -> Arguments:
        *shape, width = m.shape
        heights = {"few": 5, "hundreds": 300, "most": 65_540}
        height = m.number("rows", {w: n for w, n in heights.items() if n == 5 or n * width <= ROOM})
        ids = m.places(tuple(shape), height, signed=False)
        paddings = {"None": None, "first": 0, "last": -1, "second": 1 % height}
        padding = m.choose("padding", paddings)
        [weight] = m.data((height, width))
        if padding is not None:
            ids.flat[1::3] = padding % height
            if m.choose("stored", {"zeros": True, "values": False}, apart=["values"]):
                weight[padding] = 0  # as PyTorch starts it, so that no rule is needed
        return m.typed(ids), weight, padding

    def rests_on(self, *args: Any) -> dict[str, bool]:
        ids, weight, padding = args
        is_read = padding is not None and (ids == padding % len(weight)).any()
        return {"padding-row": bool(is_read and any(weight[padding].tobytes()))}


def _deal(ids: np.ndarray, shard: np.ndarray, num_shards: int) -> list[np.ndarray]:
    return [ids[shard.ravel() == number] for number in range(num_shards)]


def _column_or_line(m: Mix, ids: np.ndarray) -> np.ndarray:
    return m.choose("form", {"line": ids, "column": ids[:, None]})


def _shard_count(m: Mix, many: int) -> int:
    return m.number("shards", {"three": 3, "one": 1, "eight": 8, "many": many})


class SplitIds(Indexed, of=ops.split_ids):
    index_position = 0
    ranks = (1,)
    rejected = [
        (ValueError, (np.arange(3), 0)),
        (ValueError, (np.arange(3), -1)),
        (ValueError, (np.arange(4).reshape(2, 2), 2)),
        (TypeError, (np.arange(3.0), 2)),
        (TypeError, (np.arange(3), 2.5)),
    ]
    mistakes = {
        "takes the remainder of a negative id; an id is read as unsigned 64-bit": (
            lambda ids, n: _deal(ids, ids % n, n)
        ),
        "cuts the ids to 32 bits": lambda ids, n: _deal(ids, ids.astype(np.uint32) % n, n),
        "sorts each shard; the ids keep their order": (
            lambda ids, n: [np.sort(shard, axis=0) for shard in right.split_ids(ids, n)]
        ),
        "sorts each shard and drops duplicate ids; all are kept, in order": (
            lambda ids, n: [np.unique(shard, axis=0) for shard in right.split_ids(ids, n)]
        ),
        "drops duplicate ids; all are kept": (
            lambda ids, n: right.split_ids(ids[np.sort(np.unique(ids, return_index=True)[1])], n)
        ),
        "leaves out the empty shards": (
            lambda ids, n: [shard for shard in right.split_ids(ids, n) if len(shard)]
        ),
    }

    def valid(self, x: Sample) -> Calls:
        dtype = _id_dtype(x)
        limits = np.iinfo(dtype)
        yield np.array([[0], [2], [2], [3], [5], [5], [6]], dtype), 3
        yield np.array([4, 9, 1, 6, 4, 12, 7], dtype), 3
        yield np.array([3, 1, 3], dtype), 1
        yield np.array([3, 1, 3], dtype), 8
        yield np.zeros((0, 1), dtype), 2
        yield np.array([limits.max, 1, limits.min, limits.max - 1], dtype), 7
        if dtype.kind == "i":
            yield np.array([-1, -2, 5, -3], dtype), 3

    def kernel(self, x: Sample, rng: Random) -> Calls:
        dtype = _id_dtype(x)
        limits = np.iinfo(dtype)
        yield from self.valid(x)
        yield np.zeros(0, dtype), 3
        yield np.array([[5]], dtype), 2
        yield rng.integers(0, 100, 50, dtype), 100
        if limits.bits > 8:
            yield rng.integers(0, 1000, 50, dtype), 300
        for n in (*BLOCK_EDGES[2::6], *LONG_SIZES[2:-1]):
            yield rng.integers(0, 100, n, dtype), int(rng.integers(2, 9))
        for low in dict.fromkeys([0, limits.min]):
            yield rng.integers(low, limits.max, (12, 1), dtype), 5

    def mixed(self, m: Mix) -> Arguments:
        return _column_or_line(m, m.x()), _shard_count(m, 300)


def _merging(rows: np.ndarray, ids: np.ndarray, num_shards: int) -> Arguments:
    return ids, [rows[positions] for positions in positions_by_shard(ids, num_shards)]


def _merge_by_id(ids: np.ndarray, shards: list[np.ndarray]) -> np.ndarray:
    last = {id_: position for position, id_ in enumerate(ids.ravel().tolist())}
    return right.merge_ids(ids, shards)[[last[id_] for id_ in ids.ravel().tolist()]]


class MergeIds(Indexed, of=ops.merge_ids):
    index_position = 0
    rejected = [
        (ValueError, (np.arange(2), [])),
        (ValueError, (np.arange(2), [ones(2, 3), ones(0, 3)])),
        (ValueError, (np.arange(2), [ones(1, 3), ones(1, 2)])),
        (TypeError, (np.arange(2), [ones(1, 3), ones(1, 3, dtype="float32")])),
    ]
    mistakes = {
        "joins the shards end to end, without restoring the order of the ids": (
            lambda ids, shards: np.concatenate(shards)
        ),
        "looks rows up by id, so duplicates overwrite each other": _merge_by_id,
    }

    def valid(self, x: Sample) -> Calls:
        for ids, count in CASES["split_ids"].valid(Sample(INT64)):
            yield _merging(x(len(ids), 2), ids, count)

    def kernel(self, x: Sample, rng: Random) -> Calls:
        widths = itertools.cycle([2, 1, 3, 2, 33])
        for (ids, count), width in zip(CASES["split_ids"].kernel(Sample(INT64), rng), widths):
            yield _merging(x(len(ids), width), ids, count)

    def mixed(self, m: Mix) -> Arguments:
        rows, count = m.x(), m.shape[0]
        ids = {
            "small": m.rng.integers(0, 1000, count),
            "any": m.rng.integers(-(2**63), 2**63, count),
        }
        typed = m.typed(m.choose("numbers", ids, apart=["any"]))
        return _merging(rows, _column_or_line(m, typed), _shard_count(m, 67))


class ShardIndex(Cases, of=ops.shard_index):
    rejected = [
        (IndexError, (ints([[6]]), 6, 2, 0, -1)),
        (IndexError, (ints([[-1]]), 6, 2, 0, -1)),
        (ValueError, (ints([[0]]), 6, 2, 2, -1)),
        (ValueError, (ints([[0]]), 6, 0, 0, -1)),
    ]
    mistakes = {
        "deals the ids out in turn, as split_ids does; a shard has a run of them": (
            lambda ids, total, n, k, other: np.where(ids % n == k, ids // n, other)
        ),
        "rounds the size of a shard down; it is rounded up": lambda ids, total, n, k, other: (
            np.where(ids // (total // n) == k, ids % (total // n), other)
        ),
        "leaves an id as it is; a shard counts from 0": lambda ids, total, n, k, other: np.where(
            ids // -(-total // n) == k, ids, other
        ),
    }

    def call(self, ids: Any, dtype: np.dtype, *how: int) -> Arguments:
        return np.array(ids, dtype)[..., None], *how, 99 if dtype.kind == "u" else -1

    def valid(self, x: Sample) -> Calls:
        dtype = _id_dtype(x)
        yield self.call([], dtype, 4, 2, 0)
        yield self.call([3, 0, 2], dtype, 4, 1, 0)
        yield self.call([3, 0, 2, 1], dtype, 4, 2, 1)
        for shard in range(3):
            yield self.call([6, 2, 3, 5, 0], dtype, 7, 3, shard)
        yield np.array([[[4], [1]]], dtype), 5, 2, 1, 7
        if dtype == INT64:
            yield self.call([2**32 + 5, 5], dtype, 2**33, 2, 1)
            yield self.call([2**60 - 1, 2**60], dtype, 2**61, 2, 0)

    def sized(self, x: Sample, n: int, rng: Random) -> Calls:
        yield self.call(rng.integers(0, 100, n), _id_dtype(x), 100, 3, 1)

    def mixed(self, m: Mix) -> Arguments:
        total = m.choose("index_num", {"small": 24, "odd": 101, "large": 2**30})
        total = min(total, np.iinfo(m.dtype).max)
        count = m.choose("nshards", {"two": 2, "seven": 7, "one": 1})
        shard = m.choose("shard_id", {"first": 0, "last": count - 1, "middle": count // 2})
        return self.call(m.places(m.shape, total, signed=False), m.dtype, total, count, shard)
