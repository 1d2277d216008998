"""Ids and tables."""

from pages.everyday.table import everyday

everyday(
    "one_hot",
    torch="torch.nn.functional.one_hot(x, num_classes).float()",
    onnx="op.OneHot(x, num_classes, numpy.float32([0, 1]))",
)
everyday(
    "embedding(x, weight)",
    numpy="xp.take(weight, x, 0)",
    torch="torch.nn.functional.embedding(x, weight)",
    onnx="op.Gather(weight, x)",
)
everyday(
    "split_ids(ids, n)",
    "a vector of ids, none negative",
    **dict.fromkeys(["paddle", "numpy", "torch"], "[ids[ids % n == s] for s in range(n)]"),
    onnx="[op.Compress(ids, op.Equal(op.Mod(ids, n), s)) for s in range(n)]",
)
_ORDER = "order = (ids % len(shards)).argsort(stable=True)\n"
everyday(
    "merge_ids(ids, shards)",
    "a vector of ids, none negative",
    paddle=_ORDER + "paddle.concat(shards)[order.argsort()]",
    numpy=_ORDER + "xp.concatenate(shards)[order.argsort()]",
    torch=_ORDER + "torch.cat(shards)[order.argsort()]",
    onnx="""order = (ids % len(shards)).argsort(stable=True)  # in NumPy
        op.Gather(op.Concat(*shards, axis=0), order.argsort())""",
)
everyday(
    "shard_index(ids, n * size, n, shard)",
    "n shards of one size",
    numpy="xp.where(ids // size == shard, ids % size, -1)",
    torch="torch.where(ids // size == shard, ids % size, -1)",
    onnx="op.Where(op.Equal(op.Div(ids, size), shard), op.Mod(ids, size), -1)",
)
