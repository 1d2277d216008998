"""split_ids sends each id to shard `id mod n`. merge_ids brings the shards' answers back."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.int_array import read_size, require_known
from opatlas.core.operator import Case, Gradients, Operator
from opatlas.core.samples import BLOCK_EDGES, LONG_SIZES, sample
from opatlas.core.shapes import MAX_PARTS, UNKNOWN, Spec, clash
from opatlas.core.tensor import Tensor
from opatlas.ops.arguments import read_ids, read_parts
from opatlas.ops.full import zeros_like
from opatlas.ops.rows import count_ids, take_rows
from opatlas.ops.selected_rows import SelectedRows


def positions_by_shard(ids: np.ndarray, num_shards: int) -> list[np.ndarray]:
    """For each shard, where its ids stand among all the ids, in order."""
    return _split_by_id(np.arange(ids.size), ids.ravel(), num_shards)


def _split_by_id(values: np.ndarray, ids: np.ndarray, num_shards: int) -> list[np.ndarray]:
    """Sort `values` by their ids' shards, a block at a time so that each sort stays in cache."""
    step = max(2**16, 16 * num_shards)
    parts = [slice(start, start + step) for start in range(0, len(ids) or 1, step)]
    shards = [_shard_of(ids[part], num_shards) for part in parts]
    counts = np.array([np.bincount(shard, minlength=num_shards) for shard in shards])
    ends = counts.T.cumsum().reshape(num_shards, -1).T  # of each block's share of each shard
    out = np.empty(values.size, values.dtype)
    for part, shard, count, end in zip(parts, shards, counts, ends):
        places = np.arange(len(shard)) + (end - count.cumsum()).repeat(count)
        out[places] = values[part].take(np.argsort(shard, kind="stable"))
    out = out.reshape(values.shape)
    return [out[start:end] for start, end in itertools.pairwise([0, *ends[-1].tolist()])]


def _shard_of(ids: np.ndarray, num_shards: int) -> np.ndarray:
    wide = ids.astype(np.uint64)  # as Paddle reads an id, so -1 is 2**64 - 1
    wide -= wide // num_shards * num_shards  # NumPy has a fast //, but no fast %
    return wide.astype(np.min_scalar_type(num_shards - 1))  # it radix-sorts narrow integers


def _infer_split(ids: Spec, num_shards: int) -> list[Spec]:
    count_ids(ids, "split_ids: ids")
    # How many ids a shard gets depends on their values, which a shape rule does not see.
    return [Spec((UNKNOWN, 1)[: len(ids.shape)], ids.dtype)] * num_shards


def _id_cases(dtype: np.dtype) -> Iterator[tuple[np.ndarray, int]]:
    dtype = dtype if dtype.kind in "iu" else dtypes.INT64
    yield np.array([[0], [2], [2], [3], [5], [5], [6]], dtype), 3
    yield np.array([4, 9, 1, 6, 4, 12, 7], dtype), 3
    yield np.array([3, 1, 3], dtype), 1
    yield np.array([3, 1, 3], dtype), 8
    yield np.zeros((0, 1), dtype), 2
    yield np.array([np.iinfo(dtype).max, 1, np.iinfo(dtype).min, np.iinfo(dtype).max - 1], dtype), 7
    if dtype.kind == "i":
        yield np.array([-1, -2, 5, -3], dtype), 3


def _id_kernel_cases(dtype: np.dtype, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, int]]:
    dtype = dtype if dtype.kind in "iu" else dtypes.INT64
    yield from _id_cases(dtype)
    yield np.zeros(0, dtype), 3
    yield np.array([[5]], dtype), 2
    yield rng.integers(0, 100, 50, dtype), 100
    limits = np.iinfo(dtype)
    if limits.bits > 8:
        yield rng.integers(0, 1000, 50, dtype), 300
    for size in (*BLOCK_EDGES[2::6], *LONG_SIZES[2:-1]):
        yield rng.integers(0, 100, size, dtype), int(rng.integers(2, 9))
    for low in {0, limits.min}:
        yield rng.integers(low, limits.max, (12, 1), dtype), 5


