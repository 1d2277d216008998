"""For each operator, a call whose size is in proportion to n, to measure how its costs grow."""

import math

import numpy as np

from opatlas.cases import CASES
from opatlas.cases.base import Sample
from opatlas.ops.sharding import positions_by_shard
from pages import arithmetic  # noqa: F401 (it adds its cases)

WIDTH = 40  # of a row
x = Sample(np.dtype("float32"))
rng = np.random.default_rng(0)


def merging(n):
    rows, ids = x(n, WIDTH), rng.integers(0, n, n)
    return ids, [rows[positions] for positions in positions_by_shard(ids, 8)]


def folding(n):
    """The columns of every 2 × 2 window of an image."""
    height = n // 4
    return x(1, 4, (height - 1) * (WIDTH - 1)), (height, WIDTH), (2, 2)


_BY_NAMES = {
    "tile": lambda n: (x(n // 2, WIDTH // 2), (2, 2)),
    "reshape": lambda n: (x(n, WIDTH), (-1, 2)),
    "transpose": lambda n: (x(n, WIDTH), (1, 0)),
    "expand broadcast_to": lambda n: (x(n, 1), (n, WIDTH)),
    "repeat_interleave": lambda n: (x(n // 2, WIDTH), 2, 0),
    "concat stack": lambda n: ([x(n, WIDTH // 2), x(n, WIDTH // 2)], 1),
    "split chunk": lambda n: (x(n, WIDTH), 4, 1),
    "slice": lambda n: (x(n, WIDTH), (1,), (2,), (30,)),
    "pad": lambda n: (x(n, WIDTH), (1, 2, 3, 4)),
    "flip tril triu diag": lambda n: (x(n, WIDTH), 0),
    "roll": lambda n: (x(n, WIDTH), 3, 0),
    "diagonal": lambda n: (x(n, 4, WIDTH // 4), 0, 1, 2),
    "unfold": lambda n: (x(1, 1, n // 4, WIDTH), 2),
    "fold": folding,
    "gather index_select": lambda n: (x(n, WIDTH), rng.integers(0, n, n)),
    "gather_nd": lambda n: (x(n, WIDTH), rng.integers(0, n, (n, 1))),
    "take_along_axis": lambda n: (x(n, WIDTH), rng.integers(0, WIDTH, (n, WIDTH // 2)), 1),
    "put_along_axis": lambda n: (x(n, WIDTH), rng.integers(0, WIDTH, (n, 4)), x(n, 4), 1),
    "scatter": lambda n: (x(n, WIDTH), rng.integers(0, n, n), x(n, WIDTH)),
    "scatter_nd_add": lambda n: (x(n, WIDTH), rng.integers(0, n, (n, 1)), x(n, WIDTH)),
    "eye": lambda n: (math.isqrt(n * WIDTH),),
    "full": lambda n: ((n, WIDTH), 7.0, x.dtype),
    "full_like": lambda n: (x(n, WIDTH), 7.0, x.dtype),
    "ones zeros": lambda n: ((n, WIDTH), x.dtype),
    "ones_like zeros_like": lambda n: (x(n, WIDTH), x.dtype),
    "linspace": lambda n: (0, 1, n * WIDTH),
    "one_hot": lambda n: (rng.integers(0, WIDTH, n), WIDTH),
    "embedding": lambda n: (rng.integers(0, n, n), x(n, WIDTH)),
    "split_ids": lambda n: (rng.integers(0, n, n * WIDTH), 64),
    "merge_ids": merging,
    "sum mean exp log sqrt tanh sin cos abs max min argmax softmax": lambda n: (x(n, WIDTH),),
    "maximum": lambda n: (x(n, WIDTH), x(WIDTH)),
}
_CALLS = {name: call for names, call in _BY_NAMES.items() for name in names.split()}


def scaled(name, n):
    """An operator that is not listed above gets the first of its `sized` cases."""
    if name in _CALLS:
        return _CALLS[name](n)
    for call in CASES[name].sized(x, n, rng):
        return call
    raise NotImplementedError(f"{name} needs sized cases, or a line in tests/scaled.py")
