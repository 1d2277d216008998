"""What is thrown at every argument. Tests pass the names about, since some values cannot print.

A size is either small or past the limits, so that no valid call is costly.
"""

import decimal
import functools
import itertools
import math

import numpy as np

import opatlas as oa


def holding_itself(*before, times=1):
    circle = list(before)
    circle += [circle] * times
    return circle


def nested(depth, width=1, leaf=1.0):
    return functools.reduce(lambda inner, _: [inner] * width, range(depth), leaf)


def variable(shape, dtype):
    with oa.static.program_guard(oa.static.Program()):
        return oa.static.data("stranger", shape, dtype)


class Unprintable:
    def __repr__(self):
        raise RuntimeError("no repr")


# These mean nothing as a tensor, a size, an axis, a dtype or a flag.
NONSENSE = {
    "object": object(),
    "unprintable": Unprintable(),
    "bytes": b"\x01\x02",
    "dict": {0: 1},
    "long dict": dict.fromkeys(range(10_000)),
    "set": {0, 1},
    "generator": (n for n in (0, 1)),
    "endless": itertools.count(),
    "module": np,
    "decimal": decimal.Decimal(1),
    "ragged": [[1, 2], [3]],
    "number beside list": [1, [2]],
    "[None, 'a']": [None, "a"],
    "[dict]": [{0: 1}],
    "[module]": [np],
    "[array, bytes]": [np.array(1), b"a"],
    "array of text": np.array(["a", "b"]),
    "array of objects": np.array([1, None]),
    "array of dates": np.array([0, 1], "datetime64[D]"),
    "array of records": np.zeros(2, ",".join(["i4"] * 100)),
    "timedelta": np.timedelta64(1, "s"),
    "masked": np.ma.array([0, 1], mask=[True, False]),
    "[masked]": [np.ma.array([0], mask=[True])],
}

TEXT = {"''": "", "'1'": "1", "long text": "x" * 100_000}

# Fine as values, but never as a size, an axis or an index.
NOT_INTEGERS = {
    **{repr(n): n for n in [2.0, 2.5, math.nan, -math.inf, 1e300, 1j, True, [math.nan], [True]]},
    "[1, 2.5]": [1, 2.5],
    "float32": np.float32(1),
    "array of NaN": np.full((2, 3), math.nan),
    "array of bools": np.array([True, False]),
    "array of complex": np.array([1j, 2]),
    "bfloat16 NaN": oa.full([2], math.nan, "bfloat16"),
    "big-endian": np.arange(6.0).reshape(2, 3).astype(">f8"),
    "sparse": oa.SelectedRows([1, 1], np.arange(6.0).reshape(2, 3), 2),
    "float variable": variable([2, 3], "float64"),
}

_EDGES = {
    **{str(n): n for n in [0, 1, -1, 3, -5, 33]},
    **{"2**40": 2**40, "2**63 - 1": 2**63 - 1, "2**63": 2**63, "-2**63": -(2**63)},
    **{"2**64": 2**64, "10**5000": 10**5000, "-10**5000": -(10**5000)},
}
INTEGERS = {
    **_EDGES,
    **{f"[{name}]": [n] for name, n in _EDGES.items()},
    **{f"[{n}, {n}]": [n, n] for n in (0, 1, -1, 2**40, 2**63 - 1)},
    "[0, 2**40]": [0, 2**40],
    "[-2**63, 2**63 - 1]": [-(2**63), 2**63 - 1],
    "[2**63 - 1, -2**63]": [2**63 - 1, -(2**63)],
    "[-1, 2**63]": [-1, 2**63],
    "[0.5, 10**5000]": [0.5, 10**5000],
    "[array, 2**64]": [np.array(1), 2**64],
    "[2**62] * 32": [2**62] * 32,
    "[-2**62] * 32": [-(2**62)] * 32,
    "[1] * 32": [1] * 32,
    "[1] * 33": [1] * 33,
    "range(2)": range(2),
    "int8": np.array([-128, 127], np.int8),
    "uint8": np.array([1, 0], np.uint8),
    "uint64": np.array([2**64 - 1, 0], np.uint64),
    "uint64 scalar": np.uint64(2**64 - 1),
    "big-endian ints": np.array([1, 0], ">i4"),
    "column": np.array([[1], [0]]),
    "0-d tensor": oa.to_tensor(1),
    "[tensor, 1]": [oa.to_tensor([1]), 1],
    "sparse ints": oa.SelectedRows([0], [1], 2),
    "int variable": variable([], "int64"),
    "unknown variable": variable([-1], "int64"),
    "[variable]": [variable([], "int64")],
}

SHAPES = {
    "None": None,
    "[]": [],
    "[[]]": [[]],
    "empty ints": np.zeros(0, int),
    "rank 32": np.ones((1,) * 32),
    "rank 32 ints": np.zeros((1,) * 32, int),
    "rank 33": np.ones((1,) * 33),
    "[rank 32]": [np.ones((1,) * 32)],
    "[rank 64]": [np.ones((1,) * 64)],
    "deep list": nested(5000),
    "holds itself": holding_itself(),
    "holds itself often": holding_itself(times=200),
    "holds itself last": holding_itself(1.0),
    "branching list": nested(31, 200),
    "hidden branching list": [1.0, nested(60, 200)],
    "repeated rows": nested(3, 10_000),
    "repeated empty rows": nested(3, 10_000, []),
    "huge range": range(10**12),
    "endless range": range(10**5000),
    "range of huge numbers": range(2**63 - 1, 2**63 + 1),
    "hidden huge range": [[1], range(10**12)],
    "huge broadcast": np.broadcast_to(1.0, (2**20, 2**20)),
    "huge broadcast ints": np.broadcast_to(0, 2**40),
    "hidden huge broadcast": [np.ones(1), np.broadcast_to(1.0, 2**40)],
    "tall sparse": oa.SelectedRows([1], np.ones((1, 3)), 2**60),
    "tall sparse ints": oa.SelectedRows([1], [1], 2**60),
    "[tall sparse]": [oa.SelectedRows([1], np.ones((1, 3)), 2**60)],
    "empty and tall": np.ones((2**40, 0)),
    "empty and wide": np.ones((0, 2**40)),
    "empty and tall ints": np.ones((2**40, 0), int),
    "empty and wide ints": np.ones((0, 2**40), int),
    "empty images": np.ones((0, 2, 2**25, 2**25)),
    "empty and widest": np.ones((2**62, 0), bool),
    "empty and widest ints": np.ones((0, 2**62), np.int8),
    "[empty and tall] * 2": [np.ones((2**59, 0))] * 2,
}

VALUES = NONSENSE | TEXT | NOT_INTEGERS | INTEGERS | SHAPES
