"""The signs and the primitives, which have no entry in the atlas, with cases to test them on."""

import operator

import numpy as np

import opatlas as oa
from opatlas.cases.base import Sample, ones
from opatlas.core.operator import identity
from opatlas.core.registry import Entry
from opatlas.ops import (
    casting,
    combining,
    embedding,
    gather,
    primitives,
    reductions,
    selected_rows,
    sharding,
)
from opatlas.ops.pad import unpad
from opatlas.ops.slice import unslice
from opatlas.ops.where import nonzero
from opatlas.values.samples import ints
from scaled import WIDTH

ROWS = ints([3, 0, 3, 1])
BLOCKS = [((), (3,)), ((2, 3), (4, 3)), ((1, 2), (2, 3, 4)), ((2,), (0,)), ((0, 2), (0, 4))]
INNER = {}


def inner(name, function, cases, rejected=(), has_gradient=True):
    entry = Entry(name)
    entry.cases, entry.rejected = lambda dtype: list(cases(Sample(dtype))), rejected
    entry.function, entry.gradient = function, has_gradient
    INNER[name] = entry


def one_tensor(x):
    return [(x(),), (x(2, 3),), (x(0, 2),)]


def two_tensors(x):
    return [
        x.each(*pair) for pair in [((), ()), ((2, 3), (2, 3)), ((2, 1), (3,)), ((0, 2), (1, 2))]
    ]


def two_integers(x):
    return [(ints([7, -7, 0]), ints([[2], [-3]])), (ints(6, "uint8"), 4)]


def matrices(x):
    pairs = [((3,), (3,)), ((2, 3), (3,)), ((3,), (3, 2)), ((2, 3), (3, 4))]
    return [x.each(*pair) for pair in [*pairs, ((2, 1, 2, 3), (3, 3, 2)), ((2, 0), (0, 3))]]


NOT_OPERANDS = [(ValueError, (ones(2), ones(3))), (TypeError, (ones(2), "3"))]
NOT_DIVIDED = [(TypeError, (ones(2), 2)), (ValueError, (ints([1]), 0))]
ARITHMETIC = {"add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv", "pow": "pow"}
COMPARISONS = {"equal": "eq", "not_equal": "ne", "less": "lt", "less_equal": "le"}
COMPARISONS |= {"greater": "gt", "greater_equal": "ge"}

for name, sign in ARITHMETIC.items():
    inner(name, getattr(operator, sign), two_tensors, NOT_OPERANDS)
for name, sign in COMPARISONS.items():
    inner(name, getattr(operator, sign), two_tensors, NOT_OPERANDS[:1], has_gradient=False)
inner("floor_divide", operator.floordiv, two_integers, NOT_DIVIDED, has_gradient=False)
inner("remainder", operator.mod, two_integers, NOT_DIVIDED, has_gradient=False)
for name in ("and", "or", "xor"):
    sign = getattr(operator, f"__{name}__")
    inner(f"bitwise_{name}", sign, two_integers, NOT_DIVIDED[:1], has_gradient=False)
inner("negative", operator.neg, one_tensor)
inner(
    "matmul",
    operator.matmul,
    matrices,
    [(ValueError, (ones(2, 3), ones(2, 3))), (ValueError, (ones(2), 2.0))],
)
inner(
    "einsum",
    lambda equation, *operands: oa.einsum(equation, *operands),
    lambda x: [
        ("bik,jk->bji", *x.each((2, 2, 3), (4, 3))),
        ("...i,i,j", *x.each((2, 3), (3,), (2,))),
        ("iij->ji", x(2, 2, 3)),
    ],
    [(ValueError, (equation, ones(2, 3))) for equation in ("i", "ii", "ij->k", "ij,j", "i-j")],
)
inner(
    "index",
    operator.getitem,
    lambda x: [(x(3, 4), key) for key in [(1,), (-1, 2), (..., None), np.s_[1:9, ::-2], ()]],
    [
        (IndexError, (ones(2), 2)),
        (IndexError, (ones(2), (0, 0))),
        (TypeError, (ones(2), 0.5)),
        (ValueError, (ones(2), slice(0, 1, 0))),
    ],
)
inner(
    "pick",
    lambda x, rows, mask: x[rows, None, :, mask],
    lambda x: [(x(4, 2, 3), ROWS[:, None] - 1, np.array([True, False, True]))],
)
inner("chain", combining.chain, lambda x: [(*x.each((5,), (5,)), ints([3, 3, 0, 3, 3]), -1, 1)])
inner(
    "astype",
    oa.Tensor.astype,
    lambda x: [(x(2, 3), "complex128"), (x(2, 3), "float64")],
    [(ValueError, (ones(2), "float31"))],
)
inner("detach", oa.Tensor.detach, one_tensor, has_gradient=False)
inner("identity", identity, one_tensor)
inner("conjugate", casting.conjugate, one_tensor)
inner("same_shape", casting._same_shape, lambda x: [(x(2, 3), np.zeros((2, 3), int), "x")])
inner("add_n", reductions.add_n, lambda x: [(x.each(*[(2, 3)] * 3),)])
inner("copy_to", primitives.copy_to, lambda x: [(x(*block), whole) for block, whole in BLOCKS])
inner("sum_to", primitives.sum_to, lambda x: [(x(*whole), block) for block, whole in BLOCKS])
inner("place", primitives.place, lambda x: [(x(2), (1, slice(0, 4, 2)), (3, 4))])
inner("unslice", unslice, lambda x: [(x(3, 2), (1,), (-3,), (3,), (3, 4))])
inner("unpad", unpad, lambda x: [(x(4, 3), (1, 1, -1, 1), True, (2, 3))])
inner("take_rows", primitives.take_rows, lambda x: [(x(5, 2), r) for r in (ROWS - 1, ROWS[:0])])
inner("add_rows", primitives.add_rows, lambda x: [(x(n, 2), ROWS[:n] - 1, 5) for n in (4, 0)])
for name, function, cases in [
    ("numbered", primitives.numbered, [((2, 3), 1), ((), 0), ((0, 2), 0)]),
    ("nonzero", nonzero, [(ROWS.reshape(2, 2) > 0,)]),
    ("narrowed", lambda x, y: x + y, [(ints([1, 2], "int8"), ints(3))]),
    ("size", primitives.size, [(ones(2, 3), 1)]),
    ("as_rows", gather.as_rows, [(ints([[2], [-1]], "int32"), 3), (ints(1), 3)]),
    ("count_classes", embedding.count_classes, [(ints([0, 2]),)]),
    ("unique", selected_rows.unique, [(ROWS,)]),
    ("check_rows", selected_rows.check_rows, [(ROWS, 4, 5)]),
    ("shard_positions", sharding.shard_positions, [(ROWS, 3), (ROWS[:0], 2)]),
]:
    inner(name, function, lambda x, cases=cases: cases, has_gradient=False)

# What the signs' costs are measured on, for n rows.
SCALED = dict.fromkeys(ARITHMETIC, lambda x, n: (x(n, WIDTH), x(WIDTH))) | {
    "matmul": lambda x, n: (x(n, WIDTH), x(WIDTH, WIDTH)),
    "astype": lambda x, n: (x(n, WIDTH), "float64"),
}
