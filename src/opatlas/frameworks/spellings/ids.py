"""Ids and tables. No framework has split_ids or merge_ids today, so those are built from others.

An id is read as unsigned 64-bit. PyTorch and Paddle have no remainder for that type, so there a
negative id has 2**64 added modulo n.
"""

import math
from typing import Any

import numpy

from opatlas.frameworks.spellings.table import spell


def one_hot_in_onnx(x: Any, num_classes: int, *, op: Any) -> Any:
    ids = op.Cast(op.Unsqueeze(x, [0]), to=numpy.dtype("int64"))  # OneHot refuses a 0-d x
    return op.Squeeze(op.OneHot(ids, num_classes, numpy.array([0, 1], "float32")), [0])


spell(
    "nn.functional.one_hot(x, num_classes)",
    "jax.nn.one_hot F.one_hot op.OneHot",
    numpy='(x[..., None] == numpy.arange(num_classes)).astype("float32")',
    torch="torch.nn.functional.one_hot(x.long(), num_classes).float()",
    jax='jax.nn.one_hot(x, num_classes, dtype="float32")',
    onnx=one_hot_in_onnx,
)


def embedding_in_numpy(x: Any, weight: Any, padding_idx: Any, *, xp: Any) -> Any:
    out = xp.take(weight, x, 0)
    if padding_idx is not None:
        out = xp.where(x[..., None] == padding_idx % len(weight), xp.zeros_like(out), out)
    return out


def embedding_in_torch(x: Any, weight: Any, padding_idx: Any, *, torch: Any) -> Any:
    out = torch.nn.functional.embedding(x, weight)
    if padding_idx is not None:  # PyTorch's own padding_idx returns the stored row
        out = out.masked_fill(x[..., None] == padding_idx % len(weight), 0)
    return out


def embedding_in_onnx(x: Any, weight: Any, padding_idx: Any, *, op: Any) -> Any:
    if padding_idx is not None:
        weight = op.ScatterND(weight, [[padding_idx]], numpy.zeros_like(weight[:1]))
    return op.Gather(weight, x)


spell(
    "nn.functional.embedding(x, weight, padding_idx)",
    "np.take F.embedding op.Gather",
    numpy=embedding_in_numpy,
    torch=embedding_in_torch,
    onnx=embedding_in_onnx,
)


def split_ids_in_paddle(ids: Any, num_shards: int) -> Any:
    i, n = ids.flatten().astype("int64"), num_shards
    shard = (i % n + (i < 0).astype("int64") * (2**64 % n)) % n
    return [ids[shard == s] for s in range(n)]


def split_ids_in_numpy(ids: Any, num_shards: int) -> Any:
    shard = ids.ravel().astype("uint64") % num_shards
    return [ids[shard == s] for s in range(num_shards)]


def split_ids_in_torch(ids: Any, num_shards: int) -> Any:
    i, n = ids.ravel().long(), num_shards
    shard = (i % n + (i < 0) * (2**64 % n)) % n
    return [ids[shard == s] for s in range(n)]


spell("split_ids", paddle=split_ids_in_paddle, numpy=split_ids_in_numpy, torch=split_ids_in_torch)


def merge_ids_in_paddle(ids: Any, shards: Any, *, paddle: Any) -> Any:
    i, n = ids.flatten().astype("int64"), len(shards)
    shard = (i % n + (i < 0).astype("int64") * (2**64 % n)) % n
    return paddle.gather(paddle.concat(shards), shard.argsort(stable=True).argsort())


def merge_ids_in_numpy(ids: Any, shards: Any, *, xp: Any) -> Any:
    shard = ids.ravel().astype("uint64") % len(shards)
    return xp.concatenate(shards)[shard.argsort(stable=True).argsort()]


def merge_ids_in_torch(ids: Any, shards: Any, *, torch: Any) -> Any:
    i, n = ids.ravel().long(), len(shards)
    shard = (i % n + (i < 0) * (2**64 % n)) % n
    return torch.cat(shards)[shard.argsort(stable=True).argsort()]


spell("merge_ids", paddle=merge_ids_in_paddle, numpy=merge_ids_in_numpy, torch=merge_ids_in_torch)


def shard_index_in_numpy(
    input: Any, index_num: int, nshards: int, shard_id: int, ignore_value: int, *, xp: Any
) -> Any:
    size = math.ceil(index_num / nshards)
    return xp.where(input // size == shard_id, input % size, ignore_value)


def shard_index_in_torch(
    input: Any, index_num: int, nshards: int, shard_id: int, ignore_value: int, *, torch: Any
) -> Any:
    size = math.ceil(index_num / nshards)
    return torch.where(input // size == shard_id, input % size, ignore_value)


def shard_index_in_onnx(
    input: Any, index_num: int, nshards: int, shard_id: int, ignore_value: int, *, op: Any
) -> Any:
    numbers = [math.ceil(index_num / nshards), shard_id, ignore_value]
    size, shard, other = numpy.array(numbers, input.dtype)
    return op.Where(op.Equal(op.Div(input, size), shard), op.Mod(input, size), other)


spell(
    "shard_index(input, index_num, nshards, shard_id, ignore_value)",
    numpy=shard_index_in_numpy,
    torch=shard_index_in_torch,
    onnx=shard_index_in_onnx,
)
