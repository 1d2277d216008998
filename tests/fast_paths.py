"""For each fast path, calls of its plain definition that take it. `make bench` times the first.

The values are small whole numbers, so that a sum is exact in any order.
"""

import numpy as np

from opatlas.values import places, sums
from opatlas.values.shortcuts import plain

rng = np.random.default_rng(0)
F16, F32, F64 = map(np.dtype, ["float16", "float32", "float64"])

DEFINITIONS = [found for m in (places, sums) for found in vars(m).values() if type(found) is plain]
SHORTCUTS = {
    shortcut.__name__: (definition, applies, shortcut)
    for definition in DEFINITIONS
    for applies, shortcut in definition.shortcuts
}


def whole(*shape, dtype=F32):
    return rng.integers(-3, 4, shape).astype(dtype)


def taking(shape, count, axis):
    return whole(*shape), rng.integers(0, shape[axis], count), axis


def broadcasting(shape, to):
    return np.zeros(to, F32), whole(*shape)


def rows(count, width, height, dtype):
    terms = whole(count, width, dtype=dtype)
    return np.zeros((height, width), dtype), terms, rng.integers(-1, height, count)


def sharding(count, num_shards):
    return np.arange(count), rng.integers(-(2**63), 2**63, count), num_shards


CALLS = {
    "take_contiguous": [
        lambda: taking((200_000, 16), 200_000, 0),
        lambda: taking((3, 5, 2), (4, 2), 1),
        lambda: taking((3, 5), (), 1),
    ],
    "broadcast_short_rows": [
        lambda: broadcasting((1_000_000, 1), (1_000_000, 3)),
        lambda: broadcasting((1, 3), (200_001, 3)),
        lambda: broadcasting((1, 2, 1, 3), (301, 2, 299, 3)),
        lambda: broadcasting((2001, 1, 5), (2001, 51, 5)),
        lambda: broadcasting((1, 5000, 1), (1, 5000, 2)),
    ],
    "sum_last_axis": [
        lambda: (whole(20_000, 100, 1), F32),
        lambda: (whole(3, 17, 1, dtype=F16), F64),
        lambda: (whole(1, 8192, 1), F32),
        lambda: (whole(2, 8193, 1), F32),
        lambda: (whole(2, 20 * 8192, 1), F32),
    ],
    "sum_down_columns": [
        lambda: (whole(300_000, 12, 2), F32),
        lambda: (whole(1025, 3, 1, dtype=F16), F64),
        lambda: (whole(20_001, 7, 7), F32),
    ],
    "sum_few_rows_in_turn": [
        lambda: (whole(1000, 7, 1000), F32),
        lambda: (whole(2, 4, 256, dtype=F16), F64),
    ],
    "sum_short_runs_first": [
        lambda: (whole(1, 12_500, 1000), F32),
        lambda: (whole(3, 32, 2), F32),
        lambda: (whole(2, 135, 256, dtype=F16), F64),
        lambda: (whole(2, 5003, 3), F32),
    ],
    "sum_rows_in_float64": [
        lambda: rows(300_000, 1, 300, F32),
        lambda: rows(500, 4, 4000, F16),
        lambda: rows(1, 1, 1, F32),
    ],
    "sum_rows_by_count": [
        lambda: rows(20_000, 16, 2000, F32),
        lambda: rows(40_000, 5, 3, F64),
        lambda: rows(9, 1, 500, F16),
        lambda: rows(50, 2, 7, np.dtype("complex64")),
    ],
    "sort_packed": [
        lambda: (rng.integers(-1, 1_000_000, 1_000_000),),
        lambda: (np.array([2**58, -1, 5, 2**58]),),
        lambda: (np.array([], int),),
    ],
    "shard_by_division": [
        lambda: sharding(2**16, 1000)[1:],
        lambda: sharding(4097, 1)[1:],
        lambda: (rng.integers(-128, 128, 5000, "int8"), 70_000),
    ],
    "sort_by_shard_in_blocks": [
        lambda: sharding(3_000_000, 64),
        lambda: sharding(2**16 + 1, 1),
        lambda: sharding(2**17, 257),
        lambda: sharding(2**17 + 1, 70_000),
    ],
}