def _deal(ids: np.ndarray, shard: np.ndarray, num_shards: int) -> list[np.ndarray]:
    return [ids[shard.ravel() == number] for number in range(num_shards)]


SPLIT_IDS = Operator(
    "split_ids",
    forward=lambda ids, n: _split_by_id(ids, ids.ravel(), n),
    infer=_infer_split,
    cases=_id_cases,
    rejected=[
        (ValueError, (np.arange(3), 0)),
        (ValueError, (np.arange(3), -1)),
        (ValueError, (np.arange(4).reshape(2, 2), 2)),
        (TypeError, (np.arange(3.0), 2)),
        (TypeError, (np.arange(3), 2.5)),
    ],
    kernel_cases=_id_kernel_cases,
    lookalikes={
        "takes the remainder of a negative id; an id is read as unsigned 64-bit": (
            lambda ids, n: _deal(ids, ids % n, n)
        ),
        "cuts the ids to 32 bits": lambda ids, n: _deal(ids, ids.astype(np.uint32) % n, n),
        "sorts each shard; the ids keep their order": (
            lambda ids, n: [np.sort(shard, axis=0) for shard in SPLIT_IDS.forward(ids, n)]
        ),
        "sorts each shard and drops duplicate ids; all are kept, in order": (
            lambda ids, n: [np.unique(shard, axis=0) for shard in SPLIT_IDS.forward(ids, n)]
        ),
        "drops duplicate ids; all are kept": lambda ids, n: SPLIT_IDS.forward(
            ids[np.sort(np.unique(ids, return_index=True)[1])], n
        ),
        "leaves out the empty shards": (
            lambda ids, n: [shard for shard in SPLIT_IDS.forward(ids, n) if len(shard)]
        ),
    },
)

SHARD_POSITIONS = Operator(
    "shard_positions",
    forward=positions_by_shard,
    infer=lambda ids, n: [Spec((UNKNOWN,), dtypes.INT64)] * n,
    cases=_id_cases,
)
shard_positions = SHARD_POSITIONS.entry(SHARD_POSITIONS)


@SPLIT_IDS.entry
def split_ids(ids: Any, num_shards: Any) -> list[Any]:
    """Deal ids out to ``num_shards`` shards by ``id % num_shards``, keeping order and duplicates.

    An id is read as unsigned 64-bit. Ids of shape (N,) give shards of shape (k,), and (N, 1)
    gives (k, 1). A :class:`SelectedRows` is dealt out by its rows, each with its values.

    >>> [shard.tolist() for shard in oa.split_ids([4, 9, 1, 6, 4], 3)]
    [[9, 6], [4, 1, 4], []]
    """
    name = "split_ids: num_shards"
    (count,) = require_known(read_size(num_shards, name), name)
    if not 1 <= count <= MAX_PARTS:
        raise ValueError(f"{name} must be from 1 to the limit of {MAX_PARTS:,}, got {count}")
    if not isinstance(ids, SelectedRows):
        return SPLIT_IDS(read_ids(ids, "split_ids: ids"), count)
    return [
        SelectedRows(take_rows(ids.rows, positions), take_rows(ids.values, positions), ids.height)
        for positions in shard_positions(ids.rows, count)
    ]


def _model_shard(shards: Sequence[Any]) -> Any:
    """The shard whose rows the others must match. An empty one, often just [], has no say."""
    return next((shard for shard in shards if shard.shape[0]), max(shards, key=_rank))


def _rank(shard: Spec) -> int:
    return len(shard.shape)


