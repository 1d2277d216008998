"""split_ids sends each id to shard `id mod n`. merge_ids brings the shards' answers back."""

import itertools
from typing import Annotated, Any, NamedTuple

import numpy as np

from opatlas.core.int_array import read_size, require_known
from opatlas.core.tensor import Tensor
from opatlas.declare import Index, Int, Kind, composite, operator, primitive
from opatlas.declare.readers import read_ids, read_parts
from opatlas.ops.full import zeros_like
from opatlas.ops.gather import count_ids
from opatlas.ops.primitives import take_rows
from opatlas.ops.selected_rows import SelectedRows
from opatlas.values import places
from opatlas.values.dtypes import INT64, exact_scalar
from opatlas.values.shapes import UNKNOWN, Spec, clash, part_limit


class Lanes(NamedTuple):
    """What a picture of sharding shows."""

    ids: np.ndarray
    shards: list[np.ndarray]  # for each shard, where its ids stand among all the ids
    rows: np.ndarray | None  # what travels beside each id, if anything does
    deals_out: bool


def _deal(values: np.ndarray, ids: np.ndarray, num_shards: int) -> list[np.ndarray]:
    """For each shard, the values that stand beside its ids."""
    dealt, ends = places.sort_by_shard(values.ravel(), ids.ravel(), num_shards)
    dealt = dealt.reshape(values.shape)
    return [dealt[start:end] for start, end in itertools.pairwise([0, *ends.tolist()])]


def positions_by_shard(ids: np.ndarray, num_shards: int) -> list[np.ndarray]:
    """For each shard, where its ids stand among all the ids, in order."""
    return _deal(np.arange(ids.size, dtype=INT64), ids, num_shards)


@primitive(shape=lambda ids, num_shards: [Spec((UNKNOWN,), INT64)] * num_shards)
def shard_positions(ids: Index, num_shards: int) -> list[np.ndarray]:
    return positions_by_shard(ids, num_shards)


def _split_shapes(ids: Spec, num_shards: int) -> list[Spec]:
    count_ids(ids, "split_ids: ids")
    # How many ids a shard gets depends on their values, which a shape rule does not see.
    return [Spec((UNKNOWN, 1)[: len(ids.shape)], ids.dtype)] * num_shards


@primitive(shape=_split_shapes)
def _split_ids(ids: Index, num_shards: int) -> list[np.ndarray]:
    return _deal(ids, ids, num_shards)


def _read_ids_or_rows(value: Any, name: str, before: list[Any]) -> Tensor | SelectedRows:
    return value if isinstance(value, SelectedRows) else read_ids(value, name)


def _ids_of(ids: Any) -> Any:
    return ids.rows if isinstance(ids, SelectedRows) else ids


def _read_shard_count(value: Any, name: str, before: list[Any]) -> int:
    (count,) = require_known(read_size(value, name), name)
    limit = part_limit()
    if not 1 <= count <= limit:
        raise ValueError(f"{name} must be from 1 to the limit of {limit:,}, got {count}")
    return count


IdsOrRows = Annotated[Any, Kind("ids", _read_ids_or_rows, "shown", drawn=_ids_of)]
ShardCount = Annotated[Any, Kind("int", _read_shard_count)]


def _split_lanes(ids: Tensor | SelectedRows, num_shards: int) -> Lanes:
    numbers = _ids_of(ids).numpy()
    rows = ids.values.numpy() if isinstance(ids, SelectedRows) else None
    return Lanes(numbers, positions_by_shard(numbers, num_shards), rows, deals_out=True)


@composite(origins=shard_positions, lanes=_split_lanes)
def split_ids(ids: IdsOrRows, num_shards: ShardCount) -> list[Any]:
    """Deal ids out to ``num_shards`` shards by ``id % num_shards``, keeping order and duplicates.

    An id is read as unsigned 64-bit. Ids of shape (N,) give shards of shape (k,), and (N, 1)
    gives (k, 1). A :class:`SelectedRows` is dealt out by its rows, each with its values.

    >>> [shard.tolist() for shard in oa.split_ids([4, 9, 1, 6, 4], 3)]
    [[9, 6], [4, 1, 4], []]
    """
    if not isinstance(ids, SelectedRows):
        return _split_ids(ids, num_shards)
    return [
        SelectedRows(take_rows(ids.rows, positions), take_rows(ids.values, positions), ids.height)
        for positions in shard_positions(ids.rows, num_shards)
    ]


# Not Parts, which share a dtype: an empty shard, often just [], has no say in it.
Shards = Annotated[Any, Kind("parts", lambda value, name, _: read_parts(value, name), "moved")]


def _model_shard(shards: list[Any]) -> Any:
    """The shard whose rows the others must match."""
    highest_rank = max(shards, key=lambda shard: len(shard.shape))
    return next((shard for shard in shards if shard.shape[0]), highest_rank)


def _merge_shape(ids: Spec, shards: list[Spec]) -> Spec:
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


def _merge_vjp(g: Tensor, ids: Tensor, shards: list[Tensor]) -> list[Tensor]:
    """The rows of g go back the way that the ids went."""
    return [
        take_rows(g, positions) if shard.shape[0] else zeros_like(shard)
        for shard, positions in zip(shards, shard_positions(ids, len(shards)))
    ]


def _merge_lanes(ids: Tensor, shards: list[Tensor]) -> Lanes:
    numbers, rows = ids.numpy(), merge_ids(ids, shards).numpy()
    return Lanes(numbers, positions_by_shard(numbers, len(shards)), rows, deals_out=False)


@operator(shape=_merge_shape, vjp=_merge_vjp, lanes=_merge_lanes)
def merge_ids(ids: Index, shards: Shards) -> np.ndarray:
    """Undo :func:`split_ids`: put the rows that each shard looked up in the order of ``ids``.

    ``shards[s]`` has one row for each id that ``split_ids(ids, len(shards))`` gives shard s, in
    that order. Gradients flow back to the shards.

    >>> oa.merge_ids([1, 0, 3], [[0.5], [1.5, 3.5]])
    Tensor([1.5, 0.5, 3.5], dtype=float32)
    """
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


def _local_shape(ids: Spec, total: int, shards: int, shard: int, other: int) -> Spec:
    if total < 1 or not 0 <= shard < shards:
        rule = "must be 1 or more, and shard_id from 0 to nshards - 1"
        raise ValueError(f"shard_index: index_num {rule}, got {total}, and {shard} of {shards}")
    exact_scalar(other, ids.dtype, "shard_index: ignore_value")
    return Spec(ids.shape, ids.dtype)


@operator(shape=_local_shape, equation="out[i] = input[i] % size if input[i] // size == shard_id")
def shard_index(
    input: Index, index_num: Int, nshards: Int, shard_id: Int, ignore_value: Int = -1
) -> np.ndarray:
    """Renumber the ids that one shard holds from 0, and put ``ignore_value`` for all the others.

    Where :func:`split_ids` deals ids out in turn, here a shard has a run of them, of size
    ``ceil(index_num / nshards)``. The result keeps the shape, so it is known before the run.

    >>> oa.shard_index([5, 0, 3, 2], index_num=6, nshards=2, shard_id=1).tolist()
    [2, -1, 0, -1]
    """
    ids = places.positions(input, index_num, "shard_index: input", from_end=False)
    shard, place = np.divmod(ids, -(-index_num // nshards))
    return np.where(shard == shard_id, place, ignore_value).astype(input.dtype)