def _infer_merge(ids: Spec, *shards: Spec) -> Spec:
    if not all(shard.shape for shard in shards):
        raise ValueError("merge_ids: shards must each have an axis of rows, got one of shape ()")
    model = _model_shard(shards)
    for number, shard in enumerate(shards):
        if shard.shape[0] and clash(shard.shape[1:], model.shape[1:]):
            got = f"{model.shape[1:]} and, in shard {number}, {shard.shape[1:]}"
            raise ValueError(f"merge_ids: shards must have rows of one shape, got {got}")
        if shard.shape[0] and shard.dtype != model.dtype:
            got = f"{model.dtype} and, in shard {number}, {shard.dtype}"
            raise TypeError(f"merge_ids: shards must have one dtype, got {got}")
    return Spec((count_ids(ids, "merge_ids: ids"), *model.shape[1:]), model.dtype)


def _merge(ids: np.ndarray, *shards: np.ndarray) -> np.ndarray:
    model = _model_shard(shards)
    out = np.empty((len(ids), *model.shape[1:]), model.dtype)
    for number, positions in enumerate(positions_by_shard(ids, len(shards))):
        if len(shards[number]) != len(positions):
            raise ValueError(
                f"merge_ids: shards must have one row for each of their ids; shard {number} has "
                f"{len(positions)} ids, got {len(shards[number])} rows"
            )
        if len(positions):
            out[positions] = shards[number]
    return out


def _merge_gradient(g: Tensor, out: Tensor, ids: Tensor, *shards: Tensor) -> Gradients:
    """The rows of g go back the way that the ids went."""
    return [None] + [
        take_rows(g, positions) if shard.shape[0] else zeros_like(shard)
        for shard, positions in zip(shards, shard_positions(ids, len(shards)))
    ]


def _merge_cases(dtype: np.dtype) -> Iterator[Case]:
    for ids, count in _id_cases(dtypes.INT64):
        rows = sample((len(ids), 2), dtype)
        yield ids, [rows[positions] for positions in positions_by_shard(ids, count)]


def _merge_kernel_cases(dtype: np.dtype, rng: np.random.Generator) -> Iterator[Case]:
    row_shapes = itertools.cycle([(2,), (1,), (3,), (2,), (33,)])
    for (ids, count), row_shape in zip(_id_kernel_cases(dtypes.INT64, rng), row_shapes):
        rows = sample((len(ids), *row_shape), dtype)
        yield ids, [rows[positions] for positions in positions_by_shard(ids, count)]


def _merge_by_id(ids: np.ndarray, shards: list[np.ndarray]) -> np.ndarray:
    last = {id_: position for position, id_ in enumerate(ids.ravel().tolist())}
    return _merge(ids, *shards)[[last[id_] for id_ in ids.ravel().tolist()]]


MERGE_IDS = Operator(
    "merge_ids",
    forward=_merge,
    infer=_infer_merge,
    gradient=_merge_gradient,
    cases=_merge_cases,
    rejected=[
        (ValueError, (np.arange(2), [])),
        (ValueError, (np.arange(2), [np.ones((2, 3)), np.ones((0, 3))])),
        (ValueError, (np.arange(2), [np.ones((1, 3)), np.ones((1, 2))])),
        (TypeError, (np.arange(2), [np.ones((1, 3)), np.ones((1, 3), np.float32)])),
    ],
    kernel_cases=_merge_kernel_cases,
    lookalikes={
        "joins the shards end to end, without restoring the order of the ids": (
            lambda ids, shards: np.concatenate(shards)
        ),
        "looks rows up by id, so duplicates overwrite each other": _merge_by_id,
    },
    moves=("shards",),
)


@MERGE_IDS.entry
def merge_ids(ids: Any, shards: Any) -> Tensor:
    """Undo :func:`split_ids`: put the rows that each shard looked up in the order of ``ids``.

    ``shards[s]`` has one row for each id that ``split_ids(ids, len(shards))`` gives shard s, in
    that order. Gradients flow back to the shards.

    >>> oa.merge_ids([1, 0, 3], [[0.5], [1.5, 3.5]])
    Tensor([1.5, 0.5, 3.5], dtype=float32)
    """
    tensors = read_parts(shards, "merge_ids: shards")
    return MERGE_IDS(read_ids(ids, "merge_ids: ids"), *tensors)
